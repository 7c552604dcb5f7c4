import pytest

from tests.e2e.cluster import control_plane


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Shared by all tests, so each keeps to a namespace of its own and deletes its nodes."""
    with control_plane(tmp_path_factory.mktemp("cluster")) as started:
        yield started
