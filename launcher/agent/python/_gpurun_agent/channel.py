"""The connection to gpurun. Sending never blocks and never raises."""

from __future__ import annotations

import _socket
import _thread
import functools
import os
from _json import encode_basestring_ascii as _quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_MAX_BACKLOG_BYTES = 1 << 20
_PATH = os.environ.get("GPURUN_AGENT_SOCKET", "")


def harmless(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function of the agent return None where it would raise."""

    @functools.wraps(function)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except Exception:
            return None

    return guarded


@harmless
def _connect_to_watcher(connection: _socket.socket) -> bool:
    from . import watcher

    return watcher.connect(connection)


def _reach(connection: _socket.socket) -> bool:
    head = os.environ.get("GPURUN_HEAD")
    # On gpurun's own host a watcher is needed only where the socket is hidden.
    is_elsewhere = head is not None and head.split(":")[2:3] != [os.uname().nodename]
    if is_elsewhere:
        return _connect_to_watcher(connection) or connection.connect_ex(_PATH) == 0
    return connection.connect_ex(_PATH) == 0 or bool(head and _connect_to_watcher(connection))


class _Connection:
    def __init__(self) -> None:
        self.socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self.socket.setblocking(False)
        self.inode = os.fstat(self.socket.fileno()).st_ino
        self.lock = _thread.RLock()
        self.backlog = b""
        self.is_open = _reach(self.socket)
        if not self.is_open:
            self.socket.close()

    def is_usable(self) -> bool:
        # A program that closes all descriptors may have opened something else under our number.
        if self.is_open and not _has_inode(self.socket.fileno(), self.inode):
            self.is_open = False
            self.socket.detach()
        return self.is_open

    def send(self, line: bytes) -> None:
        with self.lock:
            if self.is_usable() and len(self.backlog) < _MAX_BACKLOG_BYTES:
                self.backlog += line
                self.backlog = self.backlog[self.socket.send(self.backlog, _socket.MSG_NOSIGNAL) :]


def _has_inode(descriptor: int, inode: int) -> bool:
    try:
        return os.fstat(descriptor).st_ino == inode
    except OSError:
        return False


_connection: _Connection | None = None
# Returns the fields of the record that opens each connection.
introduce: Callable[[], dict[str, object]] = dict


def _connect() -> _Connection:
    global _connection
    if _connection is None:
        _connection = _Connection()
        send("hello", **introduce())
    return _connection


@harmless
def send(kind: str, /, **fields: object) -> None:
    pairs = (
        f"{_quote(key)}:{_quote(str(value))}"
        for key, value in {"kind": kind, **fields}.items()
        if value is not None
    )
    _connect().send(("{" + ",".join(pairs) + "}\n").encode())


def introduce_again() -> None:
    if _connection is not None:
        send("hello", **introduce())


def descriptor() -> int | None:
    """Connects if need be. None if gpurun can't be reached."""
    connection = _connect()
    return connection.socket.fileno() if connection.is_usable() else None


@harmless
def close() -> None:
    global _connection
    connection, _connection = _connection, None
    if connection is not None and connection.is_usable():
        connection.socket.close()


@harmless
def keep_open_to_the_end() -> None:
    """A crash during shutdown is still written to it, and `python -X dev` has no socket to warn of."""
    if _connection is not None and _connection.is_usable():
        _connection.is_open = False
        _connection.socket.detach()


os.register_at_fork(after_in_child=close)
