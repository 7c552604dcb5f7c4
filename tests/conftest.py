import pytest
from hypothesis import HealthCheck, settings

from tests.helpers import Running

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def daemon(tmp_path):
    """Starts `schedlog run`, and ends it after the test."""
    started = []

    def start(*arguments, **options):
        started.append(Running(tmp_path / f"daemon-{len(started)}", *arguments, **options))
        return started[-1]

    yield start
    for running in started:
        running.process.kill()
        running.process.wait()
        for stream in filter(None, (running.process.stdin, running.process.stdout)):
            stream.close()
