"""A backend for the CPU that behaves as NCCL does, after PyTorch's ProcessGroupNCCL.cpp.

Making a group connects nothing. An operation is counted, then blocks until its ranks have connected, and returns
before it has run. The caller spins later, in `.item()`. Send and recv are numbered apart, and share the fields of the
flight recorder, which is off unless a variable switches it on. Results that are read before a spin are undefined.

Importing this puts it in the place of "gloo". LAZY_ERROR is what connecting raises, unless NCCL_P2P_DISABLE is set.
With LAZY_DEAD_LINK, no operation from the one with that number on ever finishes.
"""

import ctypes
import datetime
import os
import pickle
import queue
import threading
import types

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import _create_work_from_future

_groups = []
_getenv = ctypes.CDLL(None).getenv
_getenv.restype = ctypes.c_void_p
_libc = ctypes.CDLL(None)
_item = torch.Tensor.item
_init = dist.init_process_group


def synchronize():
    while any(group.stream.unfinished_tasks for group in _groups):
        _libc.sched_yield()


def item(tensor):
    synchronize()
    return _item(tensor)


class LazyGroup(dist.ProcessGroup):
    def __init__(self, store, rank, size, timeout):
        super().__init__(rank, size)
        self.store, self.links, self.stream = store, {}, queue.Queue()
        self.collectives = self.transfers = 0
        self.enqueued = self.completed = -1
        self.uid = len(_groups)
        self.is_recorded = (
            _groups[0].is_recorded if _groups else bool(_getenv(b"TORCH_NCCL_TRACE_BUFFER_SIZE"))
        )
        _groups.append(self)
        threading.Thread(target=self.work, daemon=True).start()

    def getBackendName(self):
        return "lazy"

    def _get_backend(self, device):
        return self

    def _get_sequence_number_for_group(self):
        return self.collectives

    def work(self):
        while True:
            number, operation = self.stream.get()
            if number >= int(os.environ.get("LAZY_DEAD_LINK", 1 << 60)):
                threading.Event().wait()
            operation().wait()
            self.completed = number
            self.stream.task_done()

    def link(self, name, rank, size):
        if "LAZY_ERROR" in os.environ and "NCCL_P2P_DISABLE" not in os.environ:
            raise RuntimeError(os.environ["LAZY_ERROR"])
        if name not in self.links:
            store = dist.PrefixStore(name, self.store)
            self.links[name] = dist.ProcessGroupGloo(store, rank, size, datetime.timedelta(minutes=10))
        return self.links[name]

    def enqueue(self, number, operation, result):
        self.enqueued = number
        self.stream.put((number, operation))
        future = torch.futures.Future()
        future.set_result(result)
        return _create_work_from_future(future)

    def collective(self, name, *arguments):
        self.collectives += 1
        link = self.link("all", self.rank(), self.size())
        work = self.enqueue(self.collectives, lambda: getattr(link, name)(*arguments), arguments[0])
        # PyTorch copies its own bookkeeping to the host at once, which waits.
        if name != "allreduce" or not arguments[0][0].is_floating_point():
            synchronize()
        return work

    def allreduce(self, tensors, *options):
        return self.collective("allreduce", tensors)

    def broadcast(self, tensors, options):
        own = dist.BroadcastOptions()
        own.rootRank = options.rootRank
        return self.collective("broadcast", tensors, own)

    def allgather(self, outputs, inputs, *options):
        return self.collective("allgather", outputs, inputs)

    def barrier(self, *options, **named):
        # The real one is an all-reduce too, so it fits no other collective of the same number.
        self.collectives += 1
        link = self.link("all", self.rank(), self.size())
        work = self.enqueue(self.collectives, link.barrier, [])
        synchronize()
        return work

    def transfer(self, name, tensors, peer, tag):
        self.transfers += 1
        is_second = int(self.rank() > peer)
        link = self.link(f"{sorted([self.rank(), peer])}", is_second, 2)
        return self.enqueue(self.transfers, lambda: getattr(link, name)(tensors, 1 - is_second, tag), tensors)

    def send(self, tensors, peer, tag):
        return self.transfer("send", tensors, peer, tag)

    def recv(self, tensors, peer, tag):
        return self.transfer("recv", tensors, peer, tag)


def dump(*_):
    statuses = {
        str(group.uid): {
            "last_enqueued_collective": group.enqueued,
            "last_completed_collective": group.completed,
        }
        for group in _groups
        if group.is_recorded
    }
    return pickle.dumps({"pg_status": statuses})


def init_process_group(backend=None, *arguments, **keywords):
    return _init("lazy" if backend == "gloo" else backend, *arguments, **keywords)


# Native code has no Python frames, and the agent leaves out those that seem to be its own.
for function in (synchronize, item, init_process_group, *vars(LazyGroup).values()):
    if isinstance(function, types.FunctionType):
        function.__code__ = function.__code__.replace(co_filename="<native>/_gpurun_agent")

dist.Backend.register_backend("lazy", LazyGroup, **({} if torch.__version__ < "2" else {"devices": ["cpu"]}))
dist.init_process_group = init_process_group
torch.Tensor.item = item
torch._C._distributed_c10d._dump_nccl_trace = dump
