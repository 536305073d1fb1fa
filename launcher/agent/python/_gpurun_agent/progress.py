"""Makes the sample that says where a process stands."""

from __future__ import annotations

import sys
import time

from . import activity, channel, stacks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    from .collectives import Collectives
    from .pace import Pace

_DEBUGGER_FILES = ("/bdb.py", "/pdb.py", "/code.py")
_IDLE_CPU_SHARE = 0.1
# Enough for a poll now and then, and too little for a step.
_DORMANT_CPU_SHARE = 0.005
_RESTING_CALLS = {"sleep", "input", "pause", "select", "read", "readline", "recv"}
_RESTING_FILES = ("/subprocess.py", "/base_events.py", "/socketserver.py", "/socket.py", "/ssl.py")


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


def _rests(frames: list[FrameType]) -> bool:
    """Whether an idle thread may mean to be: it sleeps, serves, or waits for input or another program."""
    code = frames[0].f_code
    return (not stacks.is_library(code.co_filename) and not _RESTING_CALLS.isdisjoint(code.co_names)) or any(
        frame.f_code.co_filename.endswith(_RESTING_FILES) for frame in frames[:4]
    )


@channel.harmless
def _jax_rank() -> object:
    state = sys.modules["jax._src.distributed"].global_state
    return state.process_id if state.num_processes > 1 else None


class Progress:
    def __init__(self, thread: int) -> None:
        self.thread = thread
        self.collectives: Collectives | None = None
        self.pace: Pace | None = None
        self.is_launcher = False
        self._activity = activity.Activity()
        self._cpu_clock = time.pthread_getcpuclockid(thread)
        self._last_counts: object = None
        self._last_marks: object = None
        self._last_place: object = None
        self._last_times = (time.monotonic(), 0.0, 0.0)

    def sample(self, with_stack: bool) -> dict[str, object]:
        frames = stacks.frames_of(self.thread)
        if self.is_launcher:
            return {"joined": _nodes_joined(frames)}
        lanes = self.collectives.lanes() if self.collectives else {}
        counts = ",".join(f"{name}={lane.operations}" for name, lane in lanes.items())
        training = sys.modules.get(f"{__package__}.training")
        marks = (counts, training and (training.steps.labels, training.steps.backward_passes))
        stalled, has_advanced = counts == self._last_counts, marks != self._last_marks
        place = [(id(frame.f_code), frame.f_lasti) for frame in frames] if stalled else []
        stands_still = bool(place) and place == self._last_place
        thread_share, process_share = shares = self._cpu_shares()
        self._last_counts, self._last_marks, self._last_place = counts, marks, place

        own = stacks.own_frame(frames)
        sample: dict[str, object] = {"counts": counts, "at": own and stacks.place_of(own)}
        if self.collectives is None:
            sample["rank"] = _jax_rank()
        if self.pace is not None:
            self.pace.uses_gpu = any(lane.is_asynchronous for lane in lanes.values())
            sample.update(self.pace.take())
        if frames and (stalled or with_stack):
            sample["stack"] = stacks.spell(frames)
            sample["debugger"] = 1 if _is_debugged(frames) else None
            if thread_share < _DORMANT_CPU_SHARE and process_share < _IDLE_CPU_SHARE:
                sample["idle"] = "resting" if _rests(frames) else "blocked"
        workers = sys.modules.get(f"{__package__}.loader_workers")
        if workers is not None and (stands_still or with_stack):
            sample["worker_stack"] = workers.awaited_worker(frames)
        if stands_still and self.collectives is not None:
            sample.update(self.collectives.describe_wait(frames, lanes, thread_share < _IDLE_CPU_SHARE))
        if "group" not in sample and not self._activity.is_working(frames, has_advanced, shares):
            sample.update(activity.known_wait(frames) or {})
            sample["still"] = 1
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


def _nodes_joined(frames: list[FrameType]) -> int | None:
    """In a launcher that waits in the c10d rendezvous: the nodes that it has seen."""
    for frame in frames:
        if frame.f_code.co_name == "next_rendezvous" and "dynamic" in frame.f_code.co_filename:
            return len(frame.f_locals["self"]._state_holder.state.participants)
    return None
