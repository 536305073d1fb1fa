"""Silent hangs are named, and healthy quiet jobs are left alone."""

import os
import select
import signal
import socket
import subprocess
import time

import pytest
from harness import GPURUN, JOBS, TOOLS, assert_ended, free_port, taken_port, torchrun, wait_until


def spawning_script(box, call, ranks=2):
    return box.script(f"""
        def work(index):
            os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="{free_port()}")
            {call}
            train()

        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, nprocs={ranks})
    """)


def test_a_rank_outside_the_world(any_torch):
    script = any_torch.write(
        "job.py", (JOBS / "rank_out_of_range.py").read_text().replace("29611", str(free_port()))
    )
    assert_ended(
        any_torch.run(["python", script]),
        "rendezvous.bad-rank",
        "CUDA_VISIBLE_DEVICES",
        "--allow changes-results",
    )
    result = any_torch.run(["python", script], "--allow", "changes-results")
    assert result.status == 0 and "TRAINED rank=0 world=1" in result.out and "`rank == 0`" in result.messages


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ('dist.init_process_group("gloo", rank=1, world_size=2)', "claimed twice"),
        ('dist.init_process_group("gloo", rank=rank, world_size=3 + rank)', "disagree on world size"),
        (
            f'dist.init_process_group("gloo", f"tcp://127.0.0.1:{{{free_port()} - rank}}", rank=rank, world_size=2)',
            "disagree on port",
        ),
    ],
    ids=["rank", "world", "port"],
)
def test_ranks_that_can_never_meet(box, call, words):
    result = box.run(torchrun(box.script(f'rank = int(os.environ["RANK"])\n{call}\ntrain()')))
    assert_ended(result, "rendezvous.bad-rank", words)


def test_ranks_that_disagree_on_the_backend(box):
    script = box.script('dist.init_process_group(["gloo", "slow"][int(os.environ["RANK"])])')
    plugin = 'import time, torch.distributed as d\nd.Backend.register_backend("slow", lambda *_: time.sleep(1000), devices=["cpu"])\n'
    box.write(script, plugin + box.read(script))
    assert_ended(box.run(torchrun(script)), "rendezvous.bad-rank", "disagree on backend")


def test_spawned_ranks_that_each_pick_a_port(box):
    call = f'dist.init_process_group("gloo", f"tcp://127.0.0.1:{{{free_port()} - index}}", rank=index, world_size=2)'
    assert_ended(box.run(["python", spawning_script(box, call)]), "rendezvous.bad-rank", "disagree on port")


def test_a_sweep_of_jobs_is_healthy(box):
    one, other = (
        " ".join(torchrun("healthy_quiet.py", "late-init-sleep", "--seconds", "2", ranks=n)) for n in (2, 3)
    )
    result = box.run(f"{one} & {other} && wait $!")
    assert (result.status, len(result.losses), result.messages) == (0, 5, "")


def test_a_short_timeout_is_lengthened(any_torch):
    script = any_torch.script("""
        import datetime
        time.sleep(6 * int(os.environ["RANK"]))
        dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=1))
        train()
    """)
    result = any_torch.run(torchrun(script))
    any_torch.assert_trained(result)
    assert (result.cause["id"], result.corrections) == ("rendezvous.timeout", ["timeout"])


def test_a_longer_meeting_leaves_the_collectives_their_own_timeout(any_torch):
    script = any_torch.script("""
        import datetime
        dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=3))
        time.sleep(1000) if dist.get_rank() == 1 else dist.all_reduce(torch.ones(1))
    """)
    result = any_torch.run(torchrun(script), "--apply", "timeout:3s->10m")
    assert result.status == 1 and "Timed out waiting 3000ms" in result.err


def test_a_script_may_expect_its_own_short_timeout(box):
    script = box.script(f"""
        import contextlib, datetime
        with contextlib.suppress(RuntimeError):
            dist.init_process_group("gloo", "tcp://127.0.0.1:{free_port()}", datetime.timedelta(seconds=1), 2, 2)
    """)
    result = box.run(["python", script])
    assert (result.status, result.messages) == (0, "")


@pytest.mark.parametrize(
    "form", ["--master_port={}", "--rdzv_backend=c10d --rdzv_endpoint=127.0.0.1:{}"], ids=["static", "c10d"]
)
def test_a_missing_node(any_torch, form):
    port = free_port()
    result = any_torch.run(
        ["torchrun", "--nnodes=2", *form.format(port).split(), JOBS / "missing_node.py"],
        "--rendezvous-timeout",
        "4s",
    )
    assert_ended(result, "rendezvous.timeout", f"1 of 2 nodes have joined at 127.0.0.1:{port}")
    assert result.attempts == 1 and any_torch.survivors() == []


def second_node(address, port):
    return [
        "torchrun",
        "--nnodes=2",
        "--node_rank=1",
        f"--master_addr={address}",
        f"--master_port={port}",
        JOBS / "missing_node.py",
    ]


def test_a_master_that_refuses_is_retried_by_a_node_that_acts_alone(box):
    box.write("gpurun.yaml", "on: [{cause: rendezvous.timeout, action: retry, times: 1, backoff: 100ms}]")
    job, flags = second_node("127.0.0.1", free_port()), ["--rendezvous-timeout", "2s", "--no-agent"]
    member = box.run(job, *flags)
    assert_ended(member, "rendezvous.timeout", "no retry: member 0 was never reached")
    alone = box.run(job, *flags, "--members", "1")
    assert_ended(alone, "rendezvous.timeout", "refused", "in 100ms")
    assert (member.attempts, alone.attempts) == (1, 2)


def test_a_master_that_is_not_a_store(box):
    with taken_port() as port:
        result = box.run(second_node("127.0.0.1", port), "--rendezvous-timeout", "2s", "--grace", "1s")
    assert_ended(result, "rendezvous.timeout", "not a store")


def on_two_hosts(box, script):
    """Root is needed for the hosts, and a user namespace gives it."""
    as_root = [] if os.geteuid() == 0 else ["unshare", "--map-root-user"]
    return box.plain(*as_root, TOOLS / "two-hosts", "sh", "-c", script)


@pytest.mark.parametrize(("address", "words"), [("no-such-node", "no such name"), ("10.77.0.9", "no answer")])
def test_a_master_that_is_not_there(box, address, words):
    job = " ".join(map(str, second_node(address, 29500)))
    result = on_two_hosts(
        box, f"[ $NODE_RANK = 0 ] || {GPURUN} --report report.json --rendezvous-timeout 2s --grace 1s {job}"
    )
    assert_ended(result, "rendezvous.timeout", words)


def test_a_store_file_that_the_hosts_do_not_share(box):
    job = f"python {JOBS}/file_store_unshared.py --rank $NODE_RANK"
    result = on_two_hosts(box, f"{GPURUN} --report report.json --rendezvous-timeout 2s {job}")
    assert_ended(
        result, "rendezvous.unshared-file", "local file system", "arrived: rank 0", "arrived: rank 1"
    )


def test_a_stale_store_file(box):
    script = box.script(
        'dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=0, world_size=2)'
    )
    assert "is stale" not in box.run(["python", script], "--rendezvous-timeout", "1s").messages
    os.utime(box.folder / "store", (0, 0))
    assert_ended(
        box.run(["python", script], "--rendezvous-timeout", "1s"), "rendezvous.unshared-file", "is stale"
    )


@pytest.mark.parametrize("mode", ["sleep", "block", "spin"])
def test_a_stuck_rank(any_torch, mode):
    result = any_torch.run(torchrun("stuck_rank.py", mode), "--hang-timeout", "3s")
    assert_ended(result, "hang.collective", "all_reduce", "for rank 1")
    assert result.cause["rank"] == 1 and "get_stuck" in result.cause["frame"]
    assert result.cause["details"][0].startswith("rank 1:")


@pytest.mark.parametrize("every_torch", ["2.6"], indirect=True)
def test_a_stuck_rank_in_a_device_mesh_that_names_no_backend(every_torch):
    script = every_torch.script("""
        mesh = torch.distributed.device_mesh.init_device_mesh("cpu", (2,))
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1), device_mesh=mesh)
        for step in range(4):
            time.sleep(1000 if (dist.get_rank(), step) == (1, 3) else 0)
            model(torch.ones(1)).backward()
    """)
    assert_ended(every_torch.run(torchrun(script), "--hang-timeout=3s"), "hang.collective", "for rank 1")


@pytest.mark.parametrize(
    ("stuck", "cause", "rank"),
    [("dist.get_rank() == 1", "hang.collective", 1), ("True", "hang.stalled", 0)],
    ids=["one", "all"],
)
def test_a_stop_names_the_hang(box, stuck, cause, rank):
    script = box.script(f"""
        import queue
        dist.init_process_group("gloo")
        dist.barrier()
        open("ready", "w").write("yes")
        queue.Queue().get() if {stuck} else dist.barrier()
    """)
    process = box.start(torchrun(script))
    wait_until(lambda: box.read("ready"))
    time.sleep(8)
    process.terminate()
    result = box.finish(process)
    assert (result.cause["id"], result.cause["rank"], result.attempts) == (cause, rank, 1)
    assert "job.py:10" in result.cause["frame"] and "stopped by SIGTERM" in result.messages


@pytest.mark.parametrize("ranks", [2, 3])
def test_uneven_batches(any_torch, ranks):
    script = any_torch.script("""
        dist.init_process_group("gloo")
        finish(Trainer().run(stop=2 if dist.get_rank() == 1 else 4))
    """)
    result = any_torch.run(torchrun(script, ranks=ranks), "--hang-timeout", "3s")
    assert_ended(result, "hang.collective", "barrier", "all_reduce")
    assert result.cause["rank"] == 1


@pytest.mark.parametrize(
    ("stall", "words"),
    [
        ("ctypes.PyDLL(None).sleep(1000)", "holds the GIL"),
        ("os.kill(os.getpid(), signal.SIGSTOP)", "stopped"),
    ],
    ids=["gil", "stopped"],
)
def test_a_rank_that_cannot_answer_in_a_subgroup(box, stall, words):
    script = box.script(f"""
        import ctypes, signal
        dist.init_process_group("gloo")
        pair = dist.new_group([1, 2])
        dist.barrier()
        if dist.get_rank() == 0:
            time.sleep(1000)
        if dist.get_rank() == 2:
            {stall}
        dist.all_reduce(torch.ones(1), group=pair)
    """)
    result = box.run(torchrun(script, ranks=3), "--hang-timeout", "3s", "--grace", "2s")
    assert_ended(result, "hang.collective", "for rank 2", words)
    assert words == "stopped" or "job.py:13" in result.cause["frame"]


@pytest.mark.parametrize("mode", ["barrier", "barrier-sleep", "late-init", "late-init-sleep"])
def test_ranks_may_wait_for_a_busy_one_by_default(box, mode):
    result = box.run(torchrun("healthy_quiet.py", mode, "--seconds", "2"))
    box.assert_trained(result, attempts=1)
    assert result.messages == ""


@pytest.mark.parametrize("mode", ["compute", "sleep"])
def test_ranks_that_wait_for_nobody_pass_any_deadline(any_torch, mode):
    result = any_torch.run(torchrun("healthy_quiet.py", mode, "--seconds", "6"), "--hang-timeout", "4s")
    any_torch.assert_trained(result, attempts=1)
    assert result.messages == ""


def test_a_pipeline_passes_any_deadline(any_torch):
    script = any_torch.script("""
        dist.init_process_group("gloo")
        for _ in range(3):
            dist.send(torch.ones(1), 1) if dist.get_rank() == 0 else dist.recv(torch.ones(1), 0)
        if dist.get_rank() == 0:
            for _ in range(2):
                time.sleep(3)
                dist.send(torch.ones(1), 1)
        else:
            dist.recv(torch.ones(1), 0)
            request = dist.irecv(torch.ones(1), 0)
            request.wait()
        finish(0)
    """)
    assert any_torch.run(torchrun(script), "--hang-timeout", "2s").status == 0


def test_a_wait_at_a_debuggers_prompt_is_no_hang(box):
    script = box.script("""
        dist.init_process_group("gloo")
        if dist.get_rank() == 0:
            breakpoint()
        finish(0)
    """)
    process = box.start(torchrun(script), "--hang-timeout", "2s", stdin=subprocess.PIPE)
    seen = b""
    while b"(Pdb)" not in seen:
        seen += os.read(process.stdout.fileno(), 4096)
    time.sleep(4)
    assert box.finish(process, b"c\n").status == 0


def test_stacks_finds_a_job_whose_folder_a_cleaner_removed(box):
    process = box.start('rm -r "${GPURUN_AGENT_SOCKET%/*}"; echo yes >ready; sleep 1000')
    wait_until(lambda: box.read("ready"))
    assert "no rank has called" in box.gpurun("stacks", process.pid).out


def test_stacks_shows_a_running_job_and_suspended_time_does_not_count(box):
    script = box.script("""
        dist.init_process_group("gloo")
        open("ready", "w").write("yes")
        while dist.get_rank() == 1 and not os.path.exists("go"):
            time.sleep(0.05)
        finish(0)
    """)
    process = box.start(torchrun(script), "--hang-timeout", "8s")
    wait_until(lambda: box.read("ready"))
    stacks = wait_until(
        lambda: (text := box.gpurun("stacks", process.pid).out) and "for rank 1" in text and text
    )
    assert stacks.index("rank 1: not in a collective") < stacks.index("rank 0: waiting in barrier")
    process.send_signal(signal.SIGSTOP)
    time.sleep(9)
    process.send_signal(signal.SIGCONT)
    time.sleep(0.5)
    box.write("go", "")
    assert box.finish(process).status == 0
    assert box.gpurun("stacks", process.pid).status == 125


def test_a_job_without_the_agent_can_use_a_progress_pattern(box):
    box.write("gpurun.yaml", "progress-pattern: 'step \\d+'\nsilence-timeout: 2s\n")
    result = box.run(
        "for i in 1 2 3 4 5 6; do echo step $i; sleep 0.5; done; while echo waiting; do sleep 0.2; done"
    )
    assert_ended(result, "hang.stalled", "step 6")


def test_gpurun_says_when_the_agent_did_not_load(box):
    process = box.start(["python", "-I", "-c", "input()"], "--hang-timeout", "1s", stdin=subprocess.PIPE)
    assert b"agent did not load" in process.stderr.readline()
    assert box.finish(process, b"\n").status == 0


def test_an_elastic_job_that_lingers_for_more_nodes_is_not_overdue(box):
    flags = ["--nnodes=1:2", "--nproc_per_node=2", "--rdzv_backend=c10d", "--rdzv_conf=last_call_timeout=8"]
    job = ["torchrun", *flags, f"--rdzv_endpoint=localhost:{free_port()}", JOBS / "healthy.py"]
    box.assert_trained(box.run(job, "--rendezvous-timeout", "6s"), attempts=1)


def test_a_launcher_that_was_told_not_to_host_keeps_its_port(box):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        flags = ["--rdzv_backend=c10d", "--rdzv_conf=is_host=0,read_timeout=3"]
        endpoint = f"--rdzv_endpoint=127.0.0.1:{deaf.getsockname()[1]}"
        process = box.start(["torchrun", *flags, endpoint, JOBS / "healthy.py"])
        select.select([deaf], [], [], 60)
        time.sleep(14)  # Longer than a launcher that may host is left to wait there.
    result = box.finish(process)
    assert result.status != 0 and result.attempts == 1
    assert "rendezvous.port-in-use" not in result.messages


def test_gloos_own_timeout_keeps_the_absent_rank(box):
    script = box.script("""
        import datetime
        dist.init_process_group("gloo")
        group = dist.new_group(timeout=datetime.timedelta(seconds=6))
        if dist.get_rank() == 1:
            time.sleep(600)
        dist.all_reduce(torch.ones(1), group=group)
    """)
    cause = box.run(torchrun(script)).cause
    assert (cause["id"], cause["rank"]) == ("hang.collective", 1) and "job.py:10" in cause["frame"]


def test_of_ranks_in_different_collectives_the_one_that_branched_is_named(box):
    script = box.script("""
        dist.init_process_group("gloo")
        net = torch.nn.parallel.DistributedDataParallel(torch.nn.BatchNorm1d(4))
        if dist.get_rank() == 0:
            with torch.no_grad():
                net(torch.randn(8, 4))
        dist.barrier()
    """)
    result = box.run(torchrun(script), "--hang-timeout=3s")
    assert_ended(result, "hang.collective", "left the common path", "job.py:8", "model.module")
    assert result.cause["rank"] == 0
