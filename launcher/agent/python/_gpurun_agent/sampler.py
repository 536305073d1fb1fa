"""A thread that sleeps until gpurun asks where this process stands, and answers."""

from __future__ import annotations

import _thread
import faulthandler
import os
import select
import signal
import threading
from types import ModuleType

from . import channel, lifecycle
from .progress import Progress

# Sent to this thread alone, it dumps all stacks even while another thread keeps the GIL.
_DUMP_SIGNAL = signal.SIGRTMAX - 3
_PATIENCE_SECONDS = 2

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


@channel.harmless
def _serve(descriptor: int, c10d: ModuleType | None, watched_thread: int, dump_signal: int | None) -> None:
    progress = Progress(c10d, watched_thread)
    if dump_signal is not None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [dump_signal])
    channel.send("watching", thread=threading.get_native_id(), dump_signal=dump_signal)
    requests = select.poll()
    requests.register(descriptor, select.POLLIN)
    while requests.poll() and channel.descriptor() == descriptor and (request := os.read(descriptor, 4096)):
        with _sampling:
            sample = None if _paused else channel.harmless(progress.sample)(b"stacks" in request)
        channel.send("sample", **(sample or {}))


def start(c10d: ModuleType | None) -> None:
    """Watches the calling thread, and the process groups of `c10d` if there is one."""
    global _running_in, _sampling
    descriptor = channel.descriptor()
    if _running_in == os.getpid() or descriptor is None:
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
        _thread.start_new_thread(_serve, (descriptor, c10d, threading.get_ident(), dump_signal))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
