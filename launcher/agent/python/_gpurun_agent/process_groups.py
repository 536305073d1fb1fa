"""Reports the calls that make and end process groups. Collectives are never wrapped."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from types import FrameType, ModuleType
from typing import Any, Callable
from urllib.parse import parse_qsl, urlparse

from . import channel, gpu_state, groups, identity, lifecycle, nccl_log, sampler

_CORRECTING = "GPURUN_CORRECTIONS" in os.environ
# Of the latest call.
_store: dict[str, object] = {}
_has_set_recorder = False


def _caller() -> str:
    """The innermost frame of the user's own code."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        path = frame.f_code.co_filename
        if not any(part in path for part in ("-packages/", "/lib/python", "_gpurun_agent", "<frozen")):
            return f"{path}:{frame.f_lineno}"
        frame = frame.f_back
    return ""


def _number(*choices: object) -> int | None:
    """The first that is set; PyTorch's -1 means unset."""
    return next((int(str(choice)) for choice in choices if choice not in (None, "", -1)), None)


def _describe_store(arguments: dict[str, Any]) -> dict[str, object]:
    if arguments.get("store") is not None:
        return {
            "method": "store",
            "rank": _number(arguments.get("rank")),
            "world": _number(arguments.get("world_size")),
        }
    url = urlparse(arguments.get("init_method") or "env://")
    query = dict(parse_qsl(url.query))
    env = os.environ if url.scheme == "env" else {}
    found: dict[str, object] = {
        "method": url.scheme,
        "rank": _number(arguments.get("rank"), query.get("rank"), env.get("RANK")),
        "world": _number(arguments.get("world_size"), query.get("world_size"), env.get("WORLD_SIZE")),
        "address": env.get("MASTER_ADDR", url.hostname),
        "port": env.get("MASTER_PORT", url.port),
    }
    if url.scheme == "file":
        found["file"] = os.path.abspath(url.path)
        if os.path.isfile(url.path) and os.path.getsize(url.path) > 0:
            found["file_changed"] = os.path.getmtime(url.path)
    return found


def _describe_build(c10d: ModuleType) -> dict[str, object]:
    torch = sys.modules["torch"]
    built_in = [
        name
        for name in ("gloo", "nccl", "mpi", "ucc", "xccl")
        if getattr(c10d, f"is_{name}_available", bool)()
    ]
    return {
        "torch": torch.__version__,
        "backends": ",".join(built_in),
        "gpu_build": torch.version.cuda or getattr(torch.version, "hip", None),
    }


def _before_init(c10d: ModuleType, arguments: dict[str, Any]) -> None:
    global _has_set_recorder
    nccl_log.redirect(arguments.get("backend"))
    _has_set_recorder = bool(groups.switch_recorder_on(arguments.get("backend")))
    timeout = arguments.get("timeout")
    if _CORRECTING:
        from . import corrections

        timeout = corrections.meeting_timeout() or timeout
    _store.clear()
    _store.update(channel.harmless(_describe_store)(arguments) or {})
    channel.send(
        "init",
        **_store,
        **_describe_build(c10d),
        backend=arguments.get("backend") and str(arguments["backend"]).lower(),
        timeout=None if timeout is None else timeout.total_seconds(),
        where=_caller(),
        index=identity.launcher_index(),
        spawned=None if identity.spawn_index is None else 1,
        parent=os.getppid(),
        local_world=os.environ.get("LOCAL_WORLD_SIZE") if "TORCHELASTIC_RUN_ID" in os.environ else None,
        interface=os.environ.get("GLOO_SOCKET_IFNAME"),
        network=channel.harmless(os.readlink)("/proc/self/ns/net"),
    )
    gpu_state.report_use()
    lifecycle.watch_for_failure()
    sampler.start()
    sampler.follow_groups(c10d)


def _wrap(
    function: Callable[..., Any],
    before: Callable[[dict[str, Any]], None],
    correct: str = "",
    after: Callable[[BaseException | None], None] = lambda error: None,
) -> Callable[..., Any]:
    """`correct` names the function in `corrections` that may change the arguments."""

    @channel.harmless
    def prepare(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any] | None:
        signature = inspect.signature(function)
        named = dict(signature.bind(*arguments, **keywords).arguments)
        corrects = _CORRECTING and bool(correct) and named.keys() <= signature.parameters.keys()
        if corrects:
            from . import corrections

            getattr(corrections, correct)(named)
        channel.harmless(before)(named)
        return named if corrects else None

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        corrected = prepare(arguments, keywords)
        try:
            result = function(*arguments, **keywords) if corrected is None else function(**corrected)
        except BaseException as error:
            channel.harmless(after)(error)
            # Leave this frame out of the traceback that the job prints.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        channel.harmless(after)(None)
        return result

    return wrapper


def attach(c10d: ModuleType) -> None:
    def after_init(error: BaseException | None) -> None:
        if _has_set_recorder:
            groups.withdraw_recorder_variables()
        if error is None:
            lanes = channel.harmless(groups.Groups(c10d).lanes)() or {}
            is_lazy = any(lane.is_asynchronous for lane in lanes.values())
            channel.send(
                "met", rank=c10d.get_rank(), world=c10d.get_world_size(), lazy=1 if is_lazy else None
            )
            if is_lazy:
                sampler.follow_connection()
        else:
            channel.send(
                "init_failed", error=f"{type(error).__name__}: {error}"[:2000], address=_store.get("address")
            )

    def before_destroy(arguments: dict[str, Any]) -> None:
        # A `finally` that leaves the group makes the other ranks fail before this one prints why.
        lifecycle.report_exception(sys.exc_info()[1], pending=True)
        sampler.pause()
        if arguments.get("group") is None:
            channel.send("left")

    module = vars(c10d)
    module["init_process_group"] = _wrap(
        c10d.init_process_group, functools.partial(_before_init, c10d), "correct_init", after_init
    )
    module["destroy_process_group"] = _wrap(
        c10d.destroy_process_group, before_destroy, after=lambda error: sampler.resume()
    )
    if _CORRECTING:
        from . import corrections

        corrections.lengthen_rendezvous(c10d)
        module["new_group"] = _wrap(c10d.new_group, lambda arguments: None, "correct_group")
