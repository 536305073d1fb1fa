"""DDP with steps made of sleeps, and faults to switch on.

torchrun --standalone --nproc-per-node=2 paced.py --steps 60 --slow-rank 1
"""

import argparse
import os
import random
import time

import torch
import torch.distributed as dist

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=60)
parser.add_argument("--seconds", type=float, default=0.1, help="of a step")
parser.add_argument("--slow-rank", type=int)
parser.add_argument("--slow-from", type=int, default=0, help="without --slow-rank, all ranks slow down then")
parser.add_argument("--slower-by", type=float, default=0.0)
parser.add_argument("--nan-from", type=int)
parser.add_argument("--stuck-from", type=int, help="every rank's data then stops coming")
parser.add_argument(
    "--uneven", action="store_true", help="with a warm-up, evaluations, saves and uneven batches"
)
parser.add_argument("--until", help="a file that ends the training")
options = parser.parse_args()


def augment(step):
    if step >= options.slow_from and options.slow_rank in (None, dist.get_rank()):
        time.sleep(options.seconds * options.slower_by)


class Data(torch.utils.data.Dataset):
    def __len__(self):
        return options.steps

    def __getitem__(self, step):
        while step == options.stuck_from:
            time.sleep(1)
        if options.slower_by:
            augment(step)
        return torch.ones(4)


def chores(step, model):
    if step % 20 == 19 and dist.get_rank() == 0:
        for _ in range(5):
            time.sleep(options.seconds)
            model.module(torch.ones(4))
    if step % 7 == 6 and dist.get_rank() == 0:
        torch.save(model.state_dict(), "last.pt")
        time.sleep(options.seconds)


def main():
    if "RANK" not in os.environ:
        os.environ.update(RANK=os.environ["SLURM_PROCID"], WORLD_SIZE=os.environ["SLURM_NTASKS"])
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step, batch in enumerate(torch.utils.data.DataLoader(Data())):
        length = random.uniform(0.6, 1.4) * (4 if step < 3 else 1) if options.uneven else 1
        time.sleep(options.seconds * length)
        loss = model(batch).square().mean() * (float("nan") if step == options.nan_from else 1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if options.uneven:
            chores(step, model)
        if options.until and os.path.exists(options.until):
            os._exit(0)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
