"""Runs the built gpurun as a user would."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import textwrap
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build/release"))
GPURUN = str(BUILD / "bin/gpurun")
JOBS = ROOT / "tests/jobs"
TOOLS = ROOT / "tests/tools"
PATIENCE = int(os.environ.get("TEST_PATIENCE", "120"))
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make hosts and users")
PORT_ERROR = "RuntimeError: The server socket has failed to listen on any local network address. port: 29500, code: -98, name: EADDRINUSE, message: address already in use"
OOM_ERROR = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


def torchrun(script, *arguments, ranks=2):
    """Spelt so that every PyTorch takes it. On 1.13, --standalone would share one port between tests."""
    flags = ["--rdzv_backend=c10d", "--rdzv_endpoint=localhost:0", f"--nproc_per_node={ranks}"]
    return ["torchrun", *flags, str(JOBS / script) if (JOBS / script).exists() else script, *arguments]


def assert_ended(result, cause, *words):
    assert (result.status, result.report["outcome"], result.cause["id"]) == (124, "killed", cause)
    for word in words:
        assert word in result.messages


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def single_rank_env():
    return {
        "RANK": "0",
        "LOCAL_RANK": "0",
        "WORLD_SIZE": "1",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
    }


@contextlib.contextmanager
def taken_port(port=0):
    with socket.create_server(("127.0.0.1", port)) as holder:
        yield holder.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def process_state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def children(pid):
    """By name."""
    listing = subprocess.run(["ps", "-o", "comm=,pid=", "--ppid", str(pid)], capture_output=True, text=True)
    return {line.split()[0]: int(line.split()[-1]) for line in listing.stdout.splitlines()}


@dataclass
class Result:
    status: int
    out: str
    err: str
    report: dict

    @property
    def cause(self):
        return self.report["cause"]

    @property
    def attempts(self):
        return len(self.report["attempts"])

    @property
    def corrections(self):
        return [correction["id"] for correction in self.report["attempts"][-1]["corrections"]]

    @property
    def losses(self):
        return sorted(re.findall(r"TRAINED rank=\d+ world=\d+ loss=(\S+)", self.out))

    @property
    def messages(self):
        """gpurun's own part of stderr."""
        return "".join(re.findall(r"^gpurun: .*\n(?: .*\n)*", self.err, re.MULTILINE))


class Sandbox:
    def __init__(self, folder, torch_bin):
        self.folder = folder
        self.marker = uuid.uuid4().hex
        self.env = {
            "PATH": f"{torch_bin}:{os.environ['PATH']}",
            "HOME": str(folder),
            "TEST_MARKER": self.marker,
            "OMP_NUM_THREADS": "1",
            "CUDA_VISIBLE_DEVICES": "",
            "PYTHONPATH": str(JOBS),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }
        self.is_old = "1.13" in torch_bin
        assert shutil.which("torchrun", path=self.env["PATH"]), "run the tests through scripts/test"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pid in self.survivors():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def survivors(self):
        """The processes that this test started and that still run."""
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if self.marker.encode() in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    def write(self, name, text, mode=0o644):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        path.chmod(mode)
        return name

    def script(self, body):
        """A job with the usual imports."""
        head = (
            "import os, sys, time\nimport torch\nimport torch.distributed as dist\nfrom tiny_train import *\n"
        )
        return self.write("job.py", head + textwrap.dedent(body))

    def read(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""

    def spawn(self, command, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        words = [str(word) for word in command]
        return subprocess.Popen(
            words, cwd=self.folder, env={**self.env, **(env or {})}, **{**pipes, **options}
        )

    def finish(self, process, input=None):
        out, err = (
            text.decode(errors="replace") if text else "" for text in process.communicate(input, PATIENCE)
        )
        if not out.startswith("JobId="):  # A test asks Slurm again and again.
            print(out[-3000:], err[-6000:])
        return Result(process.returncode, out, err, json.loads(self.read("report.json") or "{}"))

    def plain(self, *command, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.spawn(command, **options), input)

    def gpurun(self, *arguments, **options):
        return self.plain(GPURUN, *arguments, **options)

    def start(self, command, *flags, **options):
        command = ["sh", "-c", command] if isinstance(command, str) else command
        return self.spawn([GPURUN, "--report", "report.json", *flags, "--", *command], **options)

    def run(self, command, *flags, input=None, **options):
        """A string is run by sh."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(command, *flags, **options), input)

    def assert_trained(self, result, attempts=2):
        assert (result.status, result.attempts) == (0, attempts)
        assert result.report["outcome"] == ("succeeded" if attempts == 1 else "repaired")
        assert result.losses == ["1.7398", "3.2298"]
