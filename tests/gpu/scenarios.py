"""Runs the GPU scenarios on this machine, and prints a table for a bug report.

    python3 tests/gpu/scenarios.py GPURUN [--stand-in]

It needs nvcc and a CUDA build of PyTorch, and no network. The NCCL jobs use every visible GPU, up to 8.
`--stand-in` is for tests/with-gpus, where no NCCL can run.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from driver_job import compile_kernel

GPURUN = os.path.abspath(sys.argv[1])
IS_STAND_IN = "--stand-in" in sys.argv
HERE = Path(__file__).resolve().parent
JOB = [sys.executable, str(HERE / "driver_job.py")]
FIRST_GPU = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
PATIENCE = 120


def outcome(command, *flags, devices=FIRST_GPU):
    """As "killed, hang.collective, rank 1". The job's own output goes to stderr."""
    env = {**os.environ, **({"CUDA_VISIBLE_DEVICES": devices} if devices else {})}
    if IS_STAND_IN:
        env["TEST_LAZY_BACKEND"] = "1"
    words = ["timeout", str(PATIENCE), GPURUN, "--no-history", "--report=report.json", *flags, "--", *command]
    subprocess.run(words, env=env, stdout=sys.stderr, check=False)
    report = json.loads(Path("report.json").read_text())
    slow = [finding for finding in report["findings"] if finding["id"].startswith("slow.")]
    cause = report["cause"] or next(iter(slow), {})
    names_rank = cause.get("id") in ("hang.collective", "slow.rank")
    parts = [report["outcome"], cause.get("id"), f"rank {cause['rank']}" if names_rank else None]
    return ", ".join(filter(None, parts))


def nccl(mode, ranks, *flags, endpoint="--standalone"):
    launcher = [sys.executable, "-m", "torch.distributed.run", endpoint, f"--nproc_per_node={ranks}"]
    return outcome(
        [*launcher, "--local_addr=127.0.0.1", str(HERE / "nccl_job.py"), mode], *flags, devices=None
    )


def with_port_taken(ranks):
    with socket.create_server(("", 0)) as holder:
        return nccl("healthy", ranks, endpoint=f"--master_port={holder.getsockname()[1]}")


def check_nccl():
    return f"status {subprocess.run([GPURUN, 'check', '--nccl'], stdout=sys.stderr, check=False).returncode}"


def scenarios(machine):
    """Each is a name, what runs it, and the right result."""
    visible = re.findall(r"^GPU \d+ +cuda:\d+ .*  (sm_\d+)  ", machine, re.MULTILINE)
    if not visible:
        sys.exit(f"{machine}\nThere is no GPU to run on.")
    right = compile_kernel("right.fatbin", visible[0])
    wrong = compile_kernel("wrong.fatbin", "sm_80" if visible[0].startswith("sm_9") else "sm_90")
    ranks = min(max(len(visible), 2), 8)
    yield "a healthy kernel", lambda: outcome([*JOB, "--kernel", right]), "succeeded"
    yield "the wrong architecture", lambda: outcome([*JOB, "--kernel", wrong]), "failed, arch.mismatch"
    for spelling in ("{0},{0}", "[{0}]", '"{0}"', "99,{0}"):
        devices = spelling.format(FIRST_GPU)
        yield f"the list {devices}", lambda d=devices: outcome(JOB, devices=d), "repaired, devices.bad-list"
    yield "cuda:1 of one GPU", lambda: outcome([*JOB, "--device", "1"]), "failed, devices.invalid-ordinal"
    yield "out of memory", lambda: outcome([*JOB, "--bytes", str(1 << 44)]), "failed, memory.gpu-oom"
    null_pointer = [*JOB, "--kernel", right, "--bytes", "0"]
    yield "an illegal access", lambda: outcome(null_pointer), "failed, cuda.illegal-access"
    yield "a healthy NCCL job", lambda: nccl("healthy", ranks, "--hang-timeout=60s"), "succeeded"
    yield "a taken port", lambda: with_port_taken(ranks), "repaired, rendezvous.port-in-use"
    deadline = "--hang-timeout=5s" if IS_STAND_IN else "--hang-timeout=20s"
    yield "a hung NCCL job", lambda: nccl("hung", ranks, deadline), "killed, hang.collective, rank 1"
    yield "a slow NCCL job", lambda: nccl("slow", ranks), "succeeded, slow.rank, rank 1"
    if not IS_STAND_IN:
        yield "two ranks on one GPU", lambda: nccl("duplicate", 2), "failed, devices.duplicate"
        yield "a CPU tensor on NCCL", lambda: nccl("cpu-tensor", ranks), "repaired, backend.device-mismatch"
        yield "check --nccl", check_nccl, "status 0"


def main():
    def output_of(*command):
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    machine = output_of(GPURUN, "check")
    rows = [("Scenario", "Result", "Seconds", "Seen", "Expected"), ("---",) * 5]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, run, wanted in scenarios(machine):
            started = time.monotonic()
            try:
                seen = run()
            except (OSError, ValueError) as error:
                seen = f"no report: {error}"
            seconds = f"{time.monotonic() - started:.0f}"
            rows.append(
                (name, "pass", seconds, seen, "") if seen == wanted else (name, "FAIL", seconds, seen, wanted)
            )
    torch = output_of(sys.executable, "-c", "import torch; print('PyTorch', torch.__version__)")
    hardware = re.findall(r"^(?:driver|system NCCL|GPU \d+) .*?(?=  GPU-|$)", machine, re.MULTILINE)
    print("```", output_of(GPURUN, "--version") + torch + "\n".join(hardware), "```\n", sep="\n")
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths)), "|")
    return 1 if any(row[1] == "FAIL" for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
