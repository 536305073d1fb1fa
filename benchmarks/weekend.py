"""Dead nodes, time limits and a chaos run, on the private cluster. They need root."""

from __future__ import annotations

import json
import os
import random
import re
import sys
import time
from pathlib import Path
from typing import Any

from cluster import Cluster, cluster_of, wait_until
from measuring import GPURUN, ROOT, row

RUNS = int(os.environ.get("BENCHMARK_RUNS", "20"))
JOB = str(ROOT / "tests/jobs/checkpointed.py")
RESILIENT = f"{GPURUN} --policy resilient --report report.json"
TORCHRUN = "torchrun --nnodes=2 --nproc-per-node=1 --rdzv-backend=c10d --rdzv-endpoint=node1:29400"
# Not the batch host, so that either of them may die.
SRUN = "srun -N2 -w node[1-2]"


def submit(cluster: Cluster, folder: Path, script: str, *flags: str) -> str:
    folder.mkdir()
    (folder / "job.sbatch").write_text(f"#!/bin/sh\n{script}\ntouch over\n")
    return cluster.run(
        folder, "sbatch", "--parsable", "--no-kill", "--open-mode=append", "-oout", *flags, "job.sbatch"
    ).strip()


def report_in(folder: Path) -> dict[str, Any]:
    report: dict[str, Any] = json.loads((folder / "report.json").read_text())
    return report


def clock_in(folder: Path) -> list[tuple[str, int, float]]:
    rows = map(str.split, (folder / "clock").read_text().splitlines())
    return [(kind, int(step), float(end) - float(start)) for kind, step, start, end in rows]


def try_lost_node(folder: Path, run: int) -> float | None:
    """The seconds until the new step's last rank has started; None if the job did not finish on the spare."""
    place, node = folder / f"lost {run}", f"node{1 + run % 2}"
    with cluster_of(4, folder) as cluster:
        submit(
            cluster,
            place,
            f"{RESILIENT} --spares 1 -- {SRUN} {TORCHRUN} {JOB} --steps=30 --fault=15:mark",
            "-N4",
        )
        wait_until((place / "met-15-mark").exists)
        lost_at = time.time()
        cluster.control("crash" if run % 4 < 2 else "cut", node)
        if not wait_until((place / "over").exists, 120):
            return None
    report = report_in(place)
    is_right = (report["outcome"], report["cause"]["id"], report["cause"]["host"]) == (
        "repaired",
        "node.lost",
        node,
    )
    if not is_right:
        return None
    last = report["attempts"][-1]
    return float(last["started"] + max(rank["started"] for rank in last["ranks"])) - lost_at


def measure_lost_nodes(folder: Path) -> None:
    times = []
    for run in range(RUNS):
        if (seconds := try_lost_node(folder, run)) is not None:
            times.append(seconds)
        else:
            print(f"Run {run} was not repaired:", (folder / f"lost {run}/out").read_text(), file=sys.stderr)
    row("A new step on the spare", f"{len(times)} of {RUNS}, after {min(times):.0f} s to {max(times):.0f} s")


def measure_time_limits(folder: Path) -> None:
    place = folder / "limits"
    script = f"exec {RESILIENT} --save-before 40s --save-signal USR1 -- {SRUN} {TORCHRUN} {JOB} --steps=9999 --every=9999 --seconds=0.5"
    with cluster_of(3, folder) as cluster:
        job = submit(cluster, place, script, "-N3", "--time=1")

        def has_crossed_three() -> bool:
            # Slurm holds a requeued job back for two minutes.
            if "=PENDING" in cluster.run(place, "scontrol", "show", "job", job):
                time.sleep(1.1)
                cluster.run(place, "scontrol", "update", f"JobId={job}", "StartTime=now")
            return (place / "report.json").exists() and len(report_in(place)["attempts"]) == 4

        wait_until(has_crossed_three)
    steps = [step for kind, step, _ in clock_in(place) if kind == "step"]
    again = [before - after + 1 for before, after in zip(steps, steps[1:]) if after <= before]
    row(
        "Steps done again at three time limits",
        f"{sum(again)} in all, at most {max(again, default=0)} at one",
    )


def run_chaos(folder: Path, name: str, wrapper: str, faults: list[str], patience: float) -> tuple[str, float]:
    """The final loss, and the seconds that it took. The node dies at the fault `mark`."""
    place = folder / name
    with cluster_of(4, folder) as cluster:
        started = time.monotonic()
        job = f"{JOB} --steps=300 --seconds=0.2 --every=20 --save-seconds=0.3 " + " ".join(faults)
        submit(cluster, place, f"{wrapper} {job}", "-N4")
        wait_until(lambda: any(place.glob("*-mark")) or (place / "over").exists(), patience)
        if any(place.glob("*-mark")):
            cluster.control("crash", "node2")
        wait_until((place / "over").exists, started + patience - time.monotonic())
        taken = time.monotonic() - started
    loss = re.search(r"DONE loss=(\S+)", (place / "out").read_text())
    steps = {step: seconds for kind, step, seconds in clock_in(place) if kind == "step"}
    ending = f"loss {loss[1]}" if loss else f"no result; it got to step {max(steps)}"
    row(name, f"{ending} in {taken:.0f} s, goodput {sum(steps.values()) / taken:.0%}")
    return ending, taken


def measure_chaos(folder: Path) -> None:
    steps = sorted(random.Random(1).sample(range(25, 295), 5))
    faults = [
        f"--fault={step}:{kind}" for step, kind in zip(steps, ("kill", "stale", "kill", "hang", "mark"))
    ]
    guarded = f"{RESILIENT} --hang-timeout 15s --spares 1 -- {SRUN} {TORCHRUN}"
    run_chaos(folder, "Undisturbed", guarded, [], 600)
    _, taken = run_chaos(folder, "Under gpurun", guarded, faults, 600)
    clock, ledger = clock_in(folder / "Under gpurun"), report_in(folder / "Under gpurun")["time"]
    kept = sum({step: seconds for kind, step, seconds in clock if kind == "step"}.values())
    own = {
        "productive": kept,
        "lost": sum(seconds for kind, _, seconds in clock if kind == "step") - kept,
        "checkpoint": sum(seconds for kind, _, seconds in clock if kind == "save"),
    }
    worst = max(abs(ledger[part] - seconds) for part, seconds in own.items())
    row(
        "The ledger against the script's clock",
        f"each part within {worst / ledger['total']:.1%} of the total",
    )
    # Its only cure for a hang is the collectives' timeout, so that gets the same 15 s.
    run_chaos(
        folder,
        "Under torchrun",
        f"{SRUN} {TORCHRUN} --max-restarts=9",
        [*faults, "--timeout=15"],
        1.5 * taken,
    )
