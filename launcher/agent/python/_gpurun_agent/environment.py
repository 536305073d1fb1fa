"""Keeps the agent's folder on PYTHONPATH for the programs that this process starts, and out of its sight."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Callable, Mapping

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_LAUNCHERS_MARKS = ("TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK")
_LONGEST_SCRIPT = 1 << 20

# These change the process's real variables, which its children get, and leave `os.environ` alone.
put = os.putenv
unset = os.unsetenv
# Each is called with the name of a variable that the job is about to set, or with None before it starts a program.
observers: list[Callable[[str | None], None]] = []


def with_agent(path: str | None) -> str:
    entries = path.split(":") if path else []
    return ":".join(entries if FOLDER in entries else [FOLDER, *entries])


def _forget_working_folder() -> None:
    """gpurun adds an empty entry for a script that appends, and this process started before that line."""
    import site

    here = os.getcwd()
    listed = []
    for folder in filter(os.path.isdir, [*site.getsitepackages(), site.getusersitepackages()]):
        for name in os.listdir(folder):
            if name.endswith(".pth"):
                with open(os.path.join(folder, name), errors="replace") as file:
                    listed += [os.path.normpath(line.strip()) for line in file]
    sys.path.remove(here)
    if here in listed:
        sys.path.append(here)


def _builds_on_path(words: list[str]) -> bool:
    """Whether a shell command, or a script that it names, would notice that PYTHONPATH is set."""
    for before, word in zip(["sh", *words], words):
        if "PYTHONPATH" in word:
            return True
        may_be_script = before.endswith(("sh", "source", ".", ";", "&")) or word.endswith(".sh")
        if may_be_script and os.path.isfile(word) and os.path.getsize(word) < _LONGEST_SCRIPT:
            with open(word, "rb") as file:
                text = file.read()
            if b"PYTHONPATH" in text and b"\0" not in text:
                return True
    return False


def words_of(command: Any) -> list[str]:
    """Of a list of arguments, or of a line for the shell."""
    parts = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
    return [word for part in parts for word in os.fsdecode(part).split()]


def _prepare(command: Any, env: Mapping[Any, Any] | None) -> Mapping[Any, Any] | None:
    """The variables for a program that is about to start."""
    try:
        for observe in observers:
            observe(None)
        given = os.environ if env is None else env
        if "GPURUN_AGENT_SOCKET" not in given:
            return env
        path = given.get("PYTHONPATH")
        words = words_of(command)
        is_python = os.path.basename(words[0]).startswith("python")
        if not path and not is_python and _builds_on_path(words):
            if env is None:
                unset("PYTHONPATH")
            return env
        if env is None:
            put("PYTHONPATH", with_agent(path))
        return None if env is None else {**env, "PYTHONPATH": with_agent(path)}
    except Exception:
        return env


def _through(
    function: Callable[..., Any],
    before: Callable[..., tuple[Any, ...]],
    after: Callable[[], None] = lambda: None,
) -> Callable[..., Any]:
    """`before` takes the positional arguments, and returns those to use."""

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*(arguments if keywords else before(*arguments)), **keywords)
        except BaseException as error:
            # Leave this frame out of the traceback that the job prints.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        finally:
            after()

    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(wrapper, name, getattr(function, name))
    wrapper.__module__ = "os" if wrapper.__module__ == "posix" else wrapper.__module__  # For pickle.
    vars(wrapper)["__wrapped__"] = function
    return wrapper


def _restore_path() -> None:
    put("PYTHONPATH", with_agent(os.environ.get("PYTHONPATH")))


def _before_putenv(*arguments: Any) -> tuple[Any, ...]:
    if len(arguments) != 2 or not all(isinstance(part, (str, bytes)) for part in arguments):
        return arguments
    name, value = map(os.fsdecode, arguments)
    for observe in observers:
        observe(name)
    return (name, with_agent(value)) if name == "PYTHONPATH" else arguments


def _before_system(*arguments: Any) -> tuple[Any, ...]:
    _prepare(arguments, None)
    return arguments


def _before_execve(*arguments: Any) -> tuple[Any, ...]:
    return (*arguments[:2], _prepare(arguments[1], arguments[2])) if len(arguments) == 3 else arguments


def _before_popen(*arguments: Any) -> tuple[Any, ...]:
    popen, command, *others = arguments[:7]
    if not isinstance(command, (str, bytes, os.PathLike)):
        command = list(command)  # It may be a generator.
    return (popen, command, *others, _prepare(command, arguments[7]), *arguments[8:])


def attach(subprocess: ModuleType) -> None:
    start = subprocess.Popen._execute_child
    if start.__code__.co_varnames[7] == "env":
        subprocess.Popen._execute_child = _through(start, _before_popen, _restore_path)


def install() -> None:
    if "GPURUN_RANK" not in os.environ and any(name in os.environ for name in _LAUNCHERS_MARKS):
        # By this gpurun tells a rank from what the rank has detached.
        os.environ["GPURUN_RANK"] = str(os.getsid(0))
    entries = os.environ.get("PYTHONPATH", "").split(":")
    rest = [entry for entry in entries if not entry or os.path.abspath(entry) != FOLDER]
    if len(rest) == len(entries):
        return
    os.environ["PYTHONPATH"] = ":".join(rest)
    if not os.environ["PYTHONPATH"]:
        del os.environ["PYTHONPATH"]
    _restore_path()
    module = vars(os)
    module["putenv"] = _through(put, _before_putenv)
    module["system"] = _through(os.system, _before_system, _restore_path)
    module["execve"] = _through(os.execve, _before_execve)
    if "putenv" in vars(os.environ):  # Python 3.8
        vars(os.environ)["putenv"] = os.putenv
    if rest == [""]:
        _forget_working_folder()
