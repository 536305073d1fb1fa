"""Reads what c10d keeps about this rank's process groups. It queries no CUDA event and takes no part in them."""

from __future__ import annotations

import os
import pickle
import sys
from types import ModuleType
from typing import Any, NamedTuple

from . import channel, environment

# Any other backend is taken to work as NCCL does: it connects at its first operation, and only enqueues each.
_BLOCKING_BACKENDS = ("gloo", "mpi", "fake")
_RECORDER_SIZES = ("TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE")
# PyTorch's own, in the releases that record by default.
_RECORDER_SIZE = "2000"
_FIRST_WITH_STATUS = "2.5"


class Lane(NamedTuple):
    """One backend of one group. Each numbers its own collectives."""

    group: Any
    backend: Any
    is_asynchronous: bool
    operations: int


def _native(name: str) -> Any:
    return getattr(sys.modules["torch._C._distributed_c10d"], name, None)


@channel.harmless
def _count_of(backend: Any) -> int:
    """MPI and custom backends don't count their operations."""
    return int(backend._get_sequence_number_for_group())


class Groups:
    def __init__(self, c10d: ModuleType) -> None:
        self._c10d = c10d

    def _table(self, name: str) -> dict[Any, Any]:
        """One of c10d's tables of groups, which moved into `_world` in PyTorch 2."""
        world = getattr(self._c10d, "_world", None)
        return dict(getattr(self._c10d, f"_{name}") if world is None else getattr(world, name))

    def _backends_of(self, group: Any, config: str) -> dict[str, Any]:
        """By name. `config` is as "cpu:gloo,cuda:nccl", and lists devices that the group may lack."""
        if ":" not in config:
            return {config: group}
        find = channel.harmless(lambda device: group._get_backend(sys.modules["torch"].device(device)))
        pairs = [entry.split(":") for entry in config.split(",")]
        found = {name: backend for device, name in pairs if (backend := find(device)) is not None}
        return found or {pairs[0][1]: group}

    def lanes(self) -> dict[str, Lane]:
        """By a name that is equal on all members, and on no other rank."""
        configs = channel.harmless(self._table)("pg_backend_config") or {}
        kinds, members = self._table("pg_map"), self._table("pg_group_ranks")
        lanes = {}
        for group, name in self._table("pg_names").items():
            # The parts of a split group may share one name.
            first = next(iter(members.get(group, ())), 0)
            backends = self._backends_of(group, str(configs.get(group) or kinds[group][0]))
            for kind, backend in backends.items():
                key = f"{name}{f'@{first}' if first else ''}{f'/{kind}' if len(backends) > 1 else ''}"
                lanes[key] = Lane(group, backend, kind not in _BLOCKING_BACKENDS, _count_of(backend) or 0)
        return lanes

    def members_of(self, lane: Lane) -> str | None:
        """None if it has every rank."""
        members = self._table("pg_group_ranks").get(lane.group, ())
        return None if len(members) == self._c10d.get_world_size() else ",".join(map(str, members))

    def gloo_lane_named(self, name: str, lanes: dict[str, Lane]) -> str | None:
        names = self._table("pg_names")
        fitting = (key for key, lane in lanes.items() if names.get(lane.group) == name)
        return next((key for key in fitting if not lanes[key].is_asynchronous), None)


def unfinished_asynchronous(lanes: dict[str, Lane]) -> dict[str, bool]:
    """The lanes that NCCL's recorder shows to be busy, each with whether that may be a collective."""
    dump = _native("_dump_nccl_trace")
    if dump is None or not any(lane.is_asynchronous for lane in lanes.values()):
        return {}
    try:
        # Without the entries, whose CUDA events must not be queried during a graph capture.
        statuses = pickle.loads(dump(False, False, False)).get("pg_status", {})
    except TypeError:
        return {}
    unfinished = {}
    for key, lane in lanes.items():
        status = statuses.get(str(getattr(lane.backend, "uid", None))) if lane.is_asynchronous else None
        # Send and recv write numbers of their own to the same fields, so these may also go down.
        if status and int(status["last_enqueued_collective"]) != int(status["last_completed_collective"]):
            unfinished[key] = int(status["last_enqueued_collective"]) == lane.operations
    return unfinished


def recorded_gloo_operations() -> list[dict[str, Any]]:
    dump = _native("_dump_fr_trace")
    return [] if dump is None else pickle.loads(dump(True, False, False)).get("entries", [])


def unfinished_gloo(recorded: list[dict[str, Any]]) -> tuple[str, str] | None:
    """The group's name, and the collective."""
    for entry in recorded:
        operation = entry["profiling_name"].partition(":")[2]
        if not entry["retired"] and not entry.get("is_p2p") and not operation.startswith(("send", "recv")):
            return str(entry["process_group"][0]), operation
    return None


@channel.harmless
def switch_recorder_on(backend: object) -> bool:
    """Only the recorder shows a collective that all ranks have entered, and up to PyTorch 2.10 it is off."""
    is_wanted = "GPURUN_WATCH" in os.environ and str(backend).lower() not in _BLOCKING_BACKENDS
    is_free = not any(name in os.environ for name in _RECORDER_SIZES)
    if not is_wanted or not is_free or sys.modules["torch"].__version__ < _FIRST_WITH_STATUS:
        return False
    for name in _RECORDER_SIZES:
        environment.put(name, _RECORDER_SIZE)
    return True


def withdraw_recorder_variables() -> None:
    """The first group has read them."""
    for name in _RECORDER_SIZES:
        environment.unset(name)
