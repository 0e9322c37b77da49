import asyncio
import logging
import os

import pytest
from hypothesis import settings

from webhook.runtime.logs import BackgroundHandler

pytest.register_assert_rewrite("tests.support")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200
)
settings.load_profile("seeded")

_skipped = []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        reason = report.longrepr[-1].removeprefix("Skipped: ")
        if os.environ.get("CI"):
            report.outcome, report.longrepr = "failed", f"in CI nothing may be skipped: {reason}"
        else:
            _skipped.append(reason)
    return report


def pytest_terminal_summary(terminalreporter):
    for reason in dict.fromkeys(_skipped):
        terminalreporter.line(f"Skipped {_skipped.count(reason)} tests: {reason}")


@pytest.fixture
async def clock(monkeypatch):
    from tests.support.clock import Clock  # not before its asserts are set to be rewritten

    return Clock(asyncio.get_running_loop(), monkeypatch)


@pytest.fixture(autouse=True)
def _no_ambient_cluster(monkeypatch):
    """No test may find the developer's own cluster."""
    monkeypatch.setenv("KUBECONFIG", os.devnull + "/none")
    for name in ("KUBERNETES_SERVICE_HOST", *(n for n in os.environ if "PODFIT_" in n)):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _no_lasting_log_handler():
    """It would go on writing to its test's descriptor, which may be a socket by then."""
    yield
    root = logging.getLogger()
    root.handlers = [each for each in root.handlers if not isinstance(each, BackgroundHandler)]
