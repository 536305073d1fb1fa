"""gpurun's own CPU time and memory at ten times the work."""

from __future__ import annotations

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import logs
from measuring import cost_of, row

# A real agent's connection and records, without the gigabytes that so many PyTorches would take.
RANK = """
import time
from _gpurun_agent import channel, lifecycle
lifecycle.on_torch_import()
channel.send("training")
print("step 1 | loss: 2.5", flush=True)
time.sleep(600)
"""


def compare(work: str, size: int, cost_at: Callable[[int], tuple[float, float]]) -> None:
    rounds = [(cost_at(size), cost_at(10 * size)) for _ in range(3)]
    small, large = ([statistics.median(each) for each in zip(*costs)] for costs in zip(*rounds))
    row(
        work, f"{large[0] / small[0]:.1f}× the CPU, {large[1] / small[1]:.1f}× the memory ({large[1]:.1f} MB)"
    )


def with_ranks(folder: Path, count: int) -> tuple[float, float]:
    """One interpreter forks them all, and they still run when the cost is read."""
    script = folder / "ranks.py"
    script.write_text(
        f"import os\nfor rank in range({count}):\n    if os.fork() == 0:\n        os.environ['RANK'] = str(rank)\n"
        f"        exec({RANK!r})\n        os._exit(0)\n"
    )
    return cost_of(f"{sys.executable} {script}; sleep 2", "--end-leftovers")


def with_rules(folder: Path, count: int, log: Path) -> tuple[float, float]:
    rules = [
        {"cause": f"site.fault-{n}", "match": rf"appliance {n:x}q reports trouble \d+"} for n in range(count)
    ]
    (folder / "rules.yaml").write_text(json.dumps({"rules": rules}))
    return cost_of(f"cat {log} {log}", "--rules", str(folder / "rules.yaml"))


def measure(folder: Path) -> None:
    log = folder / "healthy.log"
    log.write_bytes(logs.healthy(1))
    compare("A log of 1 GB beside 100 MB", 2, lambda count: cost_of(f"cat {f'{log} ' * count}"))
    compare("1,000 ranks beside 100", 100, lambda count: with_ranks(folder, count))
    compare("2,000 more rules beside 200", 200, lambda count: with_rules(folder, count, log))
    steps = "for i in $(seq {}); do echo step $i; echo 'ValueError: bad sample' $i; sleep 0.01; done"
    compare("3,000 steps beside 300, each with an error", 300, lambda count: cost_of(steps.format(count)))
