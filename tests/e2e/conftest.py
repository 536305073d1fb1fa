import os
import signal

import pytest
from harness import BUILD, Sandbox
from private_cluster import Cluster


def pytest_configure():
    # A run in the background or under nohup ignores these, and every job would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def box(tmp_path):
    """An empty folder and a clean environment, with the newest PyTorch on PATH."""
    with Sandbox(tmp_path, os.environ["TEST_TORCH_BIN"]) as sandbox:
        yield sandbox


@pytest.fixture(params=["TEST_TORCH_BIN", "TEST_OLD_TORCH_BIN"], ids=["newest", "1.13"])
def any_torch(request, tmp_path):
    """For what depends on PyTorch's insides: each version in turn, and all training through DDP."""
    with Sandbox(tmp_path, os.environ[request.param]) as sandbox:
        sandbox.env["TEST_WITH_DDP"] = "1"
        yield sandbox


@pytest.fixture
def cluster(box):
    box.env["PATH"] = f"{BUILD}/bin:{box.env['PATH']}"
    made = Cluster(box)
    yield made
    made.stop()
