"""Reports torchrun's settings from inside it, wherever a script started it from."""

from __future__ import annotations

import functools
import os
from types import ModuleType
from typing import Any

from . import channel, sampler

_DEFAULT_C10D_PORT = "29400"


@channel.harmless
def _on_launch(config: Any) -> None:
    endpoint = config.rdzv_endpoint
    if config.rdzv_backend == "c10d" and not endpoint.rpartition(":")[2].isdigit():
        endpoint = f"{endpoint or 'localhost'}:{_DEFAULT_C10D_PORT}"
    if "GPURUN_CORRECTIONS" in os.environ:
        from . import corrections

        corrections.enforce_environment()
        config.nproc_per_node = corrections.rank_count(config.nproc_per_node)
        if corrections.address(endpoint) != endpoint:
            config.rdzv_endpoint = endpoint = corrections.address(endpoint)
    channel.send(
        "launch",
        backend=config.rdzv_backend,
        endpoint=endpoint,
        nodes=config.min_nodes,
        max_nodes=config.max_nodes,
        local_world=config.nproc_per_node,
    )
    if config.max_nodes > 1:
        sampler.start(None)


def attach(api: ModuleType) -> None:
    # The constructor, so that no frame of ours is on the stack while the job runs.
    construct = api.elastic_launch.__init__

    @functools.wraps(construct)
    def construct_and_report(self: Any, *arguments: Any, **keywords: Any) -> None:
        construct(self, *arguments, **keywords)
        _on_launch(getattr(self, "_config", None))

    api.elastic_launch.__init__ = construct_and_report
