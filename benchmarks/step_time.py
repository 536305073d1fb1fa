"""A DDP job that prints the CPU time of the agent's thread as a share of the time that it trained."""

import os
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

SECONDS = 20


def agent_cpu_seconds() -> float:
    """The agent's thread is the one that Python runs and `threading` does not list."""
    unlisted = set(sys._current_frames()) - {thread.ident for thread in threading.enumerate()}
    return sum(time.clock_gettime(time.pthread_getcpuclockid(thread)) for thread in unlisted)


def main() -> None:
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.ones(64, 256)
    started, cpu_before = time.monotonic(), agent_cpu_seconds()
    while time.monotonic() - started < SECONDS:
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
    share = (agent_cpu_seconds() - cpu_before) / (time.monotonic() - started)
    Path(os.environ["RESULT_FILE"]).write_text(str(share))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
