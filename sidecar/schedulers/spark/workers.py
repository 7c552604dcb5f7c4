"""A standalone master's workers, and what is known of each application's executors."""

from typing import NamedTuple

from msgspec import Struct

MOST_WORKERS = 10_000
MOST_GONE = 64
MOST_ON_WORKER = 256


class Size(NamedTuple):
    cpu: float
    memory: float


class Application(Struct):
    name: str | None = None
    ask: Size | None = None  # For each executor. Only its driver logs that.
    cluster: "Cluster | None" = None
    refused_when_idle: bool = False  # The master found no worker for it while none ran anything.
    cores: dict[str, int] = {}  # Of its executors, as its driver logs them.


class Worker(Struct):
    size: Size
    rounding: float  # By how many bytes its memory may exceed what the master printed.
    # By application and executor. A driver in cluster mode has an empty executor.
    tenants: dict[tuple[str, str], Application] = {}

    def lacks(self, ask: Size, *, now: bool = False) -> list[str]:
        """When empty, or else `now`, going by those of its tenants whose size is known."""
        cpu, memory = self.size.cpu, self.size.memory + self.rounding
        for (_, executor), tenant in self.tenants.items() if now else ():
            cpu -= tenant.cores.get(executor, 0)
            memory -= tenant.ask.memory if tenant.ask else 0
        return [
            name for name, wanted, has in zip(Size._fields, ask, (cpu, memory), strict=True) if wanted > has
        ]


class Cluster:
    """Workers go by `host-port`, which is how their ids end."""

    def __init__(self, *, whole: bool = False) -> None:
        self.whole = whole  # The log has shown every worker register.
        self.workers: dict[str, Worker] = {}
        self.gone: dict[str, Worker] = {}

    def add(self, address: str, worker: Worker) -> None:
        self.gone.pop(address, None)
        if address in self.workers or len(self.workers) < MOST_WORKERS:
            self.workers[address] = worker
        else:
            self.whole = False

    def remove(self, address: str) -> None:
        if worker := self.workers.pop(address, None):
            worker.tenants.clear()
            self.gone[address] = worker
            if len(self.gone) > MOST_GONE:
                del self.gone[next(iter(self.gone))]

    def occupy(self, worker_id: str, app: str, executor: str, facts: Application) -> None:
        worker = self.workers.get(worker_id.split("-", 2)[-1])
        if worker and len(worker.tenants) < MOST_ON_WORKER:
            worker.tenants[app, executor] = facts

    def vacate(self, app: str, executor: str | None = None) -> None:
        """With no executor, all that the application holds."""
        for worker in self.workers.values():
            for tenant in [t for t in worker.tenants if t[0] == app and executor in (None, t[1])]:
                del worker.tenants[tenant]

    @property
    def idle(self) -> bool:
        workers = self.workers.values()
        return self.whole and bool(workers) and not any(worker.tenants for worker in workers)
