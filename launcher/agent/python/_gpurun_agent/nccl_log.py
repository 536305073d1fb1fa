"""Has NCCL write its warnings to a file that gpurun reads, unless the job chooses a log of its own."""

from __future__ import annotations

import os
import pwd
import sys

from . import channel, environment

_VARIABLES = ("NCCL_DEBUG", "NCCL_DEBUG_FILE")
# Before this one, NCCL prints its version to stdout at any level.
_FIRST_QUIET_VERSION = (2, 22)
_is_set = False


def _is_users_choice() -> bool:
    if any(name in os.environ for name in _VARIABLES):
        return True
    # NCCL takes the home folder from the user database, and variables would beat its files.
    homes = (os.environ.get("HOME"), channel.harmless(lambda: pwd.getpwuid(os.getuid()).pw_dir)())
    paths = [
        os.environ.get("NCCL_CONF_FILE", ""),
        "/etc/nccl.conf",
        *(f"{home}/.nccl.conf" for home in homes),
    ]
    for path in filter(os.path.isfile, paths):
        with open(path, "rb") as file:
            if b"NCCL_DEBUG" in file.read():
                return True
    return False


@channel.harmless
def withdraw(name: str | None = None) -> None:
    """NCCL reads the variables once. They must not reach another program, or defeat the job's own."""
    global _is_set
    if _is_set and (name is None or name in _VARIABLES):
        _is_set = False
        for variable in _VARIABLES:
            environment.unset(variable)


@channel.harmless
def redirect(backend: object) -> None:
    global _is_set
    folder = os.path.dirname(os.environ["GPURUN_AGENT_SOCKET"])
    # Without the folder, as on another host, NCCL would log to stdout.
    if "nccl" not in str(backend or "nccl").lower() or not os.path.isdir(folder) or _is_users_choice():
        return
    if sys.modules["torch"].cuda.nccl.version() < _FIRST_QUIET_VERSION:
        return
    # Not in `os.environ`, where the job's own `setdefault` would find them set.
    environment.put("NCCL_DEBUG", "WARN")
    environment.put("NCCL_DEBUG_FILE", f"{folder}/nccl.%h.%p.log")
    _is_set = True


environment.observers.append(withdraw)
