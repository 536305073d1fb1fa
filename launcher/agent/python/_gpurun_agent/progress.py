"""Works out whether a rank is waiting in a collective, without disturbing it."""

from __future__ import annotations

import gc
import pickle
import sys
import time
from types import FrameType, ModuleType
from typing import Any

_MAX_FRAMES = 60
_COLLECTIVE_WORDS = ("barrier", "reduce", "gather", "scatter", "broadcast", "all_to_all", "new_group")
_DEBUGGER_FILES = ("/bdb.py", "/pdb.py", "/code.py")
_IDLE_CPU_SHARE = 0.1
# Enough for a poll now and then, and too little for a step.
_DORMANT_CPU_SHARE = 0.005
_RESTING_CALLS = {"sleep", "input", "pause", "select", "read", "readline", "recv"}
_RESTING_FILES = ("/subprocess.py", "/base_events.py", "/socketserver.py", "/socket.py", "/ssl.py")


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


def _is_debugged(frames: list[FrameType]) -> bool:
    # `python -m pdb` leaves its own frames at the bottom of a running program's stack.
    prompts = ("interaction", "interact", "do_wait_suspend", "_do_wait_suspend")
    return any(
        frame.f_code.co_name in prompts
        and (
            frame.f_code.co_filename.endswith(_DEBUGGER_FILES)
            or "pydev" in frame.f_code.co_filename
            or "pudb" in frame.f_code.co_filename
        )
        for frame in frames
    )


def _collective_frame(frames: list[FrameType]) -> FrameType | None:
    """The innermost frame, if it is one of c10d's own collectives."""
    for frame in frames:
        if not frame.f_code.co_filename.endswith("distributed_c10d.py"):
            return None
        if any(word in frame.f_code.co_name for word in _COLLECTIVE_WORDS):
            return frame
    return None


def _may_be_blocked(frames: list[FrameType]) -> bool:
    """Gloo blocks only inside PyTorch, or where the script waits for an operation's handle."""
    return bool(frames) and ("/torch/" in frames[0].f_code.co_filename or "wait" in frames[0].f_code.co_names)


def _rests(frames: list[FrameType]) -> bool:
    """Whether an idle thread may mean to be: it sleeps, serves, or waits for input or another program."""
    code = frames[0].f_code
    is_library = "-packages/" in code.co_filename or "/lib/python" in code.co_filename
    return (not is_library and not _RESTING_CALLS.isdisjoint(code.co_names)) or any(
        frame.f_code.co_filename.endswith(_RESTING_FILES) for frame in frames[:4]
    )


def spell(frames: list[FrameType]) -> str:
    return "\n".join(
        f"{frame.f_code.co_filename}:{frame.f_lineno} in {frame.f_code.co_name}"
        for frame in frames[:_MAX_FRAMES]
    )


class Progress:
    def __init__(self, c10d: ModuleType | None, thread: int) -> None:
        self._c10d = c10d
        self._thread = thread
        self._cpu_clock = time.pthread_getcpuclockid(thread)
        self._last_counts: str | None = None
        self._last_place: object = None
        self._last_times = (time.monotonic(), 0.0, 0.0)
        self.has_called = c10d is not None

    def sample(self, with_stack: bool) -> dict[str, object]:
        if not self.has_called:
            frames = frames_of(self._thread) if with_stack else []
            return {"stack": spell(frames), "joined": _nodes_joined(frames)}
        groups = self._groups()
        counts = ",".join(f"{name}={count}" for name, (_, count) in groups.items())
        stalled = counts == self._last_counts
        frames = frames_of(self._thread) if stalled or with_stack else []
        place = [(id(frame.f_code), frame.f_lasti) for frame in frames]
        stands_still = stalled and bool(frames) and place == self._last_place
        thread_share, process_share = self._cpu_shares()
        self._last_counts, self._last_place = counts, place

        sample: dict[str, object] = {"counts": counts}
        if frames:
            sample["stack"] = spell(frames)
            sample["debugger"] = 1 if _is_debugged(frames) else None
            if thread_share < _DORMANT_CPU_SHARE and process_share < _IDLE_CPU_SHARE:
                sample["idle"] = "resting" if _rests(frames) else "blocked"
        workers = sys.modules.get(f"{__package__}.loader_workers")
        if workers is not None and (stands_still or with_stack):
            sample["worker_stack"] = workers.awaited_worker(frames)
        if stands_still:
            sample.update(self._wait(frames, groups, thread_share < _IDLE_CPU_SHARE))
        return sample

    def _cpu_shares(self) -> tuple[float, float]:
        """Since the last sample: of the watched thread, and of all threads but the sampler's."""
        then, thread_then, process_then = self._last_times
        self._last_times = (
            time.monotonic(),
            time.clock_gettime(self._cpu_clock),
            time.process_time() - time.thread_time(),
        )
        now, thread_now, process_now = self._last_times
        return (thread_now - thread_then) / (now - then), (process_now - process_then) / (now - then)

    def _table(self, name: str) -> dict[Any, Any]:
        """One of c10d's tables of groups, which moved into `_world` in PyTorch 2."""
        world = getattr(self._c10d, "_world", None)
        return dict(getattr(self._c10d, f"_{name}") if world is None else getattr(world, name))

    def _groups(self) -> dict[str, tuple[Any, int]]:
        groups = {}
        for group, name in self._table("pg_names").items():
            try:
                groups[str(name)] = (group, group._get_sequence_number_for_group())
            except Exception:  # MPI and custom backends don't count their operations.
                groups[str(name)] = (group, 0)
        return groups

    def _wait(
        self, frames: list[FrameType], groups: dict[str, tuple[Any, int]], is_idle: bool
    ) -> dict[str, object]:
        """Fields that say what a rank that stands still waits in; none if it doesn't wait."""
        collective = _collective_frame(frames)
        is_blocked = is_idle and _may_be_blocked(frames)
        recorded = _recorded_gloo_operations() if is_blocked else []
        unfinished = _unfinished_gloo(recorded) or self._unfinished_nccl(groups)
        if unfinished is None and collective is not None:
            given = collective.f_locals.get("group")
            name = next(
                (name for name, (group, _) in groups.items() if group is given), next(iter(groups), "")
            )
            unfinished = (name, collective.f_code.co_name)
        if unfinished is None:
            # With no flight recorder, only the other ranks' counts can tell a wait from send and recv.
            in_backward = any(
                frame.f_code.co_name == "backward"
                or frame.f_code.co_filename.endswith("parallel/distributed.py")
                for frame in frames[:4]
            )
            waits_for_handle = (
                bool(frames)
                and "wait" in frames[0].f_code.co_names
                and not {"isend", "irecv", "send", "recv"}
                & {frames[0].f_code.co_name, *frames[0].f_code.co_names}
            )
            return (
                {"waits_if_ahead": 1}
                if is_blocked and (in_backward or waits_for_handle) and not recorded
                else {}
            )
        name, operation = unfinished
        members = self._table("pg_group_ranks").get(groups.get(name, (None,))[0], ())
        is_everyone = self._c10d is not None and len(members) == self._c10d.get_world_size()
        return {
            "group": name,
            "operation": collective.f_code.co_name if collective else operation,
            "members": None if is_everyone else ",".join(map(str, members)),
        }

    def _unfinished_nccl(self, groups: dict[str, tuple[Any, int]]) -> tuple[str, str] | None:
        dump = getattr(sys.modules["torch._C._distributed_c10d"], "_dump_nccl_trace", None)
        backends = {str(group_info[0]) for group_info in self._table("pg_map").values()}
        if dump is None or not any("nccl" in backend for backend in backends):
            return None
        try:
            # Without the entries, whose CUDA events must not be queried during a graph capture.
            statuses = pickle.loads(dump(False, False, False)).get("pg_status", {})
        except TypeError:
            return None
        for status in statuses.values():
            enqueued = int(status["last_enqueued_collective"])
            # Send and recv are numbered apart, so only a collective has its group's own number.
            names = [name for name, (_, count) in groups.items() if count == enqueued]
            if enqueued > int(status["last_completed_collective"]) and names:
                return names[0], "a collective"
        return None


def _recorded_gloo_operations() -> list[dict[str, Any]]:
    dump = getattr(sys.modules["torch._C._distributed_c10d"], "_dump_fr_trace", None)
    return [] if dump is None else pickle.loads(dump(True, False, False)).get("entries", [])


def _unfinished_gloo(recorded: list[dict[str, Any]]) -> tuple[str, str] | None:
    for entry in recorded:
        operation = entry["profiling_name"].partition(":")[2]
        if not entry["retired"] and not entry.get("is_p2p") and not operation.startswith(("send", "recv")):
            return str(entry["process_group"][0]), operation
    return None


def _nodes_joined(frames: list[FrameType]) -> int | None:
    """In a launcher that waits in the c10d rendezvous: the nodes that it has seen."""
    for frame in frames:
        if frame.f_code.co_name == "next_rendezvous" and "dynamic" in frame.f_code.co_filename:
            return len(frame.f_locals["self"]._state_holder.state.participants)
    return None
