"""Applies the announced corrections that a script's own values would defeat."""

from __future__ import annotations

import collections
import datetime
import json
import os
import re
import sys
from types import ModuleType
from typing import Any, Iterator
from urllib.parse import urlparse

from . import identity

_ORDERS: dict[str, Any] = json.loads(os.environ["GPURUN_CORRECTIONS"])
_CORRECTIONS: list[dict[str, Any]] = _ORDERS["corrections"]
_LOCAL_RANK_FLAGS = ("--local-rank", "--local_rank")
# A store may serve one process group after another.
_meetings: collections.Counter[tuple[str, int]] = collections.Counter()


def _named(correction_id: str) -> list[dict[str, Any]]:
    return [correction for correction in _CORRECTIONS if correction["id"] == correction_id]


def _is_later_job(scope: dict[str, Any]) -> bool:
    """sbatch, `at` and tmux hand the variables on to jobs that gpurun announced nothing for."""
    if os.environ.get("ENVIRONMENT") == "BATCH" and os.environ.get("SLURM_JOB_ID", "") != scope["slurm_job"]:
        return True
    has_ended = not os.path.exists(scope["socket"]) and not os.path.exists(f"/proc/{scope['pid']}")
    return has_ended and scope["host"] == os.uname().nodename


def _undo(replaced: dict[str, list[str | None]]) -> None:
    del os.environ["GPURUN_CORRECTIONS"]
    for name, (corrected, original) in replaced.items():
        if os.environ.get(name) == corrected and original is None:
            del os.environ[name]
        elif os.environ.get(name) == corrected and original is not None:
            os.environ[name] = original


def apply_at_start() -> None:
    if _is_later_job(_ORDERS["scope"]):
        _undo(_ORDERS["scope"]["replaced"])
        return
    if _named("rank-env") and "RANK" not in os.environ:
        os.environ.update(identity.variables_from_mpi())
        if "MASTER_ADDR" not in os.environ and "RANK" in os.environ:
            os.environ["MASTER_ADDR"] = identity.first_slurm_node()
    for correction in _named("open-files"):
        _raise_open_file_limit(int(correction["to"]))
    if _named("local-rank-flag") and "LOCAL_RANK" in os.environ:
        # One that names a spelling was applied unasked, and may only respell.
        _accept_either_local_rank_flag(may_drop=not all(flag["to"] for flag in _named("local-rank-flag")))


def _raise_open_file_limit(wanted: int) -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(wanted, hard)), hard))


def _accept_either_local_rank_flag(may_drop: bool) -> None:
    """The launcher passes one spelling, and the script's parser may know only the other, or neither."""
    import argparse

    parse = argparse.ArgumentParser.parse_known_args

    def parse_known_args(parser: Any, args: Any = None, namespace: Any = None) -> Any:
        known = [flag for flag in _LOCAL_RANK_FLAGS if flag in parser._option_string_actions]
        words = sys.argv[1:] if args is None else list(args)
        if known:
            words = [re.sub(r"^--local[-_]rank\b", known[0], word) for word in words]
        parsed, unknown = parse(parser, words, namespace)
        return parsed, [word for word in unknown if not (may_drop and word.startswith(_LOCAL_RANK_FLAGS))]

    setattr(argparse.ArgumentParser, "parse_known_args", parse_known_args)  # noqa: B010


def enforce_environment() -> None:
    for correction in _CORRECTIONS:
        for name, value in correction["env"].items():
            if value is None:
                os.environ.pop(name, None)
            # The launcher, or the script for each rank, may have narrowed these on purpose.
            elif correction["id"] != "rank-env" and name != "CUDA_VISIBLE_DEVICES":
                os.environ[name] = value
    if "MASTER_PORT" in os.environ:
        os.environ["MASTER_PORT"] = port(os.environ["MASTER_PORT"])


def port(number: str) -> str:
    for correction in _named("port"):
        number = correction["to"] if number.strip() == correction["from"] else number
    return number


def rank_count(count: int) -> int:
    return next((int(fewer["to"]) for fewer in _named("fewer-ranks") if fewer["from"] == str(count)), count)


def address(text: str) -> str:
    """`host:port` or a URL, with its port corrected."""
    return re.sub(r"(?<=:)\d+(?=/?(\?|$))", lambda found: port(found.group()), text, count=1)


def backend(name: Any) -> Any:
    for correction in _named("backend"):
        wrong = {correction["from"].lower(), *re.split(r"[:,]", correction["from"].lower())} - {
            "gloo",
            "cpu",
            "cuda",
        }
        if name is not None and wrong & {str(name).lower(), *re.split(r"[:,]", str(name).lower())}:
            return correction["to"]
    return name


def correct_group(arguments: dict[str, Any]) -> None:
    """For the arguments of `init_process_group` or `new_group`, by name."""
    corrected = backend(arguments.get("backend"))
    if corrected is not arguments.get("backend"):
        arguments["backend"] = corrected
        arguments.pop("pg_options", None)  # They are the other backend's.


def correct_init(arguments: dict[str, Any]) -> None:
    enforce_environment()
    correct_group(arguments)
    if str(arguments.get("init_method")).startswith("tcp://"):
        arguments["init_method"] = address(arguments["init_method"])
    for correction in _named("tcp-store"):
        url = urlparse(str(arguments.get("init_method")))
        if url.scheme == "file" and os.path.abspath(url.path) == correction["from"]:
            arguments["init_method"] = f"tcp://{correction['to']}" + (f"?{url.query}" if url.query else "")
    if _named("renumber") and identity.launcher_index() is not None:
        arguments["rank"] = identity.launcher_index()
    elif _named("renumber") and arguments.get("world_size") == 1:
        arguments["rank"] = 0
    timeout = meeting_timeout()
    if timeout and arguments.get("store") is not None:
        _wait_for_all(arguments["store"], "store", arguments["rank"], arguments["world_size"], timeout)


def meeting_timeout() -> datetime.timedelta | None:
    """How long the ranks may take to meet, if a correction says so."""
    seconds = [float(correction["to"].rstrip("s")) for correction in _named("timeout")]
    return datetime.timedelta(seconds=seconds[-1]) if seconds else None


def _wait_for_all(store: Any, name: str, rank: int, world: int, timeout: datetime.timedelta) -> None:
    """Reaching the store is not meeting: under torchrun it is there before any rank."""
    _meetings[name, world] += 1
    key = f"gpurun/{world}/{_meetings[name, world]}"
    store.set(f"{key}/{rank}", "1")
    if rank == 0:
        store.wait([f"{key}/{other}" for other in range(world)], timeout)
        store.set(f"{key}/all", "1")
    store.wait([f"{key}/all"], timeout)


def lengthen_rendezvous(c10d: ModuleType) -> None:
    """The script's own `timeout` also bounds its collectives, so that stays, and the ranks meet before it runs."""
    timeout = meeting_timeout()
    if timeout is None:
        return
    rendezvous = c10d.rendezvous

    def meet(url: str, *arguments: Any, **keywords: Any) -> Iterator[tuple[Any, int, int]]:
        for store, rank, world in rendezvous(url, *arguments, **{**keywords, "timeout": timeout}):
            name = os.environ.get("MASTER_PORT", "") if url.startswith("env:") else url.partition("?")[0]
            _wait_for_all(store, name, rank, world, timeout)
            yield store, rank, world

    vars(c10d)["rendezvous"] = meet
