"""Notes what this process does that a second start would do again, from Python's audit events.

docs/retries.md has the rules, and change_log.cpp reads the notes. Each is written before the deed.
"""

from __future__ import annotations

import os
import stat
import sys
import time
from _functools import partial

from . import LAUNCHER_VARIABLES, STARTED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.environ.get("GPURUN_CHANGES", "")
_LAUNCHER = os.environ.get("GPURUN_LAUNCHER", "0")
_LOG = f"{FOLDER}/{_LAUNCHER}.{os.uname().nodename}.changes"
_TRAINING_LOG = f"{FOLDER}/{_LAUNCHER}.training.changes"
_LONGEST_WATCH_SECONDS = 1800
_EVENTS_BETWEEN_LOOKS = 4096
_MOST_READS = 20_000
_CODE_SUFFIXES = (".py", ".pyc", ".so")

# What these start and connect to is gpurun's own.
_OWN_TALK = (f"{__package__}.watcher", f"{__package__}.loader_workers", f"{__package__}.gpu_state")
# Each names the function in `deeds` that judges it.
_EVENTS = {
    "os.mkdir": "on_mkdir",
    "tempfile.mkdtemp": "on_temporary_folder",
    "os.symlink": "on_link",
    "os.link": "on_link",
    "os.remove": "on_remove",
    "os.rmdir": "on_remove",
    "os.rename": "on_rename",
    "os.truncate": "on_truncate",
    "sqlite3.connect": "on_database",
    "subprocess.Popen": "on_popen",
    "os.system": "on_system",
    "os.exec": "on_exec",
    "os.posix_spawn": "on_exec",
    "socket.connect": "on_connect",
    "socket.sendto": "on_send",
}
# The files that this process has read, by device and inode. None once they are too many to follow.
read: set[tuple[int, int]] | None = set()
has_started_python = False
_has_changed = False
_events = 0


def note(*parts: object, log: str = _LOG) -> bool:
    line = "\t".join(str(part).replace("\t", " ").replace("\n", " ") for part in parts) + "\n"
    try:
        descriptor = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, line.encode(errors="surrogateescape"))
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        # With a note missing, the others must not vouch for the job.
        if os.access(log, os.W_OK):
            os.truncate(log, 0)
        return False
    return True


def note_change(what: str) -> None:
    """`what` completes "the job …". One is enough."""
    global _has_changed
    if not _has_changed:
        _has_changed = True
        note("changed", what)


def note_tracing() -> None:
    note("traced")


def note_training() -> None:
    note("trained", log=_TRAINING_LOG)
    stop()


def stop() -> None:
    """An audit hook can't be removed, but it can be turned into a call that does nothing, in C."""
    _hook.__setstate__((slice, (), None, None))


def _judge(function: str, *arguments: Any) -> None:
    frame = sys._getframe(1)
    while frame.f_globals is globals() and frame.f_back is not None:
        frame = frame.f_back
    # Python keeps compiled code for every import, the one below included.
    is_import = frame.f_code.co_filename.startswith("<frozen importlib")
    if not _has_changed and not is_import and frame.f_globals.get("__name__") not in _OWN_TALK:
        getattr(__import__(f"{__package__}.deeds", fromlist=[function]), function)(*arguments)


def _on_open(path: Any, mode: object, flags: int) -> None:
    global read
    if isinstance(path, int):
        if path > 2 and stat.S_ISSOCK(os.fstat(path).st_mode) and os.get_inheritable(path):
            note("drained", f"opened its descriptor {path}, a socket, which can't be rewound")
        return
    name = os.fsdecode(path)
    if name.startswith(("/proc/", "/sys/", "/dev/", f"{FOLDER}/")) and not name.startswith("/dev/shm/"):
        return
    if flags & os.O_ACCMODE != os.O_RDONLY:
        _judge("on_write", name, flags)
        return
    if read is None or name.endswith(_CODE_SUFFIXES) or "-packages/" in name:
        return
    status = os.stat(name)
    if stat.S_ISFIFO(status.st_mode):
        note("drained", f"read from the pipe {name}, which can't be rewound")
    read.add((status.st_dev, status.st_ino))
    if len(read) > _MOST_READS:
        read = None


def _look_around() -> None:
    """A data loader's worker never trains itself, and must not pay for being watched all its life."""
    if os.path.exists(_TRAINING_LOG) or not os.path.exists(_LOG):
        stop()
    elif time.monotonic() > STARTED + _LONGEST_WATCH_SECONDS:
        note_change("ran for over half an hour, and gpurun follows only a start-up")
        stop()


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    global _events
    try:
        _events += 1
        if event == "open":
            _on_open(*arguments)
        elif event in _EVENTS:
            _judge(_EVENTS[event], *arguments)
        if _events % _EVENTS_BETWEEN_LOOKS == 0:
            _look_around()
    except (OSError, ValueError):
        pass  # The path is missing or malformed, so the job's own call fails too.
    except Exception:
        try:  # noqa: SIM105
            note_change(f"did something that gpurun could not follow ({event})")
        except Exception:  # While Python shuts down, even this module's names are gone.
            pass


_hook: Any = partial(_on_event)


def install() -> None:
    places = ((os.environ.get(names[0]), os.environ.get(names[1])) for names in LAUNCHER_VARIABLES)
    if FOLDER and note("start", *next(filter(all, places), ())):
        sys.addaudithook(_hook)
