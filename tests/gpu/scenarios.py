"""Runs the GPU scenarios on this machine's first GPU. Needs nvcc and Python, and no network.

python3 tests/gpu/scenarios.py GPURUN [--without-nccl]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from driver_job import compile_kernel

GPURUN = os.path.abspath(sys.argv[1])
JOB = [sys.executable, str(Path(__file__).resolve().with_name("driver_job.py"))]


def outcome(command, devices="0"):
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": devices}
    subprocess.run([GPURUN, "--report", "report.json", "--", *command], env=env, check=False)
    report = json.loads(Path("report.json").read_text())
    return report["outcome"], (report["cause"] or {}).get("id")


def two_ranks_on_one_gpu():
    """As a launcher would start them: local ranks 0 and 1, with one GPU listed."""
    return outcome(["sh", "-c", '"$@" --device 0 && "$@" --device 1', "sh", *JOB])


def scenarios():
    table = subprocess.run([GPURUN, "check"], capture_output=True, text=True, check=False).stdout
    print(table)
    own = re.search(r"^GPU 0 .*  (sm_\d+)  ", table, re.MULTILINE).group(1)
    right = compile_kernel("right.fatbin", own)
    wrong = compile_kernel("wrong.fatbin", "sm_80" if own.startswith("sm_9") else "sm_90")
    yield "a healthy kernel", outcome([*JOB, "--kernel", right]), ("succeeded", None)
    yield "the wrong architecture", outcome([*JOB, "--kernel", wrong]), ("failed", "arch.mismatch")
    for devices in ("0,0", "[0]", '"0"', "99,0"):
        yield f"the list {devices}", outcome(JOB, devices), ("repaired", "devices.bad-list")
    yield "two ranks, one GPU", two_ranks_on_one_gpu(), ("failed", "devices.invalid-ordinal")
    yield "out of memory", outcome([*JOB, "--bytes", str(1 << 44)]), ("failed", "memory.gpu-oom")
    yield (
        "an illegal access",
        outcome([*JOB, "--kernel", right, "--bytes", "0"]),
        ("failed", "cuda.illegal-access"),
    )
    if "--without-nccl" not in sys.argv:
        yield "check --nccl", subprocess.run([GPURUN, "check", "--nccl"], check=False).returncode, 0


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        results = list(scenarios())
    failures = [f"{name}: {got}, expected {wanted}" for name, got, wanted in results if got != wanted]
    print(*failures, f"{len(results) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
