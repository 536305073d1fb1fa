"""Notes whether this process ever chose its GPU, for the diagnosis of a kernel fault."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any

from . import channel, lifecycle

_chosen: list[object] = []


def _note_first_call(native: ModuleType, name: str) -> None:
    choose = getattr(native, name, None)
    if choose is None:
        return

    @functools.wraps(choose)
    def note_and_choose(*arguments: Any) -> Any:
        setattr(native, name, choose)
        _chosen.extend(arguments[:1])
        return choose(*arguments)

    setattr(native, name, note_and_choose)


@channel.harmless
def _describe() -> dict[str, object]:
    return {
        "set_device": _chosen[0] if _chosen else "never",
        "pycuda": "autoinit" if "pycuda.autoinit" in sys.modules else None,
    }


def attach(_cuda: ModuleType) -> None:
    for name in ("_cuda_setDevice", "_accelerator_setDeviceIndex"):
        _note_first_call(sys.modules["torch._C"], name)
    lifecycle.exception_details.append(_describe)
