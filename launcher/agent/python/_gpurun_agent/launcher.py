"""Reports torchrun's settings from inside it, wherever a script started it from."""

from __future__ import annotations

import functools
import os
import signal
import sys
from types import ModuleType
from typing import Any

from . import channel, sampler

_DEFAULT_C10D_PORT = "29400"


@channel.harmless
def _shield_from_warnings() -> int | None:
    """Slurm's `--signal` may go to every process of the step, and torchrun would die of it."""
    numbers = (signal.SIGUSR1, signal.SIGUSR2)
    asked_for = "SIGUSR" in os.environ.get("TORCHELASTIC_SIGNALS_TO_HANDLE", "") + " ".join(sys.argv)
    if "SLURM_JOB_ID" not in os.environ or asked_for:
        return None
    if any(signal.getsignal(number) != signal.SIG_DFL for number in numbers):
        return None
    for number in numbers:
        signal.signal(number, lambda *_: None)  # The ranks would inherit SIG_IGN.
    return 1


@channel.harmless
def _on_launch(config: Any) -> None:
    os.environ.pop("GPURUN_RANK", None)  # Under mpirun it had been taken for a rank itself.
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
        node_rank=config.rdzv_configs.get("rank") if config.rdzv_backend == "static" else None,
        run_id=config.run_id,
        is_host=config.rdzv_configs.get("is_host"),
        shielded=_shield_from_warnings(),
    )
    sampler.start()
    sampler.follow_launcher()


def attach(api: ModuleType) -> None:
    # The constructor, so that no frame of ours is on the stack while the job runs.
    construct = api.elastic_launch.__init__

    @functools.wraps(construct)
    def construct_and_report(self: Any, *arguments: Any, **keywords: Any) -> None:
        construct(self, *arguments, **keywords)
        _on_launch(getattr(self, "_config", None))

    api.elastic_launch.__init__ = construct_and_report
