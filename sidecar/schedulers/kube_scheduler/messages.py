"""Takes apart the account of a failed attempt: `0/20 nodes are available: 7 Insufficient cpu, ...`.

Each node is counted under the first plug-in that it failed, but under every resource that it lacks.
"""

import re
from collections import Counter

from msgspec import Struct, field

from sidecar.model.reason import CAPACITY, Reason
from sidecar.schedulers.kube_scheduler import koordinator

CLAIMS = "resourceclaims"
# What a node was refused for. These three are tried before its resources are,
CORDON, TAINT, SELECTOR = "cordon", "taint", "selector"
CONTROL_PLANE, PORTS = "control plane", "ports"  # and so are these two.
VOLUME, AFFINITY, CLAIM = "volume", "affinity", "claim"  # These come after, so such a node had room.
CONFIG, OTHER = "config", "other"

_AVAILABLE = re.compile(r"\d+/(\d{1,9}) nodes are available: ")
_NEXT_REASON = re.compile(r"[,.] (?=\d+ )")
_COUNTED = re.compile(r"(\d{1,9}) (.+)", re.DOTALL)
_INSUFFICIENT = re.compile(r"Insufficient ([\w./-]*\w)")
_NOT_HELPFUL = re.compile(r"(?<!\d)(\d{1,9}) Preemption is not helpful")
_TAINT_KEY = re.compile(r"taint \{([^:{}]{1,317}):")
_LACKING = {"Too many pods": "pods", "cannot allocate all claims": CLAIMS}
# The first whose words a reason holds.
_RULES = (
    (
        CORDON,
        (
            "were unschedulable",
            "not ready",
            "node(s) had disk pressure",  # Old releases check these conditions, and not their taints.
            "node(s) had memory pressure",
            "node(s) had pid pressure",
            "were out of disk space",
            "had unavailable network",
            "had unknown conditions",
            "{node.kubernetes.io/",
            "{ToBeDeletedBy",
            "{karpenter.sh/disrupt",
        ),
    ),
    (CONTROL_PLANE, ("{node-role.kubernetes.io/",)),
    (TAINT, ("taint",)),
    (CLAIM, ("cannot allocate all claims", "resourceclaim not available on the node")),
    (VOLUME, ("volume", "enough free storage", "no available disk")),
    (CONFIG, ("resourceclaim", "device class")),
    (
        SELECTOR,
        (
            "node affinity",
            "node selector",
            "[NodeAffinity]",
            "requested node name",
            "requested hostname",
            "terms conflict",
        ),
    ),
    (AFFINITY, ("affinity", "topology spread")),
    (PORTS, ("free ports",)),
)


class Message(Struct, eq=False):
    reason: Reason
    total: int = 0  # Of nodes.
    lacking: dict[str, int] = {}  # How many nodes lack each resource.
    refused: Counter[str] = field(default_factory=Counter)  # How many failed each rule.
    words: dict[str, str] = {}  # For each rule, its commonest wording.
    taints: list[str] = []  # Their keys, in the releases that name them.
    beyond_help: int | None = (
        None  # Nodes on which evicting every pod would not help. None if it is not said.
    )
    nominated: bool = False  # Its victims are being evicted.

    @property
    def short_nodes(self) -> int:
        """How many failed on resources."""
        return max(self.total - self.refused.total(), *self.lacking.values()) if self.lacking else 0


def parse(error: str) -> Message:
    # What follows `preemption:` can name resources that this pod does not lack.
    text, _, tail = error.partition("preemption:")
    if koordinator.SIGN in text:  # It is refused before any node is looked at.
        quota = koordinator.read_quota(text[:16_384])
        return Message(quota, refused=Counter({OTHER: 0}), words={OTHER: quota.text})
    opening = _AVAILABLE.match(text)
    prefix = opening[0] if opening else ""
    # A full stop ends the reasons. What PostFilter plugins add after it is not one of them.
    reasons = [
        part.partition(". ")[0].rstrip("., ") for part in _NEXT_REASON.split(text[len(prefix) : 16_384])
    ]
    counted = [(int(found[1]), found[2]) if (found := _COUNTED.match(r)) else (0, r) for r in reasons]
    short = {
        name: count
        for count, part in counted
        for name in ([_LACKING[part]] if part in _LACKING else _lacking(part))
    }
    nodes, parts = {name: count for name, count in short.items() if count}, [part for _, part in counted]
    reason = Reason(prefix + ", ".join(reasons), CAPACITY if short else None, short, nodes=nodes, parts=parts)
    message = Message(reason, int(opening[1]) if opening else 0)
    message.lacking = {name: short[name] for name in reason.resources if name != CLAIMS and name in short}
    for count, part in sorted(counted):
        if part != "Too many pods" and not _INSUFFICIENT.search(part):
            rule = _rule_of(part)
            message.refused[rule] += count
            message.words[rule] = part
            message.taints += _TAINT_KEY.findall(part) if rule == TAINT else ()
    if "nodes are available" in tail:
        message.beyond_help = int(found[1]) if (found := _NOT_HELPFUL.search(tail)) else 0
    message.nominated = "terminating pod on the nominated node" in tail or "potential placement" in tail
    return message


def _lacking(part: str) -> list[str]:
    return _INSUFFICIENT.findall(
        koordinator.in_common_words(part) if part.count(" ") > 1 and "Insuff" in part else part
    )


def _rule_of(part: str) -> str:
    words = part.replace("Volume", "volume").replace("ResourceClaim", "resourceclaim")
    return next((rule for rule, signs in _RULES if any(sign in words for sign in signs)), OTHER)
