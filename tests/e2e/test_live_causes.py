"""The cause of a real failure, from evidence that the log may not hold."""

import socket

import pytest
from harness import JOBS, OOM_ERROR, free_port, torchrun


def place_of(job, code):
    lines = (JOBS / job).read_text().splitlines()
    return f"{job}:{next(number for number, line in enumerate(lines, 1) if code in line)} "


@pytest.mark.parametrize("flags", [[], ["--cleanup-seconds", "3"]], ids=["printed", "never printed"])
def test_a_users_bug_is_blamed_on_its_rank(any_torch, flags):
    result = any_torch.run(torchrun("shape_bug.py", *flags, ranks=3), "--restartable")
    cause = result.cause
    assert (result.status, result.attempts, cause["id"], cause["rank"]) == (1, 1, "user.error", 1)
    assert (
        "must match the size of tensor b" in cause["summary"]
        and place_of("shape_bug.py", "mask = ") in cause["frame"]
    )
    assert (cause["host"], cause["victims"]) == (socket.gethostname(), [0, 2])
    assert result.err.endswith(result.messages) and len(result.messages.splitlines()) <= 10


@pytest.mark.parametrize("name", ["KILL", "SEGV"])
def test_a_killed_rank(any_torch, name):
    cause = any_torch.run(torchrun("killed_rank.py", name)).cause
    assert (cause["id"], cause["rank"]) == ("process.crashed", 1) and f"SIG{name}" in cause["summary"]
    assert "memory" not in str(cause)
    assert (place_of("killed_rank.py", "raise_signal") in (cause["frame"] or "")) == (name == "SEGV")


@pytest.mark.parametrize("flags", [[], ["--no-agent"]], ids=["agent", "no agent"])
def test_ranks_whose_output_goes_to_files(any_torch, flags):
    command = torchrun("shape_bug.py")
    command[1:1] = ["--redirects", "3", "--log_dir", "logs"]
    cause = any_torch.run(command, *flags).cause
    assert cause["victims"] == [0]
    assert (cause["id"], cause["rank"]) == ("user.error", 1) and cause["evidence"][0]["source"].endswith(
        "stderr.log"
    )


def test_a_native_error_in_a_redirected_ranks_file(box):
    script = box.script(f'dist.init_process_group("gloo")\nprint("{OOM_ERROR}", flush=True)\nos._exit(3)')
    command = torchrun(script, ranks=1)
    command[1:1] = ["--redirects", "3"]
    assert box.run(command).cause["id"] == "memory.gpu-oom"


def test_the_first_exception_under_mp_spawn(box):
    script = box.script(f"""
        def work(rank):
            dist.init_process_group("gloo", "tcp://127.0.0.1:{free_port()}", rank=rank, world_size=2)
            dist.barrier()
            assert rank == 0, "bad shard"
            train()

        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, nprocs=2)
    """)
    cause = box.run(["python", script]).cause
    assert (cause["id"], cause["rank"], cause["summary"]) == ("user.error", 1, "AssertionError: bad shard")


def test_an_error_that_was_survived_is_not_blamed(box):
    script = box.script(f"""
        import traceback
        try:
            raise RuntimeError("{OOM_ERROR}")
        except RuntimeError:
            traceback.print_exc()
        dist.init_process_group("gloo")
        Trainer().run()
        {{}}["missing"]
    """)
    cause = box.run(torchrun(script, ranks=1)).cause
    assert (cause["id"], cause["summary"]) == ("user.error", "KeyError: 'missing'")


def test_a_silent_exit_is_unknown_with_an_excerpt(box):
    cause = box.run(
        torchrun(box.script('say("giving up on shard 7")\nsys.exit(3)'), ranks=1), stderr=-2
    ).cause
    assert cause["id"] == "unknown" and "giving up on shard 7" in str(cause["evidence"])


@pytest.mark.parametrize(
    ("setup", "expected", "words"),
    [
        ("", "cuda.illegal-access", "never called torch.cuda.set_device"),
        ("import pycuda.autoinit", "cuda.context", "retain_primary_context"),
    ],
)
def test_an_illegal_access_is_explained_by_the_ranks_state(box, setup, expected, words):
    box.write("pycuda/autoinit.py", "")
    script = box.script(
        f'{setup}\ndist.init_process_group("gloo")\nraise RuntimeError("CUDA error: an illegal " + "memory access was encountered")'
    )
    result = box.run(torchrun(script, ranks=1))
    assert result.cause["id"] == expected and words in result.messages


def test_a_saved_log_gives_the_same_cause(any_torch):
    any_torch.write("job.log", any_torch.plain(*torchrun("shape_bug.py", ranks=3)).err)
    result = any_torch.gpurun("diagnose", "job.log")
    assert result.status == 1 and "error[user.error]: RuntimeError: The size of tensor a" in result.out


def test_a_crash_under_mpirun(box):
    env = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    job = f"RANK=$OMPI_COMM_WORLD_RANK exec python {JOBS}/killed_rank.py KILL"
    cause = box.run(["mpirun", "-np", "2", "sh", "-c", job], env=env).cause
    assert (cause["id"], cause["rank"]) == ("process.crashed", 1)


def test_the_exception_that_ended_the_job_beats_earlier_errors(box):
    probe = box.write("probe.py", "import not_installed")
    job = box.write("job.py", f"print({OOM_ERROR!r}, flush=True)\nraise ValueError('the real one')")
    assert box.run(f"python {probe}; python {job}").cause["summary"] == "ValueError: the real one"


def test_a_programs_last_words_are_the_cause_only_if_it_failed(box):
    words = "echo 'step 1'; echo 'Fatal error:' >&2; echo 'cannot open mesh.dat' >&2"
    result = box.run(f"{words}; exit 3")
    assert (result.cause["id"], result.cause["summary"]) == ("user.error", "cannot open mesh.dat")
    result = box.run(words)
    assert (result.status, result.cause, result.messages) == (0, None, "")


def test_a_stop_keeps_what_the_launcher_said_of_it(box):
    script = box.script("os.kill(int(open('pid').read()), 1)\ntime.sleep(600)")
    process = box.start(torchrun(script, ranks=1))
    box.write("pid", str(process.pid))
    assert "tmux" in box.finish(process).messages
