"""Prints the figures of docs/performance.md. `scripts/benchmark` installs what it needs and runs it."""

import os
import sys
import tempfile
from pathlib import Path

import files
import hosts
import overhead
import scaling
import throughput
import watching
import weekend

GROUPS = {
    "overhead": overhead.measure,
    "throughput": throughput.measure,
    "files": files.measure,
    "scaling": scaling.measure,
    "hosts": hosts.measure_scale,
    "faults": hosts.measure_faults,
    "watching": watching.measure_cost,
    "slow-ranks": watching.measure_slow_ranks,
    "healthy": watching.measure_healthy,
    "lost-nodes": weekend.measure_lost_nodes,
    "time-limits": weekend.measure_time_limits,
    "chaos": weekend.measure_chaos,
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_STATE_HOME=folder, XDG_CONFIG_HOME=folder, OMP_NUM_THREADS="1")
        for name in sys.argv[1:] or GROUPS:
            GROUPS[name](Path(folder))


if __name__ == "__main__":
    main()
