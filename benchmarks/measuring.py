"""Clocks and meters for whole processes."""

from __future__ import annotations

import contextlib
import os
import resource
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build/release"))
GPURUN = str(BUILD / "bin/gpurun")


def row(measure: str, result: str) -> None:
    print(f"| {measure} | {result} |", flush=True)


def once(command: str | Sequence[str]) -> tuple[float, float]:
    """The seconds that it took, and the CPU seconds of every process in it."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    nothing = subprocess.DEVNULL
    subprocess.run(
        command, shell=isinstance(command, str), check=False, stdin=nothing, stdout=nothing, stderr=nothing
    )
    taken, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return taken, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def in_turns(commands: Sequence[str | Sequence[str]], runs: int, cpu: bool = True) -> list[float]:
    """Each command's median. They take turns, so that a change in the machine's load hits them alike."""
    rounds = [[once(command)[cpu] for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds)]


def own_processes(pid: int) -> list[int]:
    """gpurun and its helpers. The job's processes are the keeper's children."""
    listing = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False)
    return [pid, *map(int, listing.stdout.split())]


def total(pids: Sequence[int], pattern: str, label: str = "") -> int:
    """Sums the number after `label` over those files under each /proc/PID."""
    found = 0
    for pid in pids:
        for path in Path(f"/proc/{pid}").glob(pattern):
            with contextlib.suppress(OSError, IndexError):
                text = path.read_text()
                found += int((text.split(label)[1] if label else text).split()[0])
    return found


def megabytes_in_use(pid: int) -> float:
    return total(own_processes(pid), "smaps_rollup", "\nPss:") * 1024 / 1e6


def cpu_seconds_so_far(pid: int) -> float:
    return total(own_processes(pid), "task/*/schedstat") / 1e9


def cost_of(script: str, *flags: str) -> tuple[float, float]:
    """gpurun's own CPU seconds and megabytes, read once the script has run and while the job still lives."""
    ours, theirs = os.pipe()
    command = [GPURUN, *flags, "--", "bash", "-c", f"{script}\nsleep 0.5; echo >&{theirs}; read -r"]
    nothing = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=nothing, stderr=nothing, pass_fds=[theirs]
    ) as job:
        os.close(theirs)
        os.read(ours, 1)
        cost = cpu_seconds_so_far(job.pid), megabytes_in_use(job.pid)
        job.communicate(b"\n")
    os.close(ours)
    return cost
