"""Sees whether the loss has become NaN for good. It never waits for a GPU."""

from __future__ import annotations

import math
import sys
from typing import Any

from . import channel

# Mixed precision overflows now and then, and skips that step.
_PASSES_IN_A_ROW = 10
_STEPS_IN_A_ROW = 3
_PASSES_WITHOUT_STEPS = 200

# A copy that is on its way from the GPU, and the event after it.
_pending: tuple[Any, Any] | None = None
_bad_passes = 0
_first_bad_step = 0
_told: str | None = None


def _value_of(loss: Any) -> float | None:
    """For a GPU, that of an earlier pass, if it has arrived."""
    global _pending
    if loss.device.type == "cpu":
        return float(loss.detach().reshape(()).tolist())
    cuda = sys.modules["torch"].cuda
    if loss.device.type != "cuda" or loss.device.index != cuda.current_device():
        return None
    if cuda.is_current_stream_capturing() or (_pending is not None and not _pending[1].query()):
        return None
    arrived, _pending = _pending, (loss.detach().to("cpu", non_blocking=True), cuda.Event())
    _pending[1].record()
    return None if arrived is None else _value_of(arrived[0])


def _is_plain(loss: Any) -> bool:
    """A tracer, a transform or a mode would take our operations for the job's."""
    torch = sys.modules["torch"]
    modes = ("_len_torch_dispatch_stack", "_len_torch_function_stack", "_is_tracing")
    return (
        type(loss) is torch.Tensor
        and not any(getattr(torch._C, name, bool)() for name in modes)
        and loss.numel() == 1
    )


def look_at(outputs: Any, step: int) -> None:
    """`outputs` are what a backward pass starts from."""
    global _bad_passes, _first_bad_step, _told
    loss = outputs[0] if isinstance(outputs, (tuple, list)) else outputs
    value = _value_of(loss) if _is_plain(loss) else None
    if value is None:
        return
    if not math.isnan(value):
        _bad_passes = 0
    else:
        _first_bad_step = _first_bad_step if _bad_passes else step
        _bad_passes += 1
    has_persisted = _bad_passes >= _PASSES_IN_A_ROW and (
        step >= _first_bad_step + _STEPS_IN_A_ROW or _bad_passes >= _PASSES_WITHOUT_STEPS
    )
    state = "nan" if has_persisted else _told if _bad_passes else "number"
    if state != _told:
        _told = state
        channel.send("loss", state=state, since=_first_bad_step + 1 if has_persisted else None)
