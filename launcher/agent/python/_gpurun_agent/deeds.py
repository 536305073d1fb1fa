"""Judges what `changes` has seen: which deeds would do harm if they were done twice."""

from __future__ import annotations

import os
import stat
import sys

from . import changes, programs, settings
from .callers import TRACKERS, Caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

# These connect to meet other ranks, to probe a port, or to download. They run programs to ask about the machine.
_FRAMEWORKS = frozenset(
    """accelerate bitsandbytes cpuinfo jax numpy triton datasets deepspeed diffusers evaluate hf_xet huggingface_hub lightning lightning_fabric nltk
    open_clip python pytorch_lightning tiktoken timm torch torchaudio torchvision transformers""".split()
)
_UPLOADS = ("upload", "_upload", "push_to_hub", "create_commit", "create_repo", "delete_")
_CACHE_FOLDERS = ("/.cache/", "/.triton/", "/.config/", "/__pycache__/", "/.nv/")
_CACHE_VARIABLES = (
    "XDG_CACHE_HOME HF_HOME HF_HUB_CACHE HF_DATASETS_CACHE TRANSFORMERS_CACHE TORCH_HOME TORCH_EXTENSIONS_DIR "
    "TRITON_CACHE_DIR TORCHINDUCTOR_CACHE_DIR MPLCONFIGDIR"
).split()
_TEMPORARY_NAMES = ("torchelastic_", "torchinductor_", "torch_", "pymp-", "pytorch-errorfile", "psm_", "sem.")
_LOG_WORDS = frozenset(("log", "logs", "logfile", "logging", "err", "stderr", "stdout", "tfevents"))
_UDP = 2

# What this process has made, and the files that it has begun afresh. A second start would do the same.
_made: set[str] = set()
_rewritten: set[str] = set()
_opened: set[str] = set()
# A second start would get others.
_temporary_folders: list[str] = []


def _absolute(path: Any, folder: int | None = None) -> str:
    if isinstance(path, int):
        return os.readlink(f"/proc/self/fd/{path}")
    base = _absolute(folder) if folder is not None and folder >= 0 else ""
    head, name = os.path.split(os.path.abspath(os.path.join(base, os.fsdecode(path))))
    return os.path.join(os.path.realpath(head), name)


def _shown(path: str) -> str:
    here = os.getcwd() + "/"
    return path[len(here) :] if path.startswith(here) else path


def _is_own(path: str) -> bool:
    while path != "/" and path not in _made:
        path = os.path.dirname(path)
    return path != "/"


def _is_scratch(path: str) -> bool:
    caches = [os.path.realpath(os.environ[name]) + "/" for name in _CACHE_VARIABLES if os.environ.get(name)]
    shown = "/" + _shown(path)
    return (
        path.startswith(tuple(caches))
        or path.endswith((".lock", ".incomplete"))
        or any(folder in shown for folder in _CACHE_FOLDERS)
        or (
            path.startswith(("/tmp/", "/dev/shm/", os.environ.get("TMPDIR") or "/tmp/"))
            and any(part.startswith(_TEMPORARY_NAMES) for part in shown.split("/"))
        )
    )


def _caller() -> Caller:
    """A tracker's first file, program or connection is the start of a run."""
    caller = Caller()
    if caller.library in TRACKERS and not caller.is_import:
        changes.note_change(f"started a tracked run, with {caller.library}")
    return caller


def _is_excused(path: str) -> bool:
    """A library's own files."""
    caller = _caller()
    is_its_own = _is_scratch(path) or (caller.is_import and "-packages/" in path)
    return caller.library == "python" or (caller.library is not None and is_its_own)


def _is_log(path: str) -> bool:
    shown = _shown(path)
    place = "/".join(shown.split("/")[-2:]) if shown == path else shown
    words = "".join(letter if letter.isalpha() else " " for letter in place.lower()).split()
    return not _LOG_WORDS.isdisjoint(words) or _is_logging()


def _is_logging() -> bool:
    frame = sys._getframe().f_back
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame is not None and frame.f_globals.get("__name__") == "logging"


def _on_overwrite(path: str) -> None:
    status = os.stat(path)
    was_read = changes.read is None or (status.st_dev, status.st_ino) in changes.read
    if was_read and status.st_size > 0 and path not in _rewritten and not _is_own(path):
        changes.note_change(f"overwrote {_shown(path)}, which it had read")
    _rewritten.add(path)


def _on_update(path: str, verb: str) -> None:
    """Whether anything was written shows later, in the file's size and time."""
    if path not in _opened and path not in _rewritten and not path.startswith(tuple(_temporary_folders)):
        _opened.add(path)
        status = os.stat(path) if os.path.exists(path) else None
        stamp = f"{status.st_size} {status.st_mtime_ns}" if status else "0 0"
        changes.note("opened", f"{verb} {_shown(path)}", stamp, path)


def on_write(name: str, flags: int) -> None:
    path = os.path.realpath(name)
    exists = os.path.exists(path)
    if not exists:
        _made.add(path)
    if _is_excused(path) or (exists and flags & os.O_EXCL):
        return
    if exists and stat.S_ISFIFO(os.stat(path).st_mode):
        changes.note_change(f"opened the pipe {_shown(path)}")
    elif exists and not os.path.isfile(path):
        return
    elif exists and flags & os.O_TRUNC:
        _on_overwrite(path)
    elif flags & (os.O_TRUNC | os.O_EXCL):
        _rewritten.add(path)
    elif not _is_log(path):
        _on_update(path, "appended to" if flags & os.O_APPEND else "wrote to")


def on_database(name: Any) -> None:
    text = os.fsdecode(name)
    if text not in ("", ":memory:") and "mode=ro" not in text and "mode=memory" not in text:
        path = _absolute(text[5:].partition("?")[0] if text.startswith("file:") else text)
        for suffix in () if _is_excused(path) else ("", "-wal"):
            _on_update(path + suffix, "wrote to")


def on_mkdir(name: Any, _mode: int, folder: int | None) -> None:
    path = _absolute(name, folder)
    if not os.path.lexists(path):
        _made.add(path)
        _caller()


def on_temporary_folder(name: Any) -> None:
    _temporary_folders.append(_absolute(name) + "/")


def on_link(_target: Any, name: Any, *folders: int | None) -> None:
    on_mkdir(name, 0, folders[-1])


def _on_loss(path: str, verb: str) -> None:
    if os.path.lexists(path) and not _is_own(path) and not _is_excused(path):
        changes.note_change(f"{verb} {_shown(path)}")


def on_remove(name: Any, folder: int | None) -> None:
    _on_loss(_absolute(name, folder), "removed")


def on_truncate(name: Any, _length: int) -> None:
    path = _absolute(name)
    if os.path.isfile(path) and os.path.getsize(path) > 0 and not path.startswith(changes.FOLDER):
        _on_loss(path, "cut short")


def on_rename(old: Any, new: Any, old_folder: int | None, new_folder: int | None) -> None:
    _on_loss(_absolute(old, old_folder), "renamed")
    path = _absolute(new, new_folder)
    if not os.path.lexists(path):
        _made.add(path)
    elif os.path.isfile(path) and not _is_excused(path):
        _on_overwrite(path)


def _on_program(words: list[str], env: Any) -> None:
    if programs.is_watched(words, env):
        changes.has_started_python = True
        if env is not None and any(env.get(name) != os.environ.get(name) for name in ("RANK", "LOCAL_RANK")):
            changes.note("rank")
        return
    caller = _caller()
    only_asks = caller.library in _FRAMEWORKS and "check_output" in caller.functions
    if (
        not caller.is_import
        and not only_asks
        and not (caller.library is not None and programs.is_probe(words))
    ):
        changes.note_change(f"ran the program {programs.name_of(words)}")


def on_popen(_executable: Any, command: Any, _folder: Any, env: Any) -> None:
    _on_program(programs.without_shell(command), env)


def on_system(command: Any) -> None:
    _on_program(programs.without_shell(["sh", "-c", command]), None)


def on_exec(_path: Any, command: Any, env: Any) -> None:
    _on_program(programs.without_shell(command), env)


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def on_send(_socket: Any, address: Any) -> None:
    if address == os.environ.get("GPURUN_AGENT_SOCKET"):
        return
    caller = _caller()
    uploads = any(function.startswith(_UPLOADS) for function in caller.functions)
    if not caller.is_import and (caller.library not in _FRAMEWORKS or uploads):
        place = f"{address[0]}:{address[1]}" if isinstance(address, tuple) else os.fsdecode(address)
        if settings.proxied_loopback(_stack()):
            changes.note("proxied", f"called a service of its own host through the proxy at {place}")
        else:
            changes.note_change(f"called the service at {place}")


def on_connect(socket: Any, address: Any) -> None:
    # Connecting a UDP socket sends nothing. It is how a script finds its own address.
    if socket.type != _UDP:
        on_send(socket, address)
