"""DDP that saves and resumes exactly, with steps made of sleeps, and faults at chosen steps.

torchrun --standalone --nproc-per-node=2 checkpointed.py --steps 40 --fault 25:kill

Rank 0 appends its own account of its time to the file `clock`. SIGUSR1 has the job save after its present step.
"""

import argparse
import datetime
import errno
import os
import signal
import time
from pathlib import Path

import torch
import torch.distributed as dist

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=40)
parser.add_argument("--seconds", type=float, default=0.05, help="of a step")
parser.add_argument("--every", type=int, default=10, help="steps between saves")
parser.add_argument("--save-seconds", type=float, default=0.0)
parser.add_argument("--timeout", type=float, default=1800, help="of the collectives")
parser.add_argument("--in-place", action="store_true", help="save under the final name, not through a rename")
parser.add_argument("--no-resume", action="store_true")
parser.add_argument(
    "--fault",
    action="append",
    default=[],
    help="STEP:KIND, met once by the last rank: kill, hang, stale, ecc, bug or mark. Always met: loop. In a save: torn.",
)
options = parser.parse_args()
told_to_save = False


def is_due(step, kind):
    mark = Path(f"met-{step}-{kind}")
    if f"{step}:{kind}" not in options.fault or (mark.exists() and kind != "loop"):
        return False
    mark.touch()
    return True


def meet_faults(step):
    if is_due(step, "kill") or is_due(step, "loop"):
        os.kill(os.getpid(), signal.SIGKILL)
    if is_due(step, "hang"):
        time.sleep(3600)
    if is_due(step, "stale"):
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE), "/data/shard-7.tar")
    if is_due(step, "ecc"):
        raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
    if is_due(step, "bug"):
        raise KeyError("lr")
    is_due(step, "mark")


def record(kind, step, since):
    if dist.get_rank() == 0:
        with open("clock", "a") as clock:
            print(kind, step, since, time.time(), file=clock)


class SlowToWrite:
    def __init__(self, step):
        self.step = step

    def __reduce__(self):
        time.sleep(options.save_seconds)
        if is_due(self.step, "torn"):
            os.kill(os.getpid(), signal.SIGKILL)
        return int, (self.step,)


def save(step, model, optimizer):
    global told_to_save
    told_to_save = False
    since, name = time.time(), f"step-{step:05}.pt"
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": SlowToWrite(step)}
    torch.save(state, name if options.in_place else "partial")
    if not options.in_place:
        os.replace("partial", name)
    record("save", step, since)


def resume(model, optimizer):
    saved = sorted(Path().glob("step-*.pt"))
    if not saved or options.no_resume:
        return 0
    state = torch.load(saved[-1], weights_only=False)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return state["step"]


def on_signal(*_):
    global told_to_save
    told_to_save = True


def main():
    if "RANK" not in os.environ:
        os.environ.update(RANK=os.environ["SLURM_PROCID"], WORLD_SIZE=os.environ["SLURM_NTASKS"])
    signal.signal(signal.SIGUSR1, on_signal)
    dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=options.timeout))
    rank, world = dist.get_rank(), dist.get_world_size()
    print(f"rank {rank} of {world} on {os.uname().nodename}\n", end="", flush=True)
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for step in range(resume(model, optimizer) + 1, options.steps + 1):
        since = time.time()
        time.sleep(options.seconds)
        if rank == world - 1:
            meet_faults(step)
        batch = torch.randn(8, 4, generator=torch.Generator().manual_seed(step * world + rank))
        loss = (model(batch) - batch[:, :1].square()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        record("step", step, since)
        if rank == 0 and (step % options.every == 0 or told_to_save):
            save(step, model, optimizer)
    if rank == 0:
        print(f"DONE loss={loss.item():.6f}\n", end="", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
