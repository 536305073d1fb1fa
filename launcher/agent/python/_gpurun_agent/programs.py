"""What kind of program a process is about to start."""

from __future__ import annotations

import os

from .environment import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHELLS = ("sh", "bash", "dash")
_WRAPPERS = ("env", "exec", "nice", "nohup", "numactl", "taskset", "stdbuf", "time", "timeout")
_PROBES = frozenset(
    """uname hostname lscpu lspci lsb_release nproc getconf sysctl df free id whoami ps ifconfig dmesg sestatus
    cat head grep ls which whereis file ldd ldconfig objdump readelf nm ompi_info rpm pacman
    nvidia-smi rocm-smi rocminfo amd-smi ibstat ibv_devinfo pkg-config dpkg fc-list openssl
    cc c++ gcc g++ clang clang++ nvcc hipcc ptxas cuobjdump ld ninja cmake""".split()
)
_QUESTIONS = ("rev-parse", "describe", "status", "diff", "log", "show", "version")


def without_shell(command: Any) -> list[str]:
    """The words of the command, or of the simple command that it gives to `sh -c`."""
    parts = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
    words = [os.fsdecode(part) for part in parts]
    if len(words) < 3 or os.path.basename(words[0]) not in _SHELLS or words[1] != "-c":
        return words
    is_simple = not any(sign in words[2].replace(">&", ">") for sign in (*";&|`\n", "$(", ">>"))
    return words[2].split() if is_simple and words[2].strip() else words


def name_of(words: list[str]) -> str:
    """Never its arguments, which may hold secrets."""
    return os.path.basename(next((word for word in words if "=" not in word), "sh"))


def is_probe(words: list[str]) -> bool:
    """It only asks, or compiles."""
    if name_of(words) in _SHELLS and len(words) > 2 and words[1] == "-c":
        words = words[2].split()
    name = name_of(words)
    if name in ("git", "scontrol"):
        return any(word in _QUESTIONS for word in words)
    if name == "numactl":
        return all(word.startswith("-") for word in words[1:])
    # As in x86_64-linux-gnu-g++-12.
    return "--version" in words or name in _PROBES or name.rstrip("-0123456789").rpartition("-")[2] in _PROBES


def _is_python_script(word: str, path: str) -> bool:
    for file in [word] if "/" in word else [os.path.join(folder, word) for folder in path.split(":")]:
        if os.path.isfile(file) and os.access(file, os.R_OK):
            with open(file, "rb") as script:
                head = script.readline(256)
            return head.startswith(b"#!") and b"python" in head and b" -" not in head
    return False


def is_watched(words: list[str], env: Any) -> bool:
    """It is Python, and will load the agent, which then notes its changes too."""
    if env is not None and ("GPURUN_CHANGES" not in env or FOLDER not in env.get("PYTHONPATH", "")):
        return False
    if "GPURUN_CHANGES" not in os.environ or any(word.startswith("PYTHONPATH=") for word in words):
        return False
    while words and (
        os.path.basename(words[0]) in _WRAPPERS or "=" in words[0] or words[0][:1] in "-0123456789"
    ):
        if words[0] in ("-i", "-u", "--ignore-environment"):
            return False
        words = words[1:]
    if not words or not os.path.basename(words[0]).startswith("python"):
        return bool(words) and _is_python_script(words[0], (env or os.environ).get("PATH", ""))
    for word in words[1:]:
        if not word.startswith("-") or word in ("-c", "-m"):
            break
        if not word.startswith(("-W", "-X", "--")) and not set("IES").isdisjoint(word):
            return False
    return True
