"""Stand-ins for Loki and an OTLP collector, on loopback, that refuse what the real ones are documented to.

with Loki() as loki:
    loki.script += [Answer(503), HANG_UP]  # For the next requests. Later ones are judged on their merits.
    loki.decide = lambda request: Answer(429) if flapping() else None  # Asked once the script is used up.
    ...  # Push to loki.url.
    assert loki.lines == [...]
"""

import gzip
import json
import re
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

SECOND = 10**9


@dataclass(frozen=True)
class Answer:
    status: int | None  # None closes the connection without a word.
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    store: bool = False  # Takes the lines, whatever it then says.
    stall: bool = False  # Says nothing until the receiver is stopped.


HANG_UP = Answer(None)
STALL = Answer(None, stall=True)


class Request(NamedTuple):
    path: str
    headers: object
    body: bytes  # Decompressed.


class Entry(NamedTuple):
    labels: dict  # The stream's, or the resource's attributes.
    time: int
    line: str
    metadata: dict  # Structured metadata, or the record's attributes.
    severity: tuple | None = None


class Refusal(Exception):
    def __init__(self, reason, status=400):
        self.answer = Answer(status, reason.encode())


def require(condition, reason, status=400):
    if not condition:
        raise Refusal(reason, status)


class Receiver:
    path: str
    most_bytes: int

    def __init__(self, *, port=0, tls=None, now=time.time):
        self.now = now
        self.script = deque()
        self.decide = lambda request: None
        self.authorization = None  # The header to insist on.
        self.requests = deque(maxlen=1000)
        self.entries = []
        self.refusals = []  # Answers to requests that broke a rule.
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.receiver = self
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def lines(self):
        return [entry.line for entry in self.entries]

    def start(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def stop(self, *_):
        self._stopped.set()
        self._server.shutdown()
        self._server.server_close()

    __enter__, __exit__ = start, stop

    def answer(self, request):
        if self._stopped.is_set():  # A connection that was kept alive outlasts the listener.
            return HANG_UP
        with self._lock:
            self.requests.append(request)
            scripted = self.script.popleft() if self.script else self.decide(request)
            earned = self._judge(request) if not scripted or scripted.store else None
        if scripted and scripted.stall:
            self._stopped.wait()
        return scripted or earned

    def _judge(self, request):
        try:
            require(request.path.partition("?")[0] == self.path, "404 page not found", 404)
            require(self.authorization in (None, request.headers["Authorization"]), "who are you?", 401)
            require(request.headers["Content-Type"] == "application/json", "not JSON", 415)
            require(len(request.body) <= self.most_bytes, "request too large", 413)
            try:
                return self.take(json.loads(request.body.decode()))
            except (ValueError, KeyError, TypeError, json_format.ParseError) as error:
                raise Refusal(f"malformed: {error!r}") from None
        except Refusal as refusal:
            self.refusals.append(refusal.answer)
            return refusal.answer


class Loki(Receiver):
    path = "/loki/api/v1/push"
    most_bytes = 6_000_000  # A tenant's burst: more could never be taken.
    allow_metadata = True

    def __init__(self, **options):
        super().__init__(**options)
        self._newest, self._previous = {}, {}

    def take(self, push):
        require(push["streams"], "no streams", 422)
        refusals = []
        for stream in push["streams"]:
            for value in stream["values"]:
                try:
                    self._take_entry(stream["stream"], *value)
                except Refusal as refusal:  # The valid entries of the same push are still stored.
                    refusals.append(refusal)
        if refusals:
            raise refusals[0]
        return Answer(204)

    def _take_entry(self, labels, stamp, line, metadata=None):
        require(0 < len(labels) <= 15, "wrong number of labels")
        for name, value in labels.items():
            require(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]{0,1023}", name), "bad label name")
            require(isinstance(value, str) and len(value.encode()) <= 2048, "bad label value")
        require(isinstance(stamp, str) and isinstance(line, str), "time and line must be strings")
        require(len(line.encode()) <= 256_000, "line too long")
        if metadata is not None:
            require(self.allow_metadata, "structured metadata is disallowed")
            require(all(isinstance(value, str) for value in metadata.values()), "metadata must be strings")
            size = sum(len((key + value).encode()) for key, value in metadata.items())
            require(len(metadata) <= 128 and size <= 64_000, "too much metadata")
        entry, key = Entry(labels, int(stamp), line, metadata or {}), frozenset(labels.items())
        require(entry.time >= (self.now() - 7 * 86_400) * SECOND, "timestamp too old")
        require(entry.time <= (self.now() + 600) * SECOND, "timestamp too new")
        require(entry.time >= self._newest.get(key, 0) - 3600 * SECOND, "entry too far behind")
        require(key in self._newest or len(self._newest) < 5000, "too many streams", 429)
        self._newest[key] = max(entry.time, self._newest.get(key, 0))
        if entry != self._previous.get(key):
            self._previous[key] = entry
            self.entries.append(entry)


class Collector(Receiver):
    path = "/v1/logs"
    most_bytes = 64 * 1024 * 1024

    def take(self, export):
        _check_otlp_json(export)
        for logs in json_format.ParseDict(export, ExportLogsServiceRequest()).resource_logs:
            resource = _attributes(logs.resource)
            self.entries += [
                Entry(
                    resource,
                    record.time_unix_nano,
                    record.body.string_value,
                    _attributes(record),
                    (record.severity_number, record.severity_text),
                )
                for scope in logs.scope_logs
                for record in scope.log_records
            ]
        return Answer(200, b"{}", {"Content-Type": "application/json"})


def _check_otlp_json(node):
    """Where OTLP is stricter than protobuf's own JSON."""
    if isinstance(node, list):
        for item in node:
            _check_otlp_json(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            require(re.fullmatch("[a-z][a-zA-Z]*", key), f"{key} is not lowerCamelCase")
            if key.endswith("UnixNano") or key == "intValue":
                require(isinstance(value, str), f"{key} must be a string")
            if key == "severityNumber":
                require(type(value) is int and 0 <= value <= 24, "bad severityNumber")
            _check_otlp_json(value)


def _attributes(message):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in message.attributes}


class _Server(ThreadingHTTPServer):
    def finish_request(self, request, client_address):
        with suppress(OSError):  # A client may hang up, or fail the handshake.
            super().finish_request(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        answer = HANG_UP
        if len(body) == size:
            body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
            answer = self.server.receiver.answer(Request(self.path, self.headers, body))
        if answer.status is None:
            self.close_connection = True
            return
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *_):
        pass
