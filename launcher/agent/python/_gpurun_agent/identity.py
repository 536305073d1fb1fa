"""Which rank this process is, as far as its launcher says."""

from __future__ import annotations

import os

from . import IN_BACKGROUND, INHERITED_DEVICE_LIST, LAUNCHER_VARIABLES, STARTED, UNDER_NOHUP, channel

_TORCH_VARIABLES = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")

# The index that mp.spawn gave this process.
spawn_index: int | None = None


def variables_from_mpi() -> dict[str, str]:
    """What torchrun would have set, taken from mpirun or srun; empty under neither."""
    for names in LAUNCHER_VARIABLES:
        if names[0] in os.environ and names[1] in os.environ:
            found = {
                ours: os.environ[theirs]
                for ours, theirs in zip(_TORCH_VARIABLES, names)
                if theirs in os.environ
            }
            if os.environ.get("SLURM_STEP_NUM_NODES") == "1":
                found.setdefault("LOCAL_WORLD_SIZE", found["WORLD_SIZE"])
            return found
    return {}


def first_slurm_node() -> str:
    """Where rank 0 runs: `gpu[07-09],cpu1` gives `gpu07`."""
    import re
    import socket

    nodes = os.environ.get("SLURM_STEP_NODELIST") or os.environ.get("SLURM_JOB_NODELIST", "")
    name = re.sub(r"\[(\d+)[^\]]*\]", r"\1", nodes).split(",")[0]
    try:
        socket.getaddrinfo(name, None)
    except OSError:
        # Slurm's names need not resolve; a batch script, and so its srun, runs on the first node.
        return os.environ.get("SLURM_LAUNCH_NODE_IPADDR", name)
    return name


def launcher_index() -> int | None:
    """This process's number among those that its launcher started."""
    index = (
        os.environ.get("RANK") if "TORCHELASTIC_RUN_ID" in os.environ else variables_from_mpi().get("RANK")
    )
    if spawn_index is not None:
        return spawn_index
    return int(index) if index and index.isdigit() else None


def _redirections() -> dict[str, object]:
    """The files that this process's output goes to, which gpurun would never see."""
    found: dict[str, object] = {}
    for name, number in (("stdout", 1), ("stderr", 2)):
        link = f"/proc/self/fd/{number}"
        if os.path.isfile(link):
            found[name] = os.readlink(link)
            found[f"{name}_size"] = _size_at_start(link)
    return found


def _size_at_start(link: str) -> int:
    """Zero for a file that this process began, since all in it is then its own."""
    with open(link.replace("/fd/", "/fdinfo/"), encoding="ascii") as info:
        flags = next(int(line.split()[1], 8) for line in info if line.startswith("flags:"))
    return os.path.getsize(link) if flags & os.O_APPEND else 0


def _open_file_limits() -> dict[str, object]:
    """Told at the start, since a process that has run out of descriptors can load no code to tell them."""
    with open("/proc/self/limits", encoding="ascii") as limits:
        soft, hard = next(line.split()[3:5] for line in limits if line.startswith("Max open files"))
    return {"open_files": soft, "max_open_files": hard}


def _has_gpus_of_its_own() -> bool:
    """Whether Slurm shows this task other GPUs than the rest of its node's tasks."""
    binding = ",".join(
        os.environ.get(name, "") for name in ("SLURM_GPU_BIND", "SLURM_TRES_BIND", "SLURMD_TRES_BIND")
    )
    if "SLURM_STEP_NUM_TASKS" not in os.environ or "none" in binding:
        return False
    per_task = "SLURM_GPUS_PER_TASK" in os.environ or "gpu" in os.environ.get("SLURM_TRES_PER_TASK", "")
    return per_task or any(kind in binding for kind in ("single", "per_task", "map_gpu", "mask_gpu"))


def describe(framework: str | None) -> dict[str, object]:
    mpi = variables_from_mpi()
    return {
        "host": os.uname().nodename,
        "node": os.environ.get("SLURMD_NODENAME"),
        "step_hosts": os.environ.get("SLURM_STEP_NODELIST"),
        "restarts": os.environ.get("TORCHELASTIC_RESTART_COUNT"),
        "parent": os.getppid(),
        "launcher": os.environ.get("GPURUN_LAUNCHER"),
        "background": 1 if IN_BACKGROUND else None,
        "nohup": 1 if UNDER_NOHUP else None,
        "started": f"{STARTED:.3f}",
        "rank": os.environ.get("RANK", mpi.get("RANK")),
        "devices": INHERITED_DEVICE_LIST,
        "task_gpus": 1 if _has_gpus_of_its_own() else None,
        "torch": 1 if framework == "torch" else None,
        "framework": framework,
        "mpi_world": mpi.get("WORLD_SIZE"),
        "mpi_local_world": mpi.get("LOCAL_WORLD_SIZE"),
        **(channel.harmless(_open_file_limits)() or {}),
        **(channel.harmless(_redirections)() or {}),
    }
