"""Reads another thread's frames, and the source lines that they stand on."""

from __future__ import annotations

import functools
import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

_MAX_FRAMES = 60
_LONGEST_SOURCE = 1 << 20


def _current_frame(thread: int) -> FrameType | None:
    # Before Python 3.12 a collection inside this call can deadlock the interpreter (CPython issue 106883).
    holds_collector = sys.version_info < (3, 12) and gc.isenabled()
    if holds_collector:
        gc.disable()
    try:
        return sys._current_frames().get(thread)
    finally:
        if holds_collector:
            gc.enable()


def frames_of(thread: int) -> list[FrameType]:
    """The innermost first."""
    frames = []
    frame = _current_frame(thread)
    while frame is not None:
        if "_gpurun_agent" not in frame.f_code.co_filename:
            frames.append(frame)
        frame = frame.f_back
    return frames


@functools.lru_cache(maxsize=4096)
def is_library(path: str) -> bool:
    return "-packages/" in path or "/lib/python" in path or path.startswith("<frozen")


def own_frame(frames: list[FrameType]) -> FrameType | None:
    """The innermost of the user's own code."""
    return next((frame for frame in frames if not is_library(frame.f_code.co_filename)), None)


def place_of(frame: FrameType) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno} in {frame.f_code.co_name}"


def spell(frames: list[FrameType]) -> str:
    return "\n".join(map(place_of, frames[:_MAX_FRAMES]))


@functools.lru_cache(maxsize=32)
def _lines_of(path: str) -> list[str]:
    try:
        if not path.endswith(".py"):
            return []  # It may be a pipe, such as /dev/stdin.
        with open(path, "rb") as file:
            return file.read(_LONGEST_SOURCE).decode(errors="replace").split("\n")
    except OSError:
        return []


def source_up_to(frame: FrameType) -> list[str]:
    """Of its function, ending with the line that it stands on; empty if the file can't be read."""
    return _lines_of(frame.f_code.co_filename)[frame.f_code.co_firstlineno - 1 : frame.f_lineno or 0]


def line_of(frame: FrameType) -> str:
    number = frame.f_lineno or 0
    return "".join(_lines_of(frame.f_code.co_filename)[number - 1 : number])
