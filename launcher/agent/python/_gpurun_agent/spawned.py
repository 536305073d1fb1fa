"""Follows the children of `mp.spawn`, which prints the exception of the first to exit and no other."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any, Callable

from . import channel, identity, lifecycle


def attach(spawn: ModuleType) -> None:
    run_child = spawn._wrap

    @functools.wraps(run_child)
    def run_and_report(function: Callable[..., Any], index: int, *rest: Any) -> Any:
        identity.spawn_index = index
        channel.send("spawned", index=index)
        try:
            return run_child(function, index, *rest)
        except SystemExit as leaving:
            lifecycle.report_exception(leaving.__context__ if leaving.code else None)
            raise

    vars(spawn)["_wrap"] = run_and_report
