"""On another host than gpurun's: finds the watcher that stands in for it, or starts one."""

from __future__ import annotations

import _signal
import _socket
import os
import sys
import time

_TRIES = 5
# A profiler that is meant for the ranks must not load into the watcher.
_NOT_PASSED_ON = ("LD_PRELOAD", "LD_AUDIT")


def _start(name: str, program: str) -> None:
    """Of the ranks that try at once, the one that gets the name starts it."""
    listener = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        listener.bind(name)
        listener.listen(_socket.SOMAXCONN)
        listener.setblocking(False)
        pid = os.posix_spawn(
            program,
            [program, "--internal-watcher"],
            {key: value for key, value in os.environ.items() if key not in _NOT_PASSED_ON},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, listener.fileno(), 0),
                (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_RDWR, 0),
                (os.POSIX_SPAWN_DUP2, 1, 2),
            ],
            setsigmask=_signal.valid_signals(),
        )
        os.waitpid(pid, 0)
    except OSError:
        time.sleep(0.01)  # The winner may not be listening yet.
    finally:
        listener.close()


def is_ours(connection: _socket.socket) -> bool:
    """Anyone can take a name."""
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[4:8], sys.byteorder) == os.geteuid()


def connect(connection: _socket.socket) -> bool:
    token, slurm_job, _host, _ports, program, key_file = os.environ["GPURUN_HEAD"].split(":", 5)
    # A job that this one has submitted inherits the variable.
    if os.environ.get("ENVIRONMENT") == "BATCH" and os.environ.get("SLURM_JOB_ID", "") != slurm_job:
        return False
    if not os.access(program, os.X_OK) or not os.access(key_file, os.R_OK):
        return False
    # Slurm ends a watcher with its step, and a pid means something only in its own namespace.
    name = f"\0gpurun-watcher-{token}-{os.environ.get('SLURM_STEP_ID')}-{os.stat('/proc/self/ns/pid').st_ino}"
    for _ in range(_TRIES):
        if connection.connect_ex(name) == 0:
            return is_ours(connection)
        _start(name, program)
    return False
