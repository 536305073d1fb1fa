"""A thread that sleeps until gpurun asks where this process stands, and answers."""

from __future__ import annotations

import _thread
import faulthandler
import os
import select
import signal
import sys
import threading
from types import ModuleType

from . import channel, lifecycle
from .progress import Progress

# Sent to this thread alone, it dumps all stacks even while another thread keeps the GIL.
_DUMP_SIGNAL = signal.SIGRTMAX - 3
_PATIENCE_SECONDS = 2

_progress: Progress | None = None
_sampling = threading.Lock()
_paused = False
_running_in: int | None = None


def pause() -> None:
    """Returns once this thread holds no process group, and is not inside PyTorch."""
    global _paused
    _paused = True
    if _running_in == os.getpid() and _sampling.acquire(timeout=_PATIENCE_SECONDS):
        _sampling.release()


def resume() -> None:
    global _paused
    _paused = False


def follow_connection() -> None:
    """From now on, samples also tell when this rank's backend connects."""
    if _progress is not None:
        _progress.is_unconnected = True


def _answer(requests: list[str]) -> None:
    restart = sys.modules.get(f"{__package__}.restart")
    if "hold" in requests and restart is not None:
        channel.harmless(restart.hold)(0)
    asked = set(requests) - {"hold"}
    progress = _progress
    if progress is None:
        return
    if progress.has_called:
        asked.discard("joined")  # Only a launcher knows how many nodes have.
    if not asked:
        return
    with_stack = "stacks" in asked or "joined" in asked
    with _sampling:
        sample = None if _paused else channel.harmless(progress.sample)(with_stack)
    channel.send("sample", **(sample or {}))


@channel.harmless
def _serve(descriptor: int, dump_signal: int | None) -> None:
    if dump_signal is not None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [dump_signal])
    channel.send("watching", thread=threading.get_native_id(), dump_signal=dump_signal)
    incoming = select.poll()
    incoming.register(descriptor, select.POLLIN)
    rest = ""
    while incoming.poll() and channel.descriptor() == descriptor and (received := os.read(descriptor, 4096)):
        *requests, rest = (rest + received.decode(errors="replace")).split("\n")
        _answer(requests)


def start(c10d: ModuleType | None = None) -> None:
    """Watches the calling thread, and the process groups of `c10d`, which a later call may add."""
    global _progress, _running_in, _sampling
    descriptor = channel.descriptor()
    if descriptor is None:
        return
    is_running = _running_in == os.getpid()
    if not is_running or c10d is not None:
        _progress = Progress(c10d, threading.get_ident())
    if is_running:
        return
    _running_in = os.getpid()
    _sampling = threading.Lock()
    lifecycle.before_exit.append(pause)
    dump_signal = int(_DUMP_SIGNAL) if signal.getsignal(_DUMP_SIGNAL) == signal.SIG_DFL else None
    if dump_signal is not None:
        faulthandler.register(dump_signal, descriptor, all_threads=True)
    # The thread inherits the mask, so the job's signals never land in it. `threading` never lists it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        _thread.start_new_thread(_serve, (descriptor, dump_signal))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
