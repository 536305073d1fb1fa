"""What a failed process knows of the settings that it ran under: its Python and its proxy."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import FrameType

# What a proxy answers when it has not passed a request on.
_REFUSALS = (403, 407, 502, 503)


def _environment_that_has(module: str) -> str | None:
    """The Python of the activated environment, if torchrun gave this rank another and that one has the module."""
    import glob

    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if not prefix or "TORCHELASTIC_RUN_ID" not in os.environ or "PYTHON_EXEC" in os.environ:
        return None
    python = os.path.join(prefix, "bin", "python")
    place = os.path.join(glob.escape(prefix), "lib", "python*", "site-packages", module.partition(".")[0])
    has_it = glob.glob(place) or glob.glob(place + ".*") or glob.glob(place + "-*.dist-info")
    return (
        python if has_it and os.access(python, os.X_OK) and not os.path.samefile(prefix, sys.prefix) else None
    )


def proxied_loopback(frames: Iterable[FrameType]) -> str | None:
    """This host's own name, if these frames request a URL of it and the variables send that to a proxy."""
    request = sys.modules.get("urllib.request")
    if request is None or not request.getproxies():
        return None
    from urllib.parse import urlsplit

    for frame in frames:
        library = str(frame.f_globals.get("__name__")).partition(".")[0]
        if library not in ("urllib", "requests", "httpx") or frame.f_code.co_name not in (
            "urlopen",
            "request",
        ):
            continue
        target = frame.f_locals.get("url")
        url = urlsplit(str(getattr(target, "full_url", target)))
        host = url.hostname or ""
        if host in ("localhost", "::1", "0.0.0.0") or host.startswith("127."):
            has_proxy = not {url.scheme, "all"}.isdisjoint(request.getproxies())
            return host if has_proxy and not request.proxy_bypass(host) else None
    return None


def describe(error: BaseException) -> dict[str, object]:
    """More fields for the record of this exception."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return {
            "module": error.name,
            "python": sys.executable,
            "has_module": _environment_that_has(error.name),
        }
    import traceback

    status = getattr(error, "code", None) or getattr(getattr(error, "response", None), "status_code", None)
    # Without a status, the request got no answer. After a timeout it may have arrived all the same.
    is_refusal = status in _REFUSALS or (status is None and "refused" in str(error))
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    host = proxied_loopback(frames) if is_refusal else None
    return {"proxied": host, "no_proxy": sys.modules["urllib.request"].getproxies().get("no")} if host else {}
