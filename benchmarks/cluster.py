"""The private Slurm cluster of the tests."""

from __future__ import annotations

import contextlib
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import ROOT


class Cluster:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder / "cluster")
        self.on_login = [str(ROOT / "tests/tools/cluster"), "on", self._folder, "login"]

    def control(self, action: str, *words: str) -> None:
        subprocess.run([self.on_login[0], action, self._folder, *words], check=True)

    def run(self, folder: Path, *command: str) -> str:
        return subprocess.run(
            [*self.on_login, *command], cwd=folder, capture_output=True, text=True, check=False
        ).stdout


@contextlib.contextmanager
def cluster_of(nodes: int, folder: Path) -> Iterator[Cluster]:
    cluster = Cluster(folder)
    cluster.control("up", str(nodes))
    try:
        yield cluster
    finally:
        cluster.control("down")


def wait_until(condition: Callable[[], object], seconds: float = 600) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
