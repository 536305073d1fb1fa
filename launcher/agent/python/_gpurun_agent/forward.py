"""Notes the first forward pass that finishes, then takes its hook out again."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any, Callable

from . import changes

_TRACERS = ("torch._dynamo", "torch.fx", "torch._export", "torch.export")


def attach(modules: ModuleType) -> None:
    base = modules.Module
    call: Callable[..., Any] = vars(base)["__call__"]

    def unhook() -> bool:
        is_hooked = vars(base)["__call__"] is lookup
        if is_hooked:
            base.__call__ = call
        return is_hooked

    @functools.wraps(call)
    def call_and_note(*arguments: Any, **keywords: Any) -> Any:
        # The layers inside are called as ever, and don't count: the whole pass may yet fail.
        was_hooked = unhook()
        try:
            result = call(*arguments, **keywords)
        except BaseException as error:
            if was_hooked and vars(base)["__call__"] is call:
                base.__call__ = lookup
            # Leave this frame out of the traceback that the job prints.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        changes.note_change("finished a model's forward pass")
        return result

    class CallLookup:
        """Only a real call gets the wrapper. Whoever inspects or traces a module finds PyTorch's own method."""

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            caller = sys._getframe().f_back
            code = caller.f_code if caller else call.__code__
            package = str(caller and caller.f_globals.get("__name__"))
            is_tracing = package.startswith(_TRACERS) and package != "torch._dynamo.eval_frame"
            if is_tracing and (instance is not None or code.co_name == "trace"):
                unhook()
                changes.note_tracing()
                return call.__get__(instance, owner)
            is_named = code.co_name != "__call__" and (
                "__call__" in code.co_names or "__call__" in code.co_consts
            )
            return (call if instance is None or is_named else call_and_note).__get__(instance, owner)

        def __call__(self, *arguments: Any, **keywords: Any) -> Any:
            return call_and_note(*arguments, **keywords)

    lookup = functools.update_wrapper(CallLookup(), call)
    base.__call__ = lookup
