import pytest
from hypothesis import HealthCheck, settings

from mfdnet_ros import HeadPoseEstimator

from support.trial import write_trial
from support.visit import write_visit

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "rig" in item.fixturenames:
            item.add_marker(pytest.mark.live)


@pytest.fixture(scope="session")
def loaded_estimator():
    return HeadPoseEstimator()


@pytest.fixture
def estimator(loaded_estimator):
    settings = loaded_estimator.settings
    yield loaded_estimator
    loaded_estimator.settings = settings
    loaded_estimator.reset()


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    return write_trial(tmp_path_factory.mktemp("trial") / "one")


@pytest.fixture(scope="session")
def visit(tmp_path_factory):
    return write_visit(tmp_path_factory.mktemp("visit") / "visit")


@pytest.fixture
def rig(tmp_path):
    from support.rig import Rig  # Skips the test where there is no ROS.

    rig = Rig(tmp_path / "node.log")
    yield rig
    rig.close()
