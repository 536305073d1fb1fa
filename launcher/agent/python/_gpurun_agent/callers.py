"""On whose behalf the present call is made: the user's own code, or a library."""

from __future__ import annotations

import os
import sys

_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + "/", "<frozen")
TRACKERS = frozenset("aim clearml comet_ml dvclive mlflow neptune sacred swanlab trackio wandb".split())
# These only carry out what another has asked for.
_CARRIERS = frozenset(
    "aiohttp anyio click filelock fsspec httpcore httpx psutil requests socks tenacity tqdm typer urllib3".split()
)
# Parts of Python itself that probe the machine, or tend their own files.
_OWN_BUSINESS = ("platform", "uuid", "ctypes.util", "multiprocessing.", "importlib.metadata")
_JOB_RUNNERS = (
    "multiprocessing.pool",
    "multiprocessing.process",
    "multiprocessing.spawn",
    "multiprocessing.popen",
)


class Caller:
    def __init__(self) -> None:
        # Its top package; "python" for the standard library on its own business; None for the user.
        self.library: str | None = None
        # A library is being imported, and does this to find its feet.
        self.is_import = False
        self.functions: list[str] = []
        is_known = False
        frame = sys._getframe().f_back
        while frame is not None:
            path, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
            package = module.partition(".")[0]
            is_installed, is_main = "-packages/" in path, module in ("__main__", "__mp_main__")
            if is_installed and is_main:
                package = path.rpartition("-packages/")[2].partition("/")[0]
            self.functions.append(frame.f_code.co_name)
            if is_installed:
                if not is_known and package not in _CARRIERS:
                    self.library, is_known = package, True
                self.is_import = self.is_import or (frame.f_code.co_name == "<module>" and not is_main)
            elif path.startswith(_STANDARD_LIBRARY) and "-packages/" not in path:
                if not is_known and module.startswith(_OWN_BUSINESS) and not module.startswith(_JOB_RUNNERS):
                    self.library, is_known = "python", True
            elif package != __package__:
                # These are libraries even where they run from a checkout.
                if package != "torch" and package not in TRACKERS:
                    break
                if not is_known:
                    self.library, is_known = package, True
                self.is_import = self.is_import or frame.f_code.co_name == "<module>"
            frame = frame.f_back
