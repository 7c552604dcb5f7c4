"""No pattern of ours takes quadratic time. Each meets texts that are made from its own parts."""

import ast
import importlib
import pkgutil
import random
import re
import time
from functools import cache
from pathlib import Path
from re import _compiler, _parser

import pytest

import sidecar
from sidecar.schedulers import rules
from sidecar.schedulers.registry import all_adapters

SIZE = 4000
# Eight times the text costs 8 times as much if linear, and 64 times if quadratic.
MOST_GROWTH = 28
ALPHABET = "a0 A-./,:=_\"'\\<>()[]{}\t\n\r\x1b"
SEARCHES = ("search", "sub", "subn", "findall", "finditer", "split")


def patterns_in(value, depth=3):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(getattr(value, "__self__", None), re.Pattern):
        yield value.__self__
    elif depth and isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from patterns_in(item, depth - 1)


def gather():
    """Each pattern, and whether it is searched for. One counts as that unless it is plainly only matched."""
    found = {}
    for info in pkgutil.walk_packages(sidecar.__path__, "sidecar."):
        if info.name.endswith("__main__"):
            continue
        module = importlib.import_module(info.name)
        source = Path(module.__file__).read_text()
        classes = [value for value in vars(module).values() if isinstance(value, type)]
        for name, value in [*vars(module).items(), *(item for c in classes for item in vars(c).items())]:
            uses = set(re.findall(rf"\b{name}\.(\w+)", source)) if next(patterns_in(value), None) else ()
            uses = {value.__name__} if callable(value) and hasattr(value, "__self__") else uses
            for pattern in patterns_in(value):
                searched = name != "start_pattern" and (not uses or not uses.isdisjoint(SEARCHES))
                found[pattern] = found.get(pattern) or searched
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Call(ast.Attribute(ast.Name("re"), use), [ast.Constant(str(text)), _, *_]):
                    if use in (*SEARCHES, "match", "fullmatch"):
                        found[re.compile(text)] = use in SEARCHES
    for rule in (rule for adapter in all_adapters() for rule in adapter.all_rules()):
        found.setdefault(rule.compiled, False)
        found |= {re.compile(searched): True for searched in (rule.dump, rule.caller) if searched}
    del found[rules._NESTED]  # It reads our own rules, and no log.
    return found


@cache
def members(operation, argument):
    node = _parser.SubPattern(_parser.State(), [(operation, argument)])
    return _compiler.compile(node).findall(ALPHABET + "bfxIZ19\udc80") or ["a"]


def example(tree, rng):
    """The parts of a text that the pattern is likely to match."""
    parts, literal = [], False
    for operation, argument in tree:
        match operation.name:
            case "LITERAL":
                parts.append((parts.pop() if literal else "") + chr(argument))
            case "IN" | "ANY" | "NOT_LITERAL":
                choices = members(operation, tuple(argument) if operation.name == "IN" else argument)
                parts.append(rng.choice(choices[: rng.choice([1, 3, 99])]))
            case "BRANCH":
                parts += example(rng.choice(argument[1]), rng)
            case "SUBPATTERN":
                parts += example(argument[3], rng)
            case "ATOMIC_GROUP":
                parts += example(argument, rng)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                once = example(argument[2], rng)
                parts += once if argument[0] <= 1 else ["".join(once) * argument[0]]
            case "ASSERT" if argument[0] < 0:
                parts += example(argument[1], rng)
        literal = operation.name == "LITERAL"
    return parts


def pumps(pattern):
    """An opening, what to repeat, and an ending."""
    rng, tree, found = random.Random(0), _parser.parse(pattern.pattern, pattern.flags), {}
    for _ in range(8):
        parts = example(tree, rng)[:40]
        for start in range(len(parts)):
            ends = range(start + 1, len(parts) + 1 if start == 0 else start + 5)
            for unit in ("".join(parts[start:end]) for end in ends):
                found |= {("".join(parts[:start]), unit, end): None for end in ("", "\n!") if unit}
    return found


def cost(run, pump, size):
    opening, unit, ending = pump
    text = opening + unit * (size // len(unit)) + ending
    if isinstance(run.__self__.pattern, bytes):
        text = text.encode(errors="replace")
    start = time.thread_time()  # Which other work on the machine does not add to.
    run(text)
    return time.thread_time() - start


def quadratic(pattern, searched):
    """The pump that shows it, if one does."""
    run = pattern.findall if searched else pattern.match
    costs = {pump: cost(run, pump, SIZE // 8) for pump in pumps(pattern)}
    if searched and max(costs.values(), default=0) < 0.002:  # A long unit shows only in a longer text.
        costs = {pump: cost(run, pump, SIZE) for pump in costs}
    for pump in sorted(costs, key=costs.get, reverse=True)[:12]:
        if all(cost(run, pump, SIZE) > 0.03 for _ in range(3)):  # A longer text would take too long.
            return pump
        if all(cost(run, pump, 8 * SIZE) > MOST_GROWTH * cost(run, pump, SIZE) + 0.001 for _ in range(3)):
            return pump
    return None


def test_no_pattern_is_quadratic():
    patterns = gather()
    assert len(patterns) > 400
    slow = {p.pattern: pump for p, searched in patterns.items() if (pump := quadratic(p, searched))}
    assert slow == {}


@pytest.mark.parametrize(
    ("planted", "searched"),
    [(r"x++y", True), (r"\[[^\]]*+\]", True), (r"Job <(.*)> on node <(.*)> failed", False)],
)
def test_a_quadratic_pattern_is_caught(planted, searched):
    assert quadratic(re.compile(planted), searched)
