"""Applies the announced corrections that a script's own values would defeat."""

from __future__ import annotations

import datetime
import json
import os
import re
import sys
from typing import Any
from urllib.parse import urlparse

from . import identity

_CORRECTIONS: list[dict[str, Any]] = json.loads(os.environ.get("GPURUN_CORRECTIONS", "[]"))
_LOCAL_RANK_FLAGS = ("--local-rank", "--local_rank")


def _named(correction_id: str) -> list[dict[str, Any]]:
    return [correction for correction in _CORRECTIONS if correction["id"] == correction_id]


def apply_at_start() -> None:
    if _named("rank-env") and "RANK" not in os.environ:
        os.environ.update(identity.variables_from_mpi())
        if "MASTER_ADDR" not in os.environ and "RANK" in os.environ:
            os.environ["MASTER_ADDR"] = identity.first_slurm_node()
    if _named("local-rank-flag") and "LOCAL_RANK" in os.environ:
        _accept_either_local_rank_flag()


def _accept_either_local_rank_flag() -> None:
    """The launcher passes one spelling, and the script's parser may know only the other, or neither."""
    import argparse

    parse = argparse.ArgumentParser.parse_known_args

    def parse_known_args(parser: Any, args: Any = None, namespace: Any = None) -> Any:
        known = [flag for flag in _LOCAL_RANK_FLAGS if flag in parser._option_string_actions]
        words = sys.argv[1:] if args is None else list(args)
        if known:
            words = [re.sub(r"^--local[-_]rank\b", known[0], word) for word in words]
        parsed, unknown = parse(parser, words, namespace)
        return parsed, [word for word in unknown if not word.startswith(_LOCAL_RANK_FLAGS)]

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
    for correction in _named("timeout"):
        arguments["timeout"] = datetime.timedelta(seconds=float(correction["to"].rstrip("s")))
    if _named("renumber") and identity.launcher_index() is not None:
        arguments["rank"] = identity.launcher_index()
    elif _named("renumber") and arguments.get("world_size") == 1:
        arguments["rank"] = 0
