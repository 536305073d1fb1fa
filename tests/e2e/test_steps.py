"""Steps are counted in unchanged training loops, and stalls, slow ranks and NaN are named."""

import pytest
from harness import assert_ended, single_rank_env, torchrun

NOTIFY = ("--notify", 'echo "$GPURUN_EVENT $GPURUN_MESSAGE" >>notices')


def steps(result):
    return result.report["attempts"][-1]["steps"]


def findings(result):
    return {finding["id"]: finding for finding in result.report["findings"]}


def events(box):
    return [line.split()[0] for line in box.read("notices").splitlines()]


def test_accumulation_several_optimizers_and_a_closure_make_one_step(every_torch):
    script = every_torch.script("""
        nets = [torch.nn.Linear(2, 1) for _ in range(2)]
        first, second = (torch.optim.SGD(net.parameters(), lr=0.1) for net in nets)
        for step in range(7):
            for _ in range(3):
                nets[0](torch.ones(2)).backward()
            first.step()
            first.step()
            second.step(lambda: nets[1](torch.ones(2)).backward())
    """)
    result = every_torch.run(["python", script])
    assert (result.status, steps(result), result.err) == (0, 7, "")


def test_counting_adds_no_graph_break_or_recompilation(box):
    script = box.script("""
        graphs = []
        def count(graph, inputs):
            graphs.append(graph)
            return graph.forward
        net = torch.nn.Linear(2, 1)
        optimizer = torch.optim.Adam(net.parameters())
        @torch.compile(backend=count, fullgraph=True)
        def loss_of(batch):
            with torch.profiler.record_function("mine"):
                return net(batch).sum()
        compiled_step = torch.compile(optimizer.step, backend=count)
        for step in range(6):
            loss_of(torch.ones(2)).backward()
            optimizer.step() if step < 3 else compiled_step()
        print(len(graphs), dict(torch._dynamo.utils.counters["graph_break"]).values())
    """)
    result = box.run(["python", script])
    assert result.out == box.plain("python", script).out != "" and steps(result) >= 3


def test_fsdp2s_steps(box):
    """The other frameworks' steps are tested with their checkpoints."""
    script = box.script("""
        from torch.distributed.fsdp import fully_shard
        dist.init_process_group("gloo")
        model = fully_shard(torch.nn.Linear(2, 2), mesh=dist.device_mesh.init_device_mesh("cpu", (1,)))
        optimizer = torch.optim.AdamW(model.parameters())
        for _ in range(5):
            model(torch.ones(2)).sum().backward()
            optimizer.step()
    """)
    result = box.run(["python", script], env=single_rank_env())
    assert (result.status, steps(result), result.messages) == (0, 5, "")


def test_any_programs_steps_come_from_its_progress_lines(box):
    result = box.run("for i in 10 20 30; do echo rank 7 step $i; done", "--progress-pattern", r"step \d+")
    assert steps(result) == 30
    assert steps(box.run("echo step 1")) is None


@pytest.mark.parametrize("env", [{}, {"TEST_LAZY_BACKEND": "1"}], ids=["gloo", "lazy"])
def test_a_slow_rank_is_named_with_its_line(box, env):
    script = box.script("""
        dist.init_process_group("gloo")
        trainer = Trainer()
        for step in range(50):
            time.sleep(0.05)
            if dist.get_rank() == 1:
                time.sleep(0.1)
            trainer.step(step)
        finish(0)
    """)
    result = box.run(torchrun(script), *NOTIFY, env=env)
    slow = findings(result)["slow.rank"]
    assert (result.status, slow["rank"], events(box)) == (0, 1, ["slow", "finished"])
    assert "job.py:11" in slow["frame"] and result.messages.count("gpurun: ") == 1
    waits = [rank["waiting"] for rank in result.report["attempts"][0]["ranks"]]
    assert waits[0] > 0.3 and waits[1] == 0


def test_chores_and_uneven_batches_are_healthy(box):
    result = box.run(torchrun("paced.py", "--uneven"), "--stall-timeout=5s")
    assert (result.status, steps(result), result.messages) == (0, 60, "")


def test_a_nan_gets_one_note_and_resilient_ends_the_job(box):
    job = torchrun("paced.py", "--nan-from=5", "--seconds=0.02")
    noted = box.run(job, *NOTIFY)
    assert (noted.status, noted.messages.count("gpurun: "), events(box)) == (0, 1, ["diverged", "finished"])
    assert "NaN since about step 6" in findings(noted)["training.diverged"]["summary"]
    ended = box.run([*job, "--steps=5000"], "--policy=resilient")
    assert_ended(ended, "training.diverged")
    assert ended.attempts == 1


def test_an_overflow_now_and_then_is_no_divergence(box):
    script = box.script("""
        net = torch.nn.Linear(1, 1)
        optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
        for step in range(100):
            optimizer.zero_grad()
            overflows = step < 8 or step % 10 == 0
            (net(torch.ones(1)) * (float("nan") if overflows else 1)).backward()
            overflows or optimizer.step()
    """)
    assert box.run(["python", script], "--policy=resilient").messages == ""


def test_all_ranks_stuck_in_their_loader(any_torch):
    result = any_torch.run(torchrun("paced.py", "--stuck-from=3"), "--stall-timeout=3s", *NOTIFY)
    assert_ended(result, "hang.stalled", "waits for its DataLoader")
    assert "scheduler.stopped" not in findings(result)
    assert result.cause["frame"].endswith("in __getitem__") and events(any_torch) == ["gave-up"]


def test_a_stale_lock_is_named(box):
    script = box.script("""
        from torch.utils.file_baton import FileBaton
        open("lock", "w").close()
        FileBaton("lock").wait()
    """)
    assert_ended(
        box.run(["python", script], "--stall-timeout=3s"), "hang.stalled", f"delete {box.folder}/lock"
    )


def test_a_thread_that_blocks_the_exit_is_named(box):
    script = box.script("""
        import queue, threading
        def write_metrics():
            queue.Queue().get()
        dist.init_process_group("gloo")
        threading.Thread(target=write_metrics, name="metrics").start()
        train()
    """)
    result = box.run(torchrun(script), "--stall-timeout=3s")
    assert_ended(result, "hang.stalled", "`metrics`", "daemon=True")
    assert result.cause["frame"].endswith("in write_metrics")


def test_one_stuck_rank_is_a_hang_under_the_deadline_for_stalls_too(box):
    assert_ended(
        box.run(torchrun("stuck_rank.py", "sleep"), "--stall-timeout=3s"), "hang.collective", "for rank 1"
    )


def test_evaluating_saving_and_compiling_are_progress(box):
    script = box.script("""
        import subprocess
        class Slow:
            def __reduce__(self):
                time.sleep(6)
                return int, ()
        net = torch.nn.Linear(1, 1)
        net(torch.ones(1)).backward()
        for batch in range(60):
            time.sleep(0.1)
            net(torch.ones(1))
        torch.save(Slow(), "slow.pt")
        subprocess.run(["timeout", "6", "sh", "-c", "while :; do :; done"])
    """)
    result = box.run(["python", script], "--stall-timeout=4s")
    assert (result.status, result.messages) == (0, "")


def test_a_python_job_without_a_framework_stalls_and_a_native_one_says_it_cannot(box):
    plain = box.run(["python", box.write("a.py", "import time\ntime.sleep(1000)")], "--stall-timeout=2s")
    assert_ended(plain, "hang.stalled", "a.py:2")
    assert "add --progress-pattern" in box.run("sleep 4", "--stall-timeout=1s").messages
    printing = box.run("echo step 1; sleep 1000", "--stall-timeout=1s", "--progress-pattern=step")
    assert_ended(printing, "hang.stalled", "step 1")


def test_the_watching_thread_draws_no_warning_from_a_fork(box):
    script = box.write("a.py", "import os, numpy\nos.fork() and os.wait()")
    assert box.run(["python", script]).err == box.plain("python", script).err
