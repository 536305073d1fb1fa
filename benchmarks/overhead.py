"""What gpurun adds to a job's start, its steps, its silence and its retry."""

from __future__ import annotations

import os
import re
import socket
import statistics
import subprocess
import time
from pathlib import Path

from measuring import (
    BUILD,
    GPURUN,
    ROOT,
    cpu_seconds_so_far,
    in_turns,
    megabytes_in_use,
    own_processes,
    row,
    total,
)

TORCHRUN = ["torchrun", "--standalone"]


def start_up() -> None:
    ours, tini = in_turns([[GPURUN, "--", "true"], ["tini", "-s", "true"]], 400, cpu=False)
    row("`gpurun -- true`", f"{ours / tini:.2f}× `tini -s` ({1000 * ours:.1f} ms)")
    loop = ["sh", "-c", "for i in $(seq 20); do python -c pass; done"]
    with_agent, without = in_turns([[GPURUN, *loop], [GPURUN, "--no-agent", *loop]], 15, cpu=False)
    row("The agent, for each start of Python", f"{1000 * (with_agent - without) / 20:.1f} ms")


def silence() -> None:
    seconds = 10
    with subprocess.Popen(
        [GPURUN, "sh", "-c", "echo; read line"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
    ) as job:

        def used() -> tuple[float, int]:
            return cpu_seconds_so_far(job.pid), total(
                own_processes(job.pid), "task/*/status", "\nvoluntary_ctxt_switches:"
            )

        time.sleep(2)
        before = used()
        time.sleep(seconds)
        after, memory = used(), megabytes_in_use(job.pid)
        job.communicate(b"\n")
    share = 100 * (after[0] - before[0]) / seconds
    row(
        f"A silent job, over {seconds} s",
        f"{share:.3f}% of a core, {after[1] - before[1]} wake-ups, {memory:.1f} MB",
    )


def step_time() -> None:
    job = [*TORCHRUN, "--nproc-per-node=2", str(ROOT / "benchmarks/step_time.py")]
    runs: list[list[float]] = [[], []]
    for _ in range(15):
        for times, wrapper in zip(runs, ([GPURUN, "--"], [])):
            result = subprocess.run([*wrapper, *job], capture_output=True, text=True, check=False)
            assert result.returncode == 0, f"{result.args} failed:\n{result.stderr}"
            times.append(float(result.stdout))
    ours, plain = map(statistics.median, runs)
    row(
        "DDP step time",
        f"{ours / plain:.3f}×; runs without gpurun differ by {max(runs[1]) / min(runs[1]):.3f}×",
    )


def retry(folder: Path) -> None:
    stamps = folder / "stamps.log"
    # Python runs the launcher's exit handlers in reverse, so this one comes just before the agent's.
    (folder / "usercustomize.py").write_text(
        "import atexit, os, sys, time\n"
        f"stamp = lambda: print(time.time(), file=open('{stamps}', 'a'), flush=True)\n"
        "if 'RANK' not in os.environ:\n"
        "    atexit.register(stamp) if os.environ['GPURUN_ATTEMPT'] == '1' else stamp()\n"
    )
    job = [*TORCHRUN, "--nproc-per-node=2", str(ROOT / "tests/jobs/hardcoded_nccl.py")]
    command = ["env", f"PYTHONPATH={folder}", GPURUN, "sh", "-c", '"$@"; exit $?', "job", *job]
    gaps = []
    for _ in range(3):
        stamps.write_text("")
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        failed, started = map(float, stamps.read_text().split())
        gaps.append(started - failed)
    row("In a script, from torchrun's failure to its new interpreter", f"{statistics.median(gaps):.3f} s")


def agree(folder: Path, watches_memory: bool) -> tuple[str, float]:
    """The seconds that 1,000 members take to agree, and the most megabytes that member 0 was seen with."""
    (folder / "go").unlink(missing_ok=True)
    key = folder / "key"
    key.touch(0o600)
    key.write_bytes(os.urandom(32))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    place = [
        "--coordinator",
        f"127.0.0.1:{port}",
        "--members",
        "1000",
        "--member",
        "0",
        "--key-file",
        str(key),
    ]
    error = (
        "The server socket has failed to listen on any local network address. port: 29500, name: EADDRINUSE"
    )
    job = f"[ $GPURUN_ATTEMPT = 2 ] && exit; until [ -e {folder}/go ]; do sleep 0.1; done; echo 'RuntimeError: {error}'; exit 1"
    coordinator = subprocess.Popen(
        [GPURUN, *place, "--allow=rerun", "sh", "-c", job],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    crowd = subprocess.Popen(
        [BUILD / "tests/crowd", key, port, "1000", "port"], stdout=subprocess.PIPE, text=True
    )
    assert crowd.stdout and crowd.stdout.readline() == "joined\n"
    (folder / "go").touch()
    memory = 0.0
    while watches_memory and coordinator.poll() is None:
        memory = max(memory, megabytes_in_use(coordinator.pid))
    seconds = re.findall(r"[\d.]+", crowd.communicate()[0])[0]
    coordinator.wait()
    return seconds, memory


def agreement(folder: Path) -> None:
    """Twice, since watching the memory takes a core."""
    seconds, memory = agree(folder, watches_memory=False)[0], agree(folder, watches_memory=True)[1]
    row(
        "1,000 members on loopback, from a failure to the agreed retry",
        f"{seconds} s; member 0 takes up to {memory:.0f} MB",
    )


def measure(folder: Path) -> None:
    start_up()
    silence()
    step_time()
    retry(folder)
    agreement(folder)
