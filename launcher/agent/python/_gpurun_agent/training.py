"""Reports the first backward pass or optimizer step, then takes its hooks out again."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any

from . import changes, channel, gpu_state, nccl_log


def attach(autograd: ModuleType) -> None:
    variable = autograd.Variable
    engine = variable._execution_engine
    label = autograd.profiler.record_function
    construct_label = label.__init__

    def on_training() -> None:
        variable._execution_engine = engine
        if label.__init__ is construct_and_check:
            label.__init__ = construct_label
        channel.send("training")
        changes.note_training()
        gpu_state.report_use()
        nccl_log.withdraw()

    class EngineLookup:
        """Every backward pass looks the engine up first, so no frame of ours is in the pass itself."""

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            if "run_backward" in sys._getframe(1).f_code.co_names:
                on_training()
            return engine

    # Every optimizer labels its step for the profiler, in every version of PyTorch.
    @functools.wraps(construct_label)
    def construct_and_check(self: Any, *arguments: Any, **keywords: Any) -> None:
        construct_label(self, *arguments, **keywords)
        if arguments and str(arguments[0]).startswith("Optimizer.step#"):
            on_training()

    variable._execution_engine = EngineLookup()
    label.__init__ = construct_and_check
