"""gpurun's agent. It uses the standard library only, and never imports torch.

This part runs in every interpreter. It notes what the process changes, and waits for a framework to be imported.
"""

import _signal
import _thread
import atexit
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

STARTED = time.monotonic()
FIRST_PID = os.getpid()
MAIN_THREAD = _thread.get_ident()
INHERITED_DEVICE_LIST = os.environ.get("CUDA_VISIBLE_DEVICES")
# A script starts its background jobs like this.
IN_BACKGROUND = _signal.getsignal(_signal.SIGQUIT) == _signal.SIG_IGN
UNDER_NOHUP = _signal.getsignal(_signal.SIGHUP) == _signal.SIG_IGN
# Rank, world size, local rank and local size, as Open MPI, MPICH and Slurm name them.
LAUNCHER_VARIABLES = (
    (
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "OMPI_COMM_WORLD_LOCAL_SIZE",
    ),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_NTASKS_PER_NODE"),
)

# A process that imports one of these computes, and is worth a thread that watches it.
_FRAMEWORKS = ("torch", "jax", "tensorflow", "numpy", "mpi4py")
# A module, and the module of ours whose `attach` takes it once it has run.
_HOOKS = {
    "accelerate.utils.environment": "deepspeed_env",
    "deepspeed.launcher.multinode_runner": "deepspeed_exports",
    "deepspeed.runtime.engine": "checkpoints",
    "lightning.fabric.utilities.cloud_io": "checkpoints",
    "lightning_fabric.utilities.cloud_io": "checkpoints",
    "safetensors": "checkpoints",
    "subprocess": "environment",
    "torch.autograd": "training",
    "torch.cuda": "devices",
    "torch.distributed.checkpoint.state_dict_loader": "checkpoints",
    "torch.distributed.checkpoint.state_dict_saver": "checkpoints",
    "torch.distributed.distributed_c10d": "process_groups",
    "torch.distributed.launcher.api": "launcher",
    "torch.multiprocessing.spawn": "spawned",
    "torch.nn.modules.module": "forward",
    "torch.serialization": "checkpoints",
    "torch.utils.data._utils.signal_handling": "loader_workers",
    "transformers.trainer": "checkpoints",
}


def _call(module: str, function: str, *arguments: object) -> None:
    try:
        getattr(__import__(f"{__name__}.{module}", fromlist=[function]), function)(*arguments)
    except Exception:
        pass


class _ImportWatcher:
    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name in _FRAMEWORKS:
            _call("lifecycle", "on_framework_import", name)
        if name not in _HOOKS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                _attach_after_running(spec)
                return spec
        return None


def _attach_after_running(spec: "ModuleSpec") -> None:
    loader = spec.loader
    # Only a loader that serves this one module can be changed without touching others.
    if loader is None or getattr(loader, "name", None) != spec.name:
        return

    def run_then_attach(module: "ModuleType") -> None:
        del vars(loader)["exec_module"]
        loader.exec_module(module)
        _call(_HOOKS[spec.name], "attach", module)

    vars(loader)["exec_module"] = run_then_attach


def _at_exit() -> None:
    if hasattr(sys, "last_value") or f"{__name__}.channel" in sys.modules:
        _call("lifecycle", "on_exit")
    if f"{__name__}.restart" in sys.modules:
        _call("restart", "on_exit")


def install() -> None:
    if "GPURUN_AGENT_SOCKET" not in os.environ:
        return
    # A rank of torchrun can't start again by itself: the store would still hold the addresses of its first start.
    is_scripts_own = os.environ.get("GPURUN_LAUNCHER") in ("script", str(os.getpid()))
    if is_scripts_own and "TORCHELASTIC_RUN_ID" not in os.environ:
        _call("restart", "install")
    _call("environment", "install")
    if "subprocess" in sys.modules:
        _call("environment", "attach", sys.modules["subprocess"])
    sys.meta_path.insert(0, _ImportWatcher())
    atexit.register(_at_exit)
    if "GPURUN_CORRECTIONS" in os.environ:
        _call("corrections", "apply_at_start")
    _call("changes", "install")
    if "GPURUN_WATCH" in os.environ:
        _call("lifecycle", "watch_if_command")
