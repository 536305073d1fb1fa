"""The start and the end of a process: its introduction, its exceptions, its crash."""

from __future__ import annotations

import os
import sys

from . import INHERITED_DEVICE_LIST, channel, identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Callable

_MAX_TRACEBACK_CHARACTERS = 60_000
_framework: str | None = None
_reported_fatal = False
_watches_for_failure = False
before_exit: list[Callable[[], None]] = []
before_last_words: list[Callable[[], None]] = []
# Each returns more fields for the record of an exception.
exception_details: list[Callable[[], dict[str, object]]] = []

channel.introduce = lambda: identity.describe(_framework)


def on_framework_import(name: str) -> None:
    global _framework
    from . import sampler

    is_news = name in ("torch", "jax", "tensorflow") and _framework not in ("torch", name)
    if is_news:
        _framework = name
        channel.introduce_again()
    if name == "torch":
        channel.descriptor()
    sampler.start_unless_worker()


def watch_if_command() -> None:
    """The user has asked for a deadline, so the command itself is watched whatever it imports."""
    with open(f"/proc/{os.getppid()}/comm", "rb") as name:
        if name.read() == b"job-keeper\n":
            on_framework_import("")


def _last_words() -> None:
    for tell in before_last_words:
        tell()


@channel.harmless
def report_exception(error: BaseException | None, pending: bool = False) -> None:
    """`pending` is for an exception that is still on its way, and may yet be handled."""
    global _reported_fatal
    if not isinstance(error, Exception) or _reported_fatal:
        return
    _reported_fatal = not pending
    _last_words()
    import traceback

    from . import gpu_state, settings

    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    details = {key: value for describe in exception_details for key, value in (describe() or {}).items()}
    details.update(channel.harmless(gpu_state.describe)(INHERITED_DEVICE_LIST) or {})
    if "libraries" in details:
        gpu_state.report_use()
    details.update(channel.harmless(settings.describe)(error) or {})
    channel.send(
        "exception", text=text[-_MAX_TRACEBACK_CHARACTERS:], pending=1 if pending else None, **details
    )
    if not pending:
        gpu_state.report_inventory(error)


def _is_caught(signal_number: int) -> bool:
    with open("/proc/self/status", encoding="ascii", errors="replace") as status:
        caught = next(int(line.split()[1], 16) for line in status if line.startswith("SigCgt:"))
    return bool(caught >> (signal_number - 1) & 1)


@channel.harmless
def watch_for_failure() -> None:
    """From here on, this rank's exception or crash reaches gpurun even if it is never printed."""
    global _watches_for_failure
    if _watches_for_failure:
        return
    _watches_for_failure = True
    previous_hook = sys.excepthook

    def report_then_print(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        report_exception(error)
        previous_hook(kind, error, trace)

    sys.excepthook = report_then_print

    import faulthandler
    import signal

    descriptor = channel.descriptor()
    # A JVM or UCX handles these itself, and a JVM does so in normal running.
    crashes = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT)
    if descriptor is not None and not faulthandler.is_enabled() and not any(map(_is_caught, crashes)):
        faulthandler.enable(descriptor, all_threads=False)
        os.register_at_fork(after_in_child=faulthandler.disable)


def on_exit() -> None:
    for stop in before_exit:
        stop()
    report_exception(getattr(sys, "last_value", None))
    if not _reported_fatal:
        _last_words()
        channel.send("exit")
    channel.keep_open_to_the_end()
