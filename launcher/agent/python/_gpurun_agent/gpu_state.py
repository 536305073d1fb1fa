"""What a failed process can tell about its GPUs. It is only looked up after an exception."""

from __future__ import annotations

import os
import re
import sys

_VARIABLE = "CUDA_VISIBLE_DEVICES"
_SETS_VARIABLE = re.compile(rf"""{_VARIABLE}["']\s*(\]\s*=[^=]|,|:)|{_VARIABLE}\s*=""")


def _mapped_files() -> list[str]:
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        return sorted({row[row.index("/") :].rstrip("\n") for row in maps if "/" in row})


def _devices_in_use() -> str | None:
    """The UUIDs that the driver shows this process. Asking starts nothing: before cuInit it just fails."""
    import ctypes
    import uuid

    driver = ctypes.CDLL("libcuda.so.1")
    count = ctypes.c_int()
    if driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return None
    found = []
    for ordinal in range(count.value):
        raw = ctypes.create_string_buffer(16)
        driver.cuDeviceGetUuid(raw, ordinal)
        found.append(f"GPU-{uuid.UUID(bytes=raw.raw)}")
    return ",".join(found)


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
        state.update(libraries="\n".join(files), driver_devices=_devices_in_use())
    if os.environ.get(_VARIABLE) != inherited_list:
        state.update(visible_devices=os.environ.get(_VARIABLE), visible_devices_at=_line_that_sets_the_list())
    return state
