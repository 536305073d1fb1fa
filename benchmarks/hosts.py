"""Ranks on other hosts: simulated ones for scale and, as root, real ones on a private cluster."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from cluster import cluster_of
from measuring import BUILD, GPURUN, cpu_seconds_so_far, in_turns, megabytes_in_use, row

RUNS = int(os.environ.get("BENCHMARK_RUNS", "20"))
DEADLINE = 2
LAUNCHERS = {
    "srun": "srun -n4",
    "Open MPI": "mpirun.openmpi --allow-run-as-root --oversubscribe -np 4 --map-by ppr:2:node",
    "MPICH": "mpirun.mpich -np 4 -ppn 2",
}
FAULTS = {"hang": "hang.collective", "SIGSTOP": "hang.collective", "SIGKILL": "process.crashed"}
JOB = """
import os, signal, sys, time
import torch.distributed as dist
rank = next(int(os.environ[name]) for name in ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID") if name in os.environ)
dist.init_process_group("gloo", f"tcp://node0:{sys.argv[3]}", rank=rank, world_size=4)
dist.barrier()
if rank == int(sys.argv[2]):
    time.sleep(0.2)
    with open("fault", "w") as fault:
        fault.write(os.uname().nodename)
    time.sleep(600) if sys.argv[1] == "hang" else signal.raise_signal(signal.Signals[sys.argv[1]])
dist.barrier()
"""


@contextlib.contextmanager
def simulated(folder: Path, hosts: int, deadline: str) -> Iterator[subprocess.Popen[bytes]]:
    job = ["sh", "-c", f"exec {BUILD}/tests/many_hosts {hosts}"]
    with subprocess.Popen(
        [GPURUN, "--report", folder / "report.json", "--hang-timeout", deadline, "--", *job],
        env={**os.environ, "SLURM_JOB_NUM_NODES": str(hosts)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as gpurun:
        assert gpurun.stdout is not None and gpurun.stdout.readline() == b"joined\n"
        yield gpurun
        gpurun.terminate()


def healthy_cost(folder: Path, hosts: int) -> tuple[float, float]:
    with simulated(folder, hosts, "10m") as gpurun:
        time.sleep(10)
        before = cpu_seconds_so_far(gpurun.pid)
        time.sleep(30)
        return (cpu_seconds_so_far(gpurun.pid) - before) / 30, megabytes_in_use(gpurun.pid)


def measure_scale(folder: Path) -> None:
    with simulated(folder, 1000, "20s") as gpurun:
        time.sleep(10)
        started = time.monotonic()
        assert gpurun.stdin is not None
        os.write(gpurun.stdin.fileno(), b"\n")
        gpurun.wait()
        late = time.monotonic() - started - 20
    cause = json.loads((folder / "report.json").read_text())["cause"]
    row(
        "1,000 hosts: gpurun's exit after a hang's deadline",
        f"{late:.1f} s, naming rank {cause['rank']} on {cause['host']}",
    )
    for hosts in (100, 1000):
        share, megabytes = healthy_cost(folder, hosts)
        row(f"{hosts:,} healthy hosts", f"{share:.1%} of a core, {megabytes:.0f} MB")


def try_fault(on_login: list[str], folder: Path, launcher: str, fault: str, run: int) -> float | None:
    """The seconds from the fault to gpurun's exit; None for a wrong verdict."""
    rank = run % 4
    flags = ["--report", "report.json", "--hang-timeout", f"{DEADLINE}s"]
    job = [*LAUNCHERS[launcher].split(), "python", "job.py", fault, str(rank), str(29500 + run)]
    subprocess.run(
        [*on_login, "salloc", "-N2", "-n4", GPURUN, *flags, "--", *job],
        cwd=folder,
        capture_output=True,
        check=False,
    )
    taken = (folder / "report.json").stat().st_mtime - (folder / "fault").stat().st_mtime
    cause = json.loads((folder / "report.json").read_text())["cause"]
    is_right = (cause["id"], cause["rank"], cause["host"]) == (
        FAULTS[fault],
        rank,
        (folder / "fault").read_text(),
    )
    return taken if is_right else None


def measure_faults(folder: Path) -> None:
    if os.geteuid() != 0:
        return row("Faults on other hosts", "only root can make hosts")
    (folder / "job.py").write_text(JOB)
    with cluster_of(2, folder) as cluster:
        on_login = cluster.on_login
        # The agent connects when PyTorch is imported. An empty one keeps the real import's spread out of this.
        (folder / "empty").mkdir()
        (folder / "empty/torch.py").touch()
        start = ["srun", "-N2", f"--chdir={folder}/empty", "python", "-c", "import torch"]
        bare, wrapped = in_turns([on_login + start, [*on_login, GPURUN, "--", *start]], 20, cpu=False)
        row("Added to a job on two other hosts", f"{wrapped - bare:.2f} s")
        for launcher in LAUNCHERS:
            for fault in FAULTS:
                times = [try_fault(on_login, folder, launcher, fault, run) for run in range(RUNS)]
                right = [seconds for seconds in times if seconds is not None]
                row(
                    f"{fault} under {launcher}",
                    f"{len(right)} of {RUNS}, in at most {max(right, default=0):.1f} s",
                )
    return None
