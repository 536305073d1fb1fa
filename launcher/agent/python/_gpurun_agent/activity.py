"""Whether a process is getting anywhere, and if not, what it is known to wait for."""

from __future__ import annotations

import os
import sys
import time

from . import channel, stacks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

# Above what Gloo's idle loop, a poll or a log line now and then take.
_BUSY_CPU_SHARE = 0.05
_BUSY_BYTES_A_SECOND = 20_000
_LONGEST_BETWEEN_SCANS = 30
_LOCK_FILES = (("/torch/utils/file_baton.py", "lock_file_path"), ("/filelock/_api.py", "lock_file"))


def _bytes_moved(pid: object) -> int:
    try:
        with open(f"/proc/{pid}/io", "rb") as file:
            return sum(int(line.split()[1]) for line in file.readlines()[:2])
    except OSError:
        return 0


def _work_of_descendants() -> tuple[float, int]:
    """Their processor seconds, with those of the children that they have reaped, and their bytes."""
    children: dict[str, list[tuple[str, int]]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
            children.setdefault(fields[1].decode(), []).append((pid, sum(map(int, fields[11:15]))))
        except (OSError, IndexError):
            continue
    found = children.pop(str(os.getpid()), [])
    for pid, _ in found:
        found += children.pop(pid, [])
    reaped = sum(os.times()[2:4])
    seconds = reaped + sum(ticks for _, ticks in found) / os.sysconf("SC_CLK_TCK")
    return seconds, sum(_bytes_moved(pid) for pid, _ in found)


def _is_in_for_loop(frames: list[FrameType]) -> bool:
    """Whether the user's innermost loop runs over items. A `while` around a sleep is a poll."""
    for frame in frames:
        if stacks.is_library(frame.f_code.co_filename):
            continue
        depth = sys.maxsize
        for line in reversed(stacks.source_up_to(frame)):
            code = line.lstrip()
            if code and not code.startswith("#") and len(line) - len(code) < depth:
                depth = len(line) - len(code)
                if code.startswith(("for ", "while ")):
                    return code.startswith("for ")
    return False


@channel.harmless
def known_wait(frames: list[FrameType]) -> dict[str, object] | None:
    for frame in frames[:8]:
        path, function = frame.f_code.co_filename, frame.f_code.co_name
        for file, attribute in _LOCK_FILES:
            if path.endswith(file) and function in ("wait", "acquire"):
                return {
                    "waits_for": "lock",
                    "lock": os.path.abspath(getattr(frame.f_locals["self"], attribute)),
                }
        if path.endswith("/threading.py") and function == "_shutdown":
            threading = sys.modules["threading"]
            left = [
                one for one in threading.enumerate() if not one.daemon and one is not threading.main_thread()
            ]
            thread_stack = stacks.spell(stacks.frames_of(left[0].ident))
            return {"waits_for": "thread", "thread": left[0].name, "worker_stack": thread_stack}
    if any(frame.f_code.co_filename.endswith("/torch/utils/data/dataloader.py") for frame in frames):
        return {"waits_for": "loader"}
    return None


class Activity:
    def __init__(self) -> None:
        self._sampled_at = self._own_work_at = self._scanned_at = time.monotonic()
        self._bytes = 0
        self._descendants: tuple[float, int] | None = None
        self._descendants_work = False

    def is_working(
        self, frames: list[FrameType], has_advanced: bool, cpu_shares: tuple[float, float]
    ) -> bool:
        """`cpu_shares` are the watched thread's and the whole process's, since the last call."""
        now, moved = time.monotonic(), _bytes_moved("self")
        seconds = now - self._sampled_at
        moves_data = moved - self._bytes > _BUSY_BYTES_A_SECOND * max(seconds, 1)
        self._sampled_at, self._bytes = now, moved
        works = has_advanced or moves_data or cpu_shares[1] > _BUSY_CPU_SHARE
        # However little each item takes. A library's own wait may wake too, to poll.
        if not works and frames and cpu_shares[0] > 0 and not stacks.is_library(frames[0].f_code.co_filename):
            works = _is_in_for_loop(frames) and not known_wait(frames)
        if works:
            self._own_work_at, self._descendants = now, None
            return True
        working = self._do_descendants_work(now)
        self._bytes = _bytes_moved("self")  # Looking at them is no work.
        return working

    def _do_descendants_work(self, now: float) -> bool:
        """A compiler, a loader's workers or a download. All of /proc is read for this, so ever more seldom."""
        seconds = now - self._scanned_at
        if self._descendants is None or seconds >= min(
            (now - self._own_work_at) / 10, _LONGEST_BETWEEN_SCANS
        ):
            before, self._descendants, self._scanned_at = self._descendants, _work_of_descendants(), now
            # The kernel counts in hundredths of a second.
            self._descendants_work = before is not None and (
                self._descendants[0] - before[0] > max(_BUSY_CPU_SHARE * seconds, 0.025)
                or self._descendants[1] - before[1] > _BUSY_BYTES_A_SECOND * max(seconds, 1)
            )
        return self._descendants_work
