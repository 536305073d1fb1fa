"""A small, real DDP training on the CPU: torchrun --nproc_per_node=2 train.py"""

import sys

import torch
import torch.distributed as dist


def main() -> None:
    dist.init_process_group("gloo")
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    torch.manual_seed(dist.get_rank())
    for step in range(1, 31):
        inputs = torch.randn(32, 4)
        loss = torch.nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 10 == 0 and dist.get_rank() == 0:
            sys.stdout.write(f"step {step} loss {loss.item():.5f}\n")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
