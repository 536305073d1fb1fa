"""Where a step's time goes, from looks at the training thread's frames a few times in each step."""

from __future__ import annotations

import collections
import functools
import re
import time
from types import FrameType
from typing import TYPE_CHECKING

from . import stacks

if TYPE_CHECKING:
    from .training import Steps

_SHORTEST_INTERVAL = 0.029
_LOOKS_IN_A_STEP = 9.3
# Until then there are few steps to judge by, so each is looked at more closely.
_EARLY_STEPS = 50
_SHORTEST_EARLY_INTERVAL = 0.011
_LONGEST_GAP = 0.25
_WARM_UP_STEPS = 3
# A longer step had a save or an evaluation in it.
_LONGEST_TYPICAL = 1.3
_TOLD_PLACES = 5
# A collective, or a backward pass with one in it, is the innermost frame. Both take longer on a rank that waits.
_SYNCING_FILES = (
    "/torch/distributed/",
    "/torch/nn/parallel/",
    "/torch/autograd/graph.py",
    "/torch/autograd/__init__.py",
    "/torch/cuda/__init__.py",
    "/torch/cuda/streams.py",
    "/torch/_ops.py",
    "/deepspeed/comm/",
)
# With a GPU, a rank waits wherever it next needs a result.
_SYNCING_LINE = re.compile(r"\.(?:item|cpu|cuda|to|tolist|numpy|nonzero|wait)\(|\bfloat\(|\{loss\b")
_PHASES = (
    ("/torch/utils/data/", "data"),
    ("/torch/autograd/", "backward"),
    ("/torch/nn/modules/", "forward"),
    ("/torch/optim/", "optimizer"),
)


@functools.lru_cache(maxsize=4096)
def _phase_in(path: str) -> str | None:
    return next((phase for part, phase in _PHASES if part in path), None)


@functools.lru_cache(maxsize=4096)
def _syncs(path: str) -> bool:
    return any(part in path for part in _SYNCING_FILES)


class Pace:
    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.uses_gpu = False
        self._looked_at = time.monotonic()
        # Of the step under way: its number, and the seconds at each place. The place None is syncing.
        self._open_step = 0
        self._open: dict[tuple[str, str] | None, float] = {}
        # Of the typical steps since the last sample.
        self._count = 0
        self._seconds = self._syncing = self._syncing_squared = 0.0
        self._places: collections.defaultdict[tuple[str, str], float] = collections.defaultdict(float)

    def interval(self) -> float:
        """It shrinks again with the next step, and grows while none comes."""
        lasted = max(self.steps.typical_seconds() or 0, (time.monotonic() - self.steps.last_at) / 10)
        shortest = _SHORTEST_EARLY_INTERVAL if self.steps.count < _EARLY_STEPS else _SHORTEST_INTERVAL
        return min(max(lasted / _LOOKS_IN_A_STEP, shortest), 1)

    def look(self, frames: list[FrameType]) -> None:
        now = time.monotonic()
        seconds, self._looked_at = now - self._looked_at, now
        # The first look comes late, and so does one after a pause. It can't speak for all the steps since.
        if seconds > _LONGEST_GAP and len(self.steps.finished) > 1:
            self.steps.finished.clear()
            seconds = 0
        self._close_steps()
        if not frames:
            return
        place = None
        if not _syncs(frames[0].f_code.co_filename) and not (
            self.uses_gpu and _SYNCING_LINE.search(stacks.line_of(frames[0]))
        ):
            phase = next(filter(None, (_phase_in(frame.f_code.co_filename) for frame in frames)), "other")
            place = (phase, stacks.place_of(stacks.own_frame(frames) or frames[0]))
        self._open[place] = self._open.get(place, 0) + seconds

    def _close_steps(self) -> None:
        longest = _LONGEST_TYPICAL * (self.steps.typical_seconds() or 0) if self.steps.finished else 0
        while self.steps.finished:
            number, seconds = self.steps.finished.popleft()
            if number <= _WARM_UP_STEPS or seconds > longest:
                continue
            self._count += 1
            self._seconds += seconds
            for place, spent in self._open.items() if number == self._open_step else ():
                if place is None:
                    self._syncing += spent
                    self._syncing_squared += spent * spent
                else:
                    self._places[place] += spent
        if self._open_step != self.steps.count:
            self._open_step, self._open = self.steps.count, {}

    def take(self) -> dict[str, object]:
        """The fields of a sample. Each step is in one sample only."""
        fields = self.steps.describe()
        if self._count:
            longest = sorted(self._places.items(), key=lambda entry: -entry[1])[:_TOLD_PLACES]
            fields["pace"] = (
                f"{self._count} {self._seconds:.5f} {self._syncing:.5f} {self._syncing_squared:.8f}"
            )
            phases: collections.defaultdict[str, float] = collections.defaultdict(float)
            for (phase, _), spent in self._places.items():
                phases[phase] += spent
            fields["phases"] = ",".join(f"{phase}={spent:.4f}" for phase, spent in phases.items())
            fields["places"] = "\n".join(f"{spent:.4f} {phase} {place}" for (phase, place), spent in longest)
        self._count, self._seconds, self._syncing, self._syncing_squared = 0, 0.0, 0.0, 0.0
        self._places.clear()
        return fields
