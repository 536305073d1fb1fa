"""How soon a slow rank is named, whether healthy jobs are left alone, and what watching costs."""

from __future__ import annotations

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cluster import cluster_of
from measuring import GPURUN, ROOT, in_turns, row

RUNS = int(os.environ.get("BENCHMARK_RUNS", "30"))
JOB = str(ROOT / "tests/jobs/paced.py")
TORCHRUN = ["torchrun", "--standalone", "--nproc-per-node=4", JOB]
STEP_COST = """
import time, torch
weight = torch.ones(1, requires_grad=True)
optimizer = torch.optim.SGD([weight], lr=0)
def step():
    started = time.thread_time()
    weight.sum().backward()
    optimizer.step()
    return time.thread_time() - started
fastest = min(sum(step() for _ in range(200)) / 200 for _ in range(25))
started, before = time.monotonic(), time.process_time() - time.thread_time()
for _ in range(150):
    time.sleep(0.1)
    step()
print(fastest, (time.process_time() - time.thread_time() - before) / (time.monotonic() - started))
"""


def findings_of(prefix: list[str], job: list[str], folder: Path) -> list[dict[str, Any]]:
    folder.mkdir()
    subprocess.run(
        [*prefix, GPURUN, "--report=report.json", "--", *job], cwd=folder, capture_output=True, check=True
    )
    findings: list[dict[str, Any]] = json.loads((folder / "report.json").read_text())["findings"]
    return findings


def try_slow_rank(prefix: list[str], launcher: list[str], folder: Path, rank: int) -> tuple[bool, bool]:
    """The job ends after 50 steps, so a later finding does not count."""
    findings = findings_of(
        prefix, [*launcher, "--steps=50", f"--slow-rank={rank}", "--slower-by=0.2"], folder
    )
    right = [one for one in findings if (one["id"], one["rank"]) == ("slow.rank", rank)]
    return len(findings) == len(right) == 1, any((one["frame"] or "").endswith("in augment") for one in right)


def measure_slow_ranks(folder: Path) -> None:
    def count(place: str, prefix: list[str], launcher: list[str]) -> None:
        tries = [try_slow_rank(prefix, launcher, folder / f"{place} {run}", run % 4) for run in range(RUNS)]
        named, lines = map(sum, zip(*tries))
        row(f"A slow rank {place}", f"named in {named} of {RUNS}, with its line in {lines}")

    count("on one host", [], TORCHRUN)
    if os.geteuid() == 0:
        with cluster_of(2, folder) as cluster:
            prefix = [*cluster.on_login, "env", "MASTER_ADDR=node0", "MASTER_PORT=29500"]
            count("across hosts", prefix, ["srun", "-N2", "-n4", "python", JOB])


def measure_healthy(folder: Path) -> None:
    """Two at a time, which also gives each a noisy neighbour."""
    runs = RUNS * 5 // 3
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(
            lambda run: findings_of([], [*TORCHRUN, "--uneven"], folder / f"healthy {run}"), range(runs)
        )
        row("Healthy runs with a note", f"{sum(map(bool, found))} of {runs}")


def measure_cost(folder: Path) -> None:
    def cost(*flags: str) -> tuple[float, ...]:
        return tuple(
            map(float, subprocess.check_output([GPURUN, *flags, "--", "python", "-c", STEP_COST]).split())
        )

    (bare, _), (watched, share) = cost("--no-agent"), cost()
    row("Added to a step", f"{1000 * (watched - bare):.3f} ms")
    row("The agent's thread, on steps of 100 ms", f"{share:.2%} of a core")
    with subprocess.Popen(
        [GPURUN, "--", *TORCHRUN, "--steps=9999", "--until=over"], cwd=folder, stderr=subprocess.DEVNULL
    ):
        time.sleep(20)
        row("`gpurun status`", f"{1000 * in_turns([[GPURUN, 'status']], 20, cpu=False)[0]:.0f} ms")
        (folder / "over").touch()
