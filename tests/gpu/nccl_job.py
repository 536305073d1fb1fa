"""DDP on NCCL, for the scenarios: torchrun … nccl_job.py healthy|hung|slow|duplicate|cpu-tensor

Ranks that must share a GPU tell NCCL that they are on different hosts, since it refuses them otherwise.
With TEST_LAZY_BACKEND it runs on the CPU, on the backend in tests/jobs.
"""

import os
import sys
import time

import torch
import torch.distributed as dist

MODE = sys.argv[1]
RANK = int(os.environ["RANK"])


def next_batch(step, device):
    time.sleep(0.05)
    if RANK == 1 and MODE == "slow":
        time.sleep(0.05)
    if RANK == 1 and MODE == "hung" and step == 5:
        time.sleep(3600)
    return torch.randn(64, 256, device=device)


def join():
    """Returns this rank's device."""
    if "TEST_LAZY_BACKEND" in os.environ:
        sys.path.append(os.path.join(os.path.dirname(__file__), "../jobs"))
        import lazy_backend  # noqa: F401

        dist.init_process_group("gloo")
        return "cpu"
    gpus = 1 if MODE == "duplicate" else torch.cuda.device_count()
    if gpus < int(os.environ["WORLD_SIZE"]) and MODE != "duplicate":
        os.environ.update(NCCL_HOSTID=f"rank{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.cuda.set_device(RANK % gpus)
    # No backend is named for the hang, as under FSDP2's init_device_mesh.
    dist.init_process_group(None if MODE == "hung" else "nccl")
    return "cuda"


def main():
    device = join()
    if MODE == "cpu-tensor":
        dist.all_reduce(torch.ones(1))
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(100 if MODE == "slow" else 20):
        optimizer.zero_grad()
        loss = model(next_batch(step, device)).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
