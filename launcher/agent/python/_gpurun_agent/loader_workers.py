"""Lets a rank that waits for its DataLoader ask the worker where it is. No signal interrupts the worker."""

from __future__ import annotations

import _thread
import os
import signal
import socket
from types import FrameType, ModuleType

from . import channel, stacks, watcher

_PATIENCE_SECONDS = 0.1
_LONGEST_STACK = 1 << 15


def _name_of(pid: int) -> str:
    return f"\0gpurun-worker-{os.stat('/proc/self/ns/pid').st_ino}-{pid}"


@channel.harmless
def _serve(listener: socket.socket, thread: int) -> None:
    while True:
        with listener.accept()[0] as asker:
            if watcher.is_ours(asker):
                stack = stacks.spell(stacks.frames_of(thread)).encode(errors="replace")
                channel.harmless(asker.send)(stack[:_LONGEST_STACK], socket.MSG_NOSIGNAL)


@channel.harmless
def _listen() -> None:
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    listener.settimeout(None)
    listener.bind(_name_of(os.getpid()))
    listener.listen(1)
    # The thread inherits the mask, so the job's signals never land in it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        _thread.start_new_thread(_serve, (listener, _thread.get_ident()))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def attach(signal_handling: ModuleType) -> None:
    """Each worker begins with this call."""
    set_handlers = signal_handling._set_worker_signal_handlers

    def set_handlers_and_listen() -> None:
        set_handlers()
        _listen()

    vars(signal_handling)["_set_worker_signal_handlers"] = set_handlers_and_listen


@channel.harmless
def awaited_worker(frames: list[FrameType]) -> str | None:
    """The stack of the worker that owes the next batch, if `frames` wait for one."""
    for frame in frames[:10]:
        if frame.f_code.co_name == "_try_get_data" and frame.f_code.co_filename.endswith("/dataloader.py"):
            loader = frame.f_locals["self"]
            worker = loader._workers[loader._task_info[loader._rcvd_idx][0]]
            with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM) as connection:
                connection.settimeout(_PATIENCE_SECONDS)
                connection.connect(_name_of(worker.pid))
                return (
                    connection.recv(_LONGEST_STACK).decode(errors="replace")
                    if watcher.is_ours(connection)
                    else None
                )
    return None
