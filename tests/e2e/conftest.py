import os

import pytest
from harness import Sandbox


@pytest.fixture
def box(tmp_path):
    """An empty folder and a clean environment, with the newest PyTorch on PATH."""
    with Sandbox(tmp_path, os.environ["TEST_TORCH_BIN"]) as sandbox:
        yield sandbox


@pytest.fixture(params=["TEST_TORCH_BIN", "TEST_OLD_TORCH_BIN"], ids=["newest", "1.13"])
def any_torch(request, tmp_path):
    with Sandbox(tmp_path, os.environ[request.param]) as sandbox:
        yield sandbox
