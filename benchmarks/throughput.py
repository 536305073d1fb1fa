"""What it costs to read a job's output."""

from __future__ import annotations

import itertools
import json
import random
import statistics
import subprocess
from pathlib import Path

import logs
from measuring import GPURUN, cost_of, in_turns, row

GIGABYTE_COPIES = 1000 // logs.MEGABYTES


def copies(log: Path, count: int) -> str:
    return " ".join([str(log)] * count)


def relay(log: Path, name: str) -> None:
    source = f"cat {copies(log, GIGABYTE_COPIES)}"
    ours, plain = in_turns([f"{GPURUN} -- {source} | cat", f"{source} | cat | cat"], 7)
    row(f"Relay and scan 1 GB, {name}", f"{ours / plain:.2f}× the CPU of `cat` ({ours:.2f} s)")


def peers(log: Path) -> None:
    source = f"cat {copies(log, 4)}"
    launchers = {
        "mpirun": "mpirun --allow-run-as-root -np 1",
        "torchrun --tee": "torchrun --standalone --tee 3 --no-python",
    }
    plain, *times = in_turns(
        [f"{source} | cat | cat", *(f"{start} {source} | cat" for start in launchers.values())], 3
    )
    for name, taken in zip(launchers, times):
        row(f"`{name}` in gpurun's place, 200 MB", f"{taken / plain:.0f}×")


def diagnose(log: Path) -> None:
    whole, patterns = log.with_name("whole.log"), log.with_name("patterns")
    whole.write_bytes(log.read_bytes() * GIGABYTE_COPIES)
    patterns.write_text(logs.patterns_for_ripgrep())
    ripgrep = f"rg --no-unicode --dfa-size-limit 1G --count -f {patterns} {whole}"
    ours, theirs = in_turns([f"{GPURUN} diagnose {whole}", ripgrep], 3, cpu=False)
    row("`diagnose` on 1 GB", f"{theirs / ours:.1f}× as fast as `rg` ({ours:.2f} s)")
    whole.unlink()


def hard_logs(healthy: Path) -> None:
    hard = healthy.with_name("hard.log")
    most_memory = 0.0
    for name, content in logs.hard_logs(healthy.read_bytes()).items():
        middle = content.find(b"\n", len(content) // 2) + 1 or len(content) // 2
        hard.write_bytes(content[:middle] + logs.BURIED_ERROR.encode() + content[middle:])
        report = json.loads(
            subprocess.run([GPURUN, "diagnose", "--json", hard], capture_output=True, check=False).stdout
        )
        assert logs.BURIED_ERROR[23:-1] in json.dumps(report), f"the error buried in {name} was missed"
        forms = (GPURUN + " -- cat {} | cat", GPURUN + " diagnose {}")
        live, saved = (
            len(content) / 1e6 / seconds
            for seconds in in_turns([form.format(hard) for form in forms], 1, cpu=False)
        )
        row(name.capitalize(), f"{live:.0f} MB/s through a pipe, {saved:.0f} MB/s in `diagnose`")
        most_memory = max(most_memory, cost_of(f"cat {hard}")[1])
    row("Memory after the worst of these", f"{most_memory:.1f} MB")


def each_rule(log: Path) -> None:
    """A mixed flood hides the one rule that is slow."""
    megabytes = 1
    rng = random.Random(1)
    ends = [logs.word(rng) for _ in range(100_000)]
    speeds = []
    for rule in logs.shipped_rules():
        message = rule["matches"][0]
        lines = (f"[rank{n % 64}]: {message} {end}\n" for n, end in enumerate(ends))
        log.write_text("".join(itertools.islice(lines, megabytes * 1_000_000 // len(message))))
        once, thrice = in_turns([f"{GPURUN} diagnose {copies(log, count)}" for count in (1, 3)], 1)
        speeds.append((2 * log.stat().st_size / 1e6 / max(thrice - once, 0.001), message))
    slowest, message = min(speeds)
    row(
        "Each rule's message by itself, with another word on each line",
        f"median {statistics.median(speed for speed, _ in speeds):.0f} MB/s, slowest {slowest:.0f} MB/s ({message})",
    )


def measure(folder: Path) -> None:
    log = folder / "healthy.log"
    for seed in (2, 1):
        log.write_bytes(logs.healthy(seed))
        relay(log, f"seed {seed}")
    peers(log)
    diagnose(log)
    hard_logs(log)
    each_rule(folder / "one-rule.log")
