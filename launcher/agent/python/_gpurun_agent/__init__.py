"""gpurun's agent. It uses the standard library only, and never imports torch.

This part runs in every interpreter, so it only waits for PyTorch's modules to be imported.
"""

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
INHERITED_DEVICE_LIST = os.environ.get("CUDA_VISIBLE_DEVICES")

# A module of PyTorch, and the module of ours whose `attach` takes it once it has run.
_HOOKS = {
    "torch.autograd": "training",
    "torch.cuda": "devices",
    "torch.distributed.distributed_c10d": "process_groups",
    "torch.distributed.launcher.api": "launcher",
    "torch.multiprocessing.spawn": "spawned",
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
        if name == "torch":
            _call("lifecycle", "on_torch_import")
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


def install() -> None:
    if "GPURUN_AGENT_SOCKET" not in os.environ:
        return
    sys.meta_path.insert(0, _ImportWatcher())
    atexit.register(_at_exit)
    if "GPURUN_CORRECTIONS" in os.environ:
        _call("corrections", "apply_at_start")
