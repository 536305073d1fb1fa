"""A DDP job that prints the median time of its steps. They are tiny, so that any overhead would show."""

import os
import statistics
import time

import torch
import torch.distributed as dist

STEPS = 1000


def main() -> None:
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.ones(64, 256)
    times = []
    for _ in range(STEPS):
        started = time.perf_counter()
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
        times.append(time.perf_counter() - started)
    if dist.get_rank() == 0:
        print(statistics.median(times), flush=True)
    dist.barrier()
    # Now and then Gloo's threads abort an interpreter that is shutting down (pytorch/pytorch#179291).
    os._exit(0)


if __name__ == "__main__":
    main()
