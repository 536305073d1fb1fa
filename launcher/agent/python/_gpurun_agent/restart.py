"""For a Python process that a script starts: when it fails, gpurun may have it start again in its own place.

The script goes on waiting for the same pid, and none of its other lines runs twice. hold.cpp is the other side.
"""

from __future__ import annotations

import _signal
import _thread
import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_LONGEST_RECORD = 1_000_000
_exit = sys.exit
_holding = _thread.RLock()
_status = 0


class _Start:
    """What the process was started with, and would pass on otherwise."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.thread = _thread.get_ident()
        self.folder = os.getcwd()
        self.env = {**os.environb, b"GPURUN_LAUNCHER": b"script"}
        with open("/proc/self/cmdline", "rb") as file:
            self.command = file.read()
        self.mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, ())
        stops = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM)
        self.ignored = [number for number in stops if _signal.getsignal(number) == _signal.SIG_IGN]
        self.descriptors = _open_descriptors()
        self.offsets: dict[int, int] = {}
        self.inputs: dict[int, int] = {}
        for descriptor in self.descriptors - {1, 2}:
            link = f"/proc/self/fd/{descriptor}"
            status, access = os.fstat(descriptor), os.lstat(link).st_mode
            if stat.S_ISREG(status.st_mode) and not access & stat.S_IWUSR:
                try:  # noqa: SIM105
                    self.offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
                except OSError:
                    pass  # A namespace, for one, passes for a file but has no position.
            elif stat.S_IFMT(status.st_mode) in (stat.S_IFIFO, stat.S_IFSOCK) and access & stat.S_IRUSR:
                self.inputs[descriptor] = status.st_ino


def _open_descriptors() -> set[int]:
    return {int(name) for name in os.listdir("/proc/self/fd") if os.path.lexists(f"/proc/self/fd/{name}")}


_start = _Start()


def _start_again(command: list[bytes], variables: list[bytes]) -> None:
    import contextlib
    import posix

    from . import changes

    changes.stop()
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    for descriptor in _open_descriptors() - _start.descriptors:
        with contextlib.suppress(OSError):
            os.set_inheritable(descriptor, False)
    for descriptor, offset in _start.offsets.items():
        os.lseek(descriptor, offset, os.SEEK_SET)
    for number in _start.ignored:
        with contextlib.suppress(ValueError):  # Only the main thread may.
            _signal.signal(number, _signal.SIG_IGN)
    os.chdir(_start.folder)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, _start.mask)
    posix.execve(sys.executable, command, dict(variable.split(b"=", 1) for variable in variables))


def _ask(status: int) -> bytes:
    import _socket

    fields = {
        "kind": "hold",
        "status": status,
        "parent": os.getppid(),
        "command": _start.command.hex(),
        "env": b"".join(b"%s=%s\0" % variable for variable in _start.env.items()).hex(),
        "inputs": " ".join(f"{descriptor}:{inode}" for descriptor, inode in _start.inputs.items()),
    }
    record = "{" + ",".join(f'"{key}":"{value}"' for key, value in fields.items()) + "}\n"
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(None)
        if len(record) > _LONGEST_RECORD or connection.connect_ex(
            os.fsdecode(_start.env[b"GPURUN_AGENT_SOCKET"])
        ):
            return b""
        connection.sendall(record.encode(), _socket.MSG_NOSIGNAL)
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))
    finally:
        connection.close()


def hold(status: int) -> None:
    """Waits for gpurun's word. Returns if the process is not to start again, or gpurun has gone."""
    import contextlib

    if os.getpid() != _start.pid:
        return
    with _holding, contextlib.suppress(KeyboardInterrupt):
        for stream in (sys.stdout, sys.stderr) if _thread.get_ident() == _start.thread else ():
            with contextlib.suppress(Exception):
                stream.flush()
        answer = _ask(status)
        if answer.endswith(b"\n"):
            _start_again(*(bytes.fromhex(part).split(b"\0")[:-1] for part in answer.decode().split()))


def _wait_while_holding(name: str | None) -> None:
    """torchrun would replace the ranks that gpurun is ending."""
    if name is None and os.getpid() == _start.pid:
        with _holding:
            pass


class _Leaving:
    """Rides on a SystemExit. Only one that nothing has caught is dropped while no Python code is running."""

    current_frame = staticmethod(sys._getframe)  # It may outlive this module's names.

    def __init__(self, code: object) -> None:
        self.status = code & 0xFF if isinstance(code, int) else int(code is not None)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return int, (0,)  # Whoever unpickles the exception may lack the agent.

    def __del__(self) -> None:
        global _status
        if self.status and self.current_frame().f_back is None:
            _status = self.status


def _exit_and_note(status: object = None, /) -> NoReturn:
    try:
        _exit(status)  # type: ignore[arg-type]
    except SystemExit as leaving:
        # One that is raised while another is handled takes its place.
        if earlier := getattr(leaving.__context__, "_gpurun", None):
            earlier.status = 0
        if _thread.get_ident() == _start.thread:
            vars(leaving)["_gpurun"] = _Leaving(leaving.code)
        raise


def _exit_status() -> int:
    """0 unless the process is shown to be failing. Python tells its exit handlers nothing."""
    if _status:
        return _status
    trace = getattr(sys, "last_traceback", None)
    is_uncaught = trace is not None and trace.tb_frame.f_back is None and not sys.flags.interactive
    return int(is_uncaught and isinstance(sys.last_value, Exception))


def on_exit() -> None:
    from . import changes

    status = _exit_status()
    if status and ("torch" in sys.modules or changes.has_started_python):
        hold(status)


def install() -> None:
    from . import environment

    os.environ["GPURUN_LAUNCHER"] = str(_start.pid)
    environment.observers.append(_wait_while_holding)
    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(_exit_and_note, name, getattr(_exit, name))
    vars(sys)["exit"] = _exit_and_note
