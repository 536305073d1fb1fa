"""Measures what gpurun costs, with all shipped plugins and rules on. Needs torchrun and tini on PATH.

python benchmarks/run.py [PATH_TO_GPURUN]
"""

from __future__ import annotations

import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GPURUN = sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "build/release/bin/gpurun")
LOG_MEGABYTES = 100
LOG_COPIES = 10


def median_milliseconds(commands: list[list[str]], runs: int) -> list[float]:
    """The commands take turns, so that a change in the machine's load hits them alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, taken in zip(commands, times):
            started = time.perf_counter()
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            taken.append(1000 * (time.perf_counter() - started))
    return [statistics.median(taken) for taken in times]


def cpu_seconds(pipeline: str) -> float:
    """Of every process in it: the least of three runs."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def once() -> float:
        before = used()
        subprocess.run(pipeline, shell=True, check=False, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        return used() - before

    return min(once() for _ in range(3))


def start_up() -> None:
    ours, tini = median_milliseconds([[GPURUN, "--", "true"], ["tini", "-s", "true"]], 300)
    print(f"start-up: {ours:.1f} ms, {ours / tini:.1f}x tini")


def agent_start() -> None:
    loop = f"for i in $(seq 20); do {shlex.quote(sys.executable)} -c pass; done"
    with_agent, without = median_milliseconds(
        [[GPURUN, "sh", "-c", loop], [GPURUN, "--no-agent", "sh", "-c", loop]], 15
    )
    print(f"agent, per interpreter start: {(with_agent - without) / 20:.2f} ms")


def agent_steps(folder: Path) -> None:
    for flags in ([], ["--hang-timeout", "1s"]):
        job = ["torchrun", "--standalone", str(ROOT / "benchmarks/step_time.py")]
        subprocess.run(
            [GPURUN, *flags, "--", *job], check=True, env={**os.environ, "RESULT_FILE": str(folder / "share")}
        )
        print(
            f"agent, share of step time {' '.join(flags)}: {100 * float((folder / 'share').read_text()):.3f}%"
        )


def throughput(folder: Path) -> None:
    log = folder / "healthy.log"
    with log.open("wb") as file:
        subprocess.run(
            [sys.executable, str(ROOT / "tests/tools/make_log.py"), str(LOG_MEGABYTES)],
            stdout=file,
            check=True,
        )
    source = "cat " + " ".join([str(log)] * LOG_COPIES)
    megabytes = LOG_MEGABYTES * LOG_COPIES
    ours, plain = cpu_seconds(f"{GPURUN} -- {source} | cat"), cpu_seconds(f"{source} | cat | cat")
    print(f"relay and scan, CPU: {ours / plain:.2f}x cat ({ours:.2f} s for {megabytes} MB)")
    print(
        f"diagnose: {megabytes / cpu_seconds(source.replace('cat', GPURUN + ' diagnose', 1)):.0f} MB per CPU second"
    )
    flood = folder / "flood.log"
    flood.write_text(
        "[rank3]: RuntimeError: CUDA error: an illegal memory access was encountered\n" * 300_000
    )
    print(
        f"error flood: {flood.stat().st_size / 1e6 / cpu_seconds(f'{GPURUN} diagnose {flood}'):.0f} MB per CPU second"
    )


def reaction(folder: Path) -> None:
    policy = folder / "kill.yaml"
    policy.write_text("on: [{cause: memory.gpu-oom, action: kill}]")
    job = (
        "import signal, time; signal.pthread_sigmask(signal.SIG_BLOCK, [15]); time.sleep(1); started = time.monotonic();"
        "print('RuntimeError: CUDA out of memory. Tried to allocate 2 GiB', flush=True); signal.sigwait([15]);"
        "print(1000 * (time.monotonic() - started))"
    )
    command = [GPURUN, "--policy", str(policy), sys.executable, "-c", job]
    times = [
        float(subprocess.run(command, capture_output=True, check=False).stdout.split()[-1]) for _ in range(5)
    ]
    print(f"from a matching line to a kill rule's SIGTERM: {statistics.median(times):.1f} ms")


def memory() -> None:
    with subprocess.Popen(
        [GPURUN, "sh", "-c", "echo started; read line"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as job:
        time.sleep(1)
        helpers = subprocess.run(
            ["pgrep", "-P", str(job.pid)], capture_output=True, text=True, check=True
        ).stdout.split()
        rollups = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in [job.pid, *helpers]]
        job.communicate(b"\n")
    kilobytes = sum(int(rollup.split("Pss:")[1].split()[0]) for rollup in rollups)
    print(f"memory of all {len(rollups)} processes (PSS): {kilobytes / 1000:.1f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        start_up()
        memory()
        reaction(Path(name))
        throughput(Path(name))
        agent_start()
        agent_steps(Path(name))


if __name__ == "__main__":
    main()
