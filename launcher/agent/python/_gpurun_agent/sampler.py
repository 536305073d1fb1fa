"""A thread that answers gpurun's questions about this process and, while it trains, looks where its time goes."""

from __future__ import annotations

import _signal
import _thread
import faulthandler
import os
import select
import sys

from . import FIRST_PID, MAIN_THREAD, channel, lifecycle, stacks
from .progress import Progress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from .pace import Pace

# Sent to this thread alone, it dumps all stacks even while another thread keeps the GIL.
_DUMP_SIGNAL = _signal.SIGRTMAX - 3
_PATIENCE_SECONDS = 2

_progress: Progress | None = None
_sampling = _thread.allocate_lock()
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


def follow_groups(c10d: ModuleType) -> None:
    from .collectives import Collectives

    if _progress is not None:
        _progress.collectives = Collectives(c10d, _progress.thread)


def follow_connection() -> None:
    """From now on, samples also tell when this rank's backend connects."""
    if _progress is not None and _progress.collectives is not None:
        _progress.collectives.is_unconnected = True


def follow_steps(pace: Pace) -> None:
    if _progress is not None:
        _progress.pace = pace


def follow_launcher() -> None:
    if _progress is not None:
        _progress.is_launcher = True


def _answer(requests: list[str]) -> None:
    restart = sys.modules.get(f"{__package__}.restart")
    if "hold" in requests and restart is not None:
        channel.harmless(restart.hold)(0)
    asked = set(requests) - {"hold"}
    progress = _progress
    if progress is None:
        return
    if not progress.is_launcher:
        asked.discard("joined")  # Only a launcher knows how many nodes have.
    if not asked:
        return
    with _sampling:
        sample = None if _paused else channel.harmless(progress.sample)("stacks" in asked)
    channel.send("sample", **(sample or {}))


@channel.harmless
def _look() -> float | None:
    """Returns the milliseconds until the next look."""
    if _paused or _progress is None or _progress.pace is None:
        return None
    _progress.pace.look(stacks.frames_of(_progress.thread))
    return 1000 * _progress.pace.interval()


@channel.harmless
def _serve(descriptor: int, dump_signal: int | None) -> None:
    if dump_signal is not None:
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [dump_signal])
    channel.send("watching", thread=_thread.get_native_id(), dump_signal=dump_signal)
    incoming = select.poll()
    incoming.register(descriptor, select.POLLIN)
    rest = ""
    while True:
        if not incoming.poll(_look()):
            continue
        received = os.read(descriptor, 4096) if channel.descriptor() == descriptor else b""
        if not received:
            return
        *requests, rest = (rest + received.decode(errors="replace")).split("\n")
        _answer(requests)


@channel.harmless
def _hide_from_fork_warning() -> None:
    """Python 3.12 warns of a fork beside other threads, and must not do so for ours alone."""
    import warnings

    pattern = r"This process \(pid=\d+\) is multi-threaded"
    filters: list[tuple[object, ...]] = vars(warnings)["filters"]
    filters[:] = [one for one in filters if getattr(one[1], "pattern", None) != pattern]
    if _running_in == os.getpid() and len(os.listdir("/proc/self/task")) == 2:
        warnings.filterwarnings("ignore", pattern, DeprecationWarning)


def start() -> None:
    """Watches the calling thread."""
    global _progress, _running_in, _sampling
    descriptor = channel.descriptor()
    if descriptor is None:
        return
    is_running = _running_in == os.getpid()
    if not is_running or _progress is None or _progress.thread != _thread.get_ident():
        earlier, _progress = _progress if is_running else None, Progress(_thread.get_ident())
        _progress.collectives = earlier.collectives if earlier else None
    if is_running:
        return
    if _running_in is None and sys.version_info >= (3, 12):
        os.register_at_fork(before=_hide_from_fork_warning)
    _running_in = os.getpid()
    _sampling = _thread.allocate_lock()
    lifecycle.before_exit.append(pause)
    dump_signal = int(_DUMP_SIGNAL) if _signal.getsignal(_DUMP_SIGNAL) == _signal.SIG_DFL else None
    if dump_signal is not None:
        faulthandler.register(dump_signal, descriptor, all_threads=True)
    # The thread inherits the mask, so the job's signals never land in it. `threading` never lists it.
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
    try:
        _thread.start_new_thread(_serve, (descriptor, dump_signal))
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


def start_unless_worker() -> None:
    """A pool's or a loader's worker is watched only if it turns out to be a rank."""
    is_worker = "--multiprocessing-fork" in getattr(sys, "orig_argv", sys.argv) or os.getpid() != FIRST_PID
    if not is_worker and _running_in is None and _thread.get_ident() == MAIN_THREAD:
        start()
