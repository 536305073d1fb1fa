"""Works out whether a rank is waiting in a collective, without disturbing it."""

from __future__ import annotations

from types import FrameType, ModuleType

from . import channel, groups, stacks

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


class Collectives:
    def __init__(self, c10d: ModuleType, thread: int) -> None:
        self._groups = groups.Groups(c10d)
        self._thread = thread
        # Its call has returned, but its backend connects only at the first operation.
        self.is_unconnected = False
        self._is_connecting = False

    def lanes(self) -> dict[str, groups.Lane]:
        lanes = self._groups.lanes()
        if self.is_unconnected:
            self._follow_connection(sum(lane.operations for lane in lanes.values() if lane.is_asynchronous))
        return lanes

    def describe_wait(
        self, frames: list[FrameType], lanes: dict[str, groups.Lane], is_idle: bool
    ) -> dict[str, object]:
        return _describe_wait(frames, self._groups, lanes, is_idle)

    def _follow_connection(self, operations: int) -> None:
        """The first operation is counted at once, and then blocks until its ranks have connected."""
        frames = stacks.frames_of(self._thread) if operations < 2 else []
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
