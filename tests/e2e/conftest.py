import pytest

from tests.e2e.site import Site
from tests.support.control_plane import ControlPlane


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        plane.start_controllers()
        yield plane


@pytest.fixture
def site(plane, tmp_path):
    with Site(plane, tmp_path) as site:
        yield site
