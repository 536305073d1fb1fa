"""What a process can tell about its GPUs. It starts nothing in the driver."""

from __future__ import annotations

import os
import re
import sys

from . import channel

_ABOUT_GPUS = re.compile(r"(?i)cuda|nccl|gpu|kernel image")
# What `confinement` and `may_remap` of gpurun/device_list.hpp look up.
_GRANT_VARIABLES = ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "NVIDIA_VISIBLE_DEVICES", "CUDA_MPS_PIPE_DIRECTORY")
_VARIABLE = "CUDA_VISIBLE_DEVICES"
_SETS_VARIABLE = re.compile(rf"""{_VARIABLE}["']\s*(\]\s*=[^=]|,|:)|{_VARIABLE}\s*=""")


def _mapped_files() -> list[str]:
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        return sorted({row[row.index("/") :].rstrip("\n") for row in maps if "/" in row})


@channel.harmless
def _driver_devices(only_in_use: bool) -> str | None:
    """The UUIDs that the driver shows this process, or those where it has a context. None before cuInit."""
    import ctypes
    import uuid

    driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    count, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    if driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return None
    # The second version names a MIG instance, and the first its GPU.
    get_uuid = getattr(driver, "cuDeviceGetUuid_v2", None) if only_in_use else None
    found = []
    for ordinal in range(count.value):
        if only_in_use:
            state = driver.cuDevicePrimaryCtxGetState(ordinal, ctypes.byref(flags), ctypes.byref(is_active))
            if state != 0 or not is_active.value:
                continue
        raw = ctypes.create_string_buffer(16)
        (get_uuid or driver.cuDeviceGetUuid)(raw, ordinal)
        found.append(f"GPU-{uuid.UUID(bytes=raw.raw)}")
    return ",".join(found)


@channel.harmless
def report_use() -> None:
    """So that gpurun can tell this process's Xids from a neighbour's."""
    channel.send("gpus", devices=os.environ.get(_VARIABLE), used=_driver_devices(only_in_use=True) or None)


@channel.harmless
def report_inventory(error: BaseException) -> None:
    """gpurun may be on another host, and Slurm may show each task other GPUs, so the probe runs from here."""
    if "GPURUN_HEAD" not in os.environ or not _ABOUT_GPUS.search(str(error)):
        return
    if type(error).__name__ in ("ChildFailedError", "ProcessRaisedException", "OutOfMemoryError"):
        return
    program = os.environ["GPURUN_HEAD"].split(":", 5)[4]
    ours, theirs = os.pipe()
    with open(ours, encoding="utf-8", errors="replace") as output:
        try:
            # The program gives up on a driver that hangs.
            actions = [(os.POSIX_SPAWN_DUP2, theirs, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
            pid = os.posix_spawn(program, [program, "--internal-probe"], os.environ, file_actions=actions)
        finally:
            os.close(theirs)
        text = output.read()
    os.waitpid(pid, 0)
    variables = {f"env.{name}": os.environ.get(name) for name in _GRANT_VARIABLES}
    channel.send("inventory", text=text, **variables)


def _line_that_sets_the_list() -> str | None:
    """Found by reading the user's modules, so that a healthy job pays nothing."""
    modules = (str(getattr(module, "__dict__", {}).get("__file__")) for module in list(sys.modules.values()))
    for path in [sys.argv[0], *modules]:
        if (
            not path.endswith(".py")
            or not os.path.isfile(path)
            or any(part in path for part in ("-packages/", "/lib/python", "_gpurun_agent"))
        ):
            continue
        with open(path, encoding="utf-8", errors="replace") as source:
            for number, line in enumerate(source, 1):
                if (
                    "environ" in line
                    and ".get(" not in line
                    and _SETS_VARIABLE.search(line.partition("#")[0])
                ):
                    return f"{path}:{number}"
    return None


def describe(inherited_list: str | None) -> dict[str, object]:
    files = _mapped_files()
    state: dict[str, object] = {}
    if any("/libcuda.so" in path for path in files):
        state.update(libraries="\n".join(files), driver_devices=_driver_devices(only_in_use=False))
    if os.environ.get(_VARIABLE) != inherited_list:
        state.update(visible_devices=os.environ.get(_VARIABLE), visible_devices_at=_line_that_sets_the_list())
    return state
