"""Python loads this into the tests' jobs. Collecting PyTorch's objects is a third of so short a job's time."""

import atexit
import gc

gc.set_threshold(1_000_000)
atexit.register(gc.freeze)
