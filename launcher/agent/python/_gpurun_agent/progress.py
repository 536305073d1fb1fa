"""Works out whether a rank is waiting in a collective, without disturbing it."""

from __future__ import annotations

import gc
import sys
import time
from types import FrameType, ModuleType

from . import channel, groups

_MAX_FRAMES = 60
_COLLECTIVE_WORDS = (
    "barrier",
    "reduce",
    "gather",
    "scatter",
    "broadcast",
    "all_to_all",
    "new_group",
    "split_group",
)
_TRANSFER_CALLS = {"isend", "irecv", "send", "recv", "batch_isend_irecv"}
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


def _is_in_transfer(frames: list[FrameType]) -> bool:
    """In a send or recv, or where the script waits for the handle of one."""
    code = frames[0].f_code
    if code.co_filename.endswith("distributed_c10d.py"):
        return code.co_name in _TRANSFER_CALLS
    return "wait" in code.co_names and not _TRANSFER_CALLS.isdisjoint(code.co_names)


def _is_in_backward(frames: list[FrameType]) -> bool:
    return any(
        frame.f_code.co_name == "backward" or frame.f_code.co_filename.endswith("parallel/distributed.py")
        for frame in frames[:4]
    )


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
        self._groups = None if c10d is None else groups.Groups(c10d)
        self._thread = thread
        self._cpu_clock = time.pthread_getcpuclockid(thread)
        self._last_counts: str | None = None
        self._last_place: object = None
        self._last_times = (time.monotonic(), 0.0, 0.0)
        self.has_called = c10d is not None
        # Its call has returned, but its backend connects only at the first operation.
        self.is_unconnected = False
        self._is_connecting = False

    def sample(self, with_stack: bool) -> dict[str, object]:
        if self._groups is None:
            frames = frames_of(self._thread) if with_stack else []
            return {"stack": spell(frames), "joined": _nodes_joined(frames)}
        lanes = self._groups.lanes()
        if self.is_unconnected:
            self._follow_connection(sum(lane.operations for lane in lanes.values() if lane.is_asynchronous))
        counts = ",".join(f"{name}={lane.operations}" for name, lane in lanes.items())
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
            sample.update(_describe_wait(frames, self._groups, lanes, thread_share < _IDLE_CPU_SHARE))
        return sample

    def _follow_connection(self, operations: int) -> None:
        """The first operation is counted at once, and then blocks until its ranks have connected."""
        frames = frames_of(self._thread) if operations < 2 else []
        path = frames[0].f_code.co_filename if frames else ""
        in_collective = operations == 1 and any(
            part in path for part in ("/torch/distributed/", "/torch/_ops")
        )
        if in_collective or (path.endswith("distributed_c10d.py") and _is_in_transfer(frames)):
            if not self._is_connecting:
                channel.send("connecting")
            self._is_connecting = True
        elif operations > 0 or self._is_connecting:
            self.is_unconnected = False
            channel.send("connected")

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


def _describe_wait(
    frames: list[FrameType], tables: groups.Groups, lanes: dict[str, groups.Lane], is_idle: bool
) -> dict[str, object]:
    """What a rank that stands still waits in, or would if the other ranks' counts bore that out."""
    collective = _collective_frame(frames)
    is_blocked = is_idle and _may_be_blocked(frames)
    recorded = groups.recorded_gloo_operations() if is_blocked else []
    name, operation = groups.unfinished_gloo(recorded) or ("", "")
    key = tables.gloo_lane_named(name, lanes)
    if key is None and collective is not None:
        given = collective.f_locals.get("group")
        every = [lane.group for lane in lanes.values()]
        group = next((group for group in every if group is given), next(iter(every), None))
        keys = (key for key, lane in lanes.items() if lane.group is group)
        key = max(keys, key=lambda key: lanes[key].is_asynchronous, default=None)
    if key is not None:
        operation = collective.f_code.co_name if collective else operation
        return {"group": key, "operation": operation, "members": tables.members_of(lanes[key])}

    unfinished = groups.unfinished_asynchronous(lanes)
    # Gloo counts send and recv too, so being ahead means less there.
    waits_for_handle = "wait" in frames[0].f_code.co_names and not _is_in_transfer(frames)
    gloo_may_wait = is_blocked and not recorded and (_is_in_backward(frames) or waits_for_handle)
    # A thread that waits for its GPU spins, wherever it next needs a result.
    gpu_may_wait = not is_idle or "/torch/distributed/" in frames[0].f_code.co_filename
    waits_if_ahead = [
        key
        for key, lane in lanes.items()
        if (gpu_may_wait or key in unfinished if lane.is_asynchronous else gloo_may_wait)
    ]
    return {
        "waits_if_ahead": ",".join(waits_if_ahead) or None,
        "unfinished": ",".join(key for key, may_be_collective in unfinished.items() if may_be_collective)
        or None,
        "spins": None if is_idle else 1,
        "transfer": 1 if _is_in_transfer(frames) or (unfinished and not is_idle) else None,
    }


def _nodes_joined(frames: list[FrameType]) -> int | None:
    """In a launcher that waits in the c10d rendezvous: the nodes that it has seen."""
    for frame in frames:
        if frame.f_code.co_name == "next_rendezvous" and "dynamic" in frame.f_code.co_filename:
            return len(frame.f_locals["self"]._state_holder.state.participants)
    return None
