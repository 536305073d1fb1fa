"""What it costs a job that its output goes to a file, which gpurun follows."""

from __future__ import annotations

from pathlib import Path

import logs
from measuring import GPURUN, in_turns, row

PRINTER = "import sys; [print(line, end='', flush=True) for line in open(sys.argv[1], errors='ignore')]"


def measure(folder: Path) -> None:
    # In memory, since a disk's writeback moves the times by half.
    source, output = folder / "source.log", Path("/dev/shm") / folder.name
    healthy = logs.healthy(1)
    for name, content in {"healthy": healthy, **logs.hard_logs(healthy)}.items():
        source.write_bytes(content)
        jobs = (("`cat`", f"cat {f'{source} ' * 20}", 7), ("Python", f'python -c "{PRINTER}" {source}', 3))
        results = []
        for writer, job, runs in jobs:
            commands = [f"{start} {job} >{output} 2>&1; rm {output}" for start in (f"{GPURUN} --", "")]
            # The best of each: a virtual machine's first use of a gigabyte can double a run's time.
            ours, bare = map(min, zip(*(in_turns(commands, 1, cpu=False) for _ in range(runs))))
            results.append(f"{writer} {ours / bare:.2f}× ({bare:.2f} s)")
        row(f"To a file: {name}", ", ".join(results))
