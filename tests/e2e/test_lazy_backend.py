"""Meetings, hangs and repairs on a backend that connects late and returns early, as NCCL does."""

import time

import pytest
from harness import JOBS, assert_ended, free_port, taken_port, torchrun, wait_until

LAZY = {"TEST_LAZY_BACKEND": "1"}
# Eight ranks would be 2 x 2 x 2, and too many for a small machine. So the pairs 0-1 and 2-3 are both tensor and
# pipeline parallel.
PARALLEL = """
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    pair = [dist.new_group(ranks) for ranks in ([0, 1], [2, 3])][rank // 2]
    data = [dist.new_group(ranks) for ranks in ([0, 2], [1, 3])][rank % 2]
    value = torch.ones(1)
    for step in range(4):
        if (rank, step) == (2, 2):
            {}
        dist.recv(value, rank - 1, pair) if rank % 2 else dist.send(value, rank + 1, pair)
        value.item()
        dist.all_reduce(value, group=pair)
        dist.all_reduce(value, group=data)
        value.item()
    finish(0)
"""


def test_a_healthy_job(every_torch):
    result = every_torch.run(
        torchrun("healthy.py"), "--hang-timeout=20s", "--rendezvous-timeout=20s", env=LAZY
    )
    assert (result.status, result.out.count("TRAINED"), result.messages) == (0, 2, "")


def test_a_stuck_rank_while_the_other_spins(every_torch):
    result = every_torch.run(torchrun("stuck_rank.py", "block"), "--hang-timeout=3s", env=LAZY)
    assert_ended(result, "hang.collective", "for rank 1", "in step")
    assert result.cause["rank"] == 1 and "get_stuck" in result.cause["frame"]


def test_without_a_deadline_the_counts_alone_show_the_hang(box):
    process = box.start(torchrun("stuck_rank.py", "sleep"), env={**LAZY, "TEST_WITH_DDP": "1"})
    wait_until(lambda: "rank 0: waiting in a collective" in box.gpurun("stacks", process.pid).out)
    time.sleep(4)
    process.terminate()
    cause = box.finish(process).cause
    assert (cause["id"], cause["rank"]) == ("hang.collective", 1)


@pytest.mark.parametrize("every_torch", ["newest", "2.6"], indirect=True)
def test_a_collective_that_all_have_entered(every_torch):
    result = every_torch.run(torchrun("healthy.py"), "--hang-timeout=3s", env={**LAZY, "LAZY_DEAD_LINK": "8"})
    assert_ended(result, "hang.collective", "which every rank has entered")
    assert result.cause["rank"] is None


def test_with_several_groups_the_rank_behind_a_recv_is_named(box):
    result = box.run(
        torchrun(box.script(PARALLEL.format("time.sleep(1000)")), ranks=4), "--hang-timeout=4s", env=LAZY
    )
    assert_ended(result, "hang.collective", "rank 3: waiting in a send or recv")
    assert result.cause["rank"] == 2 and "job.py:13" in result.cause["frame"]


def test_a_pipeline_passes_any_deadline(box):
    """Its second recv has the number of its last collective."""
    script = box.script("""
        dist.init_process_group("gloo")
        value = torch.ones(1)
        dist.all_reduce(value)
        dist.all_reduce(value)
        for pause in (0, 6):
            time.sleep(pause * (1 - dist.get_rank()))
            dist.recv(value, 0) if dist.get_rank() else dist.send(value, 1)
            value.item()
        finish(0)
    """)
    result = box.run(torchrun(script), "--hang-timeout=3s", env=LAZY)
    assert (result.status, result.messages) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "words"), [("rank=1, world_size=2", "claimed twice"), ("world_size=3 + rank", "world size")]
)
def test_ranks_that_can_never_connect(box, arguments, words):
    script = box.script(
        f'rank = int(os.environ["RANK"])\ndist.init_process_group("gloo", **{{"rank": rank, **dict({arguments})}})\ntrain()'
    )
    assert_ended(box.run(torchrun(script), env=LAZY), "rendezvous.bad-rank", words)


def test_ranks_that_never_need_each_other_may_claim_what_they_like(box):
    script = box.script('dist.init_process_group("gloo", rank=1, world_size=2)\ntime.sleep(4)')
    result = box.run(torchrun(script), "--rendezvous-timeout=2s", env=LAZY)
    assert (result.status, result.messages) == (0, "")


def test_a_rank_that_never_calls(box):
    script = box.script(
        'time.sleep(1000 * int(os.environ["RANK"]))\ndist.init_process_group("gloo")\ntrain()'
    )
    result = box.run(torchrun(script), "--rendezvous-timeout=3s", env=LAZY)
    assert_ended(result, "rendezvous.timeout", "1 of 2 ranks have joined")
    assert result.cause["rank"] == 1


def test_a_rank_that_loads_its_model_after_the_call_is_not_late(box):
    script = box.script('dist.init_process_group("gloo")\ntime.sleep(10 * dist.get_rank())\ntrain()')
    result = box.run(torchrun(script), "--rendezvous-timeout=5s", env=LAZY)
    assert (result.status, result.messages) == (0, "")


def test_a_taken_port_is_repaired(box):
    with taken_port(free_port()) as port:
        result = box.run(
            ["torchrun", f"--master_port={port}", "--nproc_per_node=2", JOBS / "healthy.py"], env=LAZY
        )
    assert (result.status, result.corrections, result.out.count("TRAINED")) == (0, ["port"], 2)


def test_an_error_at_the_first_collective_is_repaired(box):
    error = "NCCL error: unhandled cuda error\nLast error:\nCuda failure 217 'peer access is not supported between these two devices'"
    result = box.run(
        torchrun("healthy.py"), "--allow=slower", env={**LAZY, "LAZY_ERROR": error, "TEST_WITH_DDP": "1"}
    )
    assert (result.status, result.corrections, result.out.count("TRAINED")) == (0, ["nccl-no-p2p"], 2)
