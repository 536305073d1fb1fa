#!/usr/bin/env python3
"""Counts failed attempts by cause, in a file for the node exporter's textfile collector.

on: [{cause: "*", run: [./prometheus.py, /var/lib/node_exporter/gpurun.prom]}]

Keep it beside the policy, and name that with --policy. Such an entry leaves the action to later ones.
"""

import fcntl
import json
import sys
from pathlib import Path

METRIC = "gpurun_failed_attempts_total"


def main() -> None:
    series = f"{METRIC}{{cause={json.dumps(json.load(sys.stdin)['cause']['id'])}}}"
    target = Path(sys.argv[1])
    with target.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lines = target.read_text().splitlines() if target.exists() else []
        counts = {
            name: int(count)
            for name, _, count in (line.rpartition(" ") for line in lines)
            if name.startswith(METRIC)
        }
        counts[series] = counts.get(series, 0) + 1
        rows = [f"# TYPE {METRIC} counter", *(f"{name} {count}" for name, count in sorted(counts.items()))]
        # The collector must never read half a file.
        partial = target.with_suffix(".partial")
        partial.write_text("\n".join(rows) + "\n")
        partial.replace(target)


if __name__ == "__main__":
    main()
