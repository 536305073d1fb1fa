"""DeepSpeed passes only some variables on to other hosts. Ours go with its PYTHONPATH."""

from __future__ import annotations

import functools
import json
import os
import shlex
from types import ModuleType
from typing import Any

from . import channel, environment

_NEEDED = (
    "GPURUN_ATTEMPT",
    "GPURUN_AGENT_SOCKET",
    "GPURUN_CHANGES",
    "GPURUN_HEAD",
    "GPURUN_WATCH",
    "GPURUN_GUARD",
)


def _public_corrections() -> dict[str, str]:
    """They will stand on a command line, so the user's own values are left out."""
    if "GPURUN_CORRECTIONS" not in os.environ:
        return {}
    orders = json.loads(os.environ["GPURUN_CORRECTIONS"])
    orders["scope"]["replaced"] = {}
    orders["corrections"] = [
        {**correction, "description": ""} for correction in orders["corrections"] if correction["id"] != "env"
    ]
    return {"GPURUN_CORRECTIONS": json.dumps(orders)}


@channel.harmless
def _add_ours(runner: Any) -> None:
    ours = {name: os.environ[name] for name in _NEEDED if name in os.environ}
    if runner.name == "pdsh":
        # A shell reads them, after pdsh has replaced its own `%` codes.
        ours = {
            name: shlex.quote(value).replace("%", "%%")
            for name, value in {**ours, **_public_corrections()}.items()
        }
    if runner.name != "slurm":  # srun passes everything on.
        runner.exports.update(ours)


def attach(runners: ModuleType) -> None:
    if "GPURUN_HEAD" not in os.environ:
        return
    add = runners.MultiNodeRunner.add_export

    @functools.wraps(add)
    def add_with_ours(self: Any, key: str, var: str) -> Any:
        if key.strip() != "PYTHONPATH":
            return add(self, key, var)
        _add_ours(self)
        return add(self, key, environment.with_agent(var.strip()))

    runners.MultiNodeRunner.add_export = add_with_ours
