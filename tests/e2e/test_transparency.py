"""What a job sees: arguments, descriptors, bytes and status."""

import os
import random
import re
import resource
import signal
import subprocess

import pytest
from harness import GPURUN, OOM_ERROR, torchrun, wait_until

INSPECT = """
    import os, resource, sys
    print(sys.argv, os.getcwd(), os.umask(0), resource.getrlimit(resource.RLIMIT_NOFILE), os.getpgrp())
    print(sorted(os.listdir("/proc/self/fd")), sys.path)
    print([line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))])
"""


def unusual_start():
    os.umask(0o027)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    for ignored in (signal.SIGHUP, signal.SIGCHLD, signal.SIGBUS):
        signal.signal(ignored, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    os.close(0)


def test_the_job_starts_as_it_would_without_gpurun(box):
    command = ["python", box.write("inspect_self.py", INSPECT), "", "a b", "--report", "*"]
    with open(os.devnull) as extra:
        options = {"preexec_fn": unusual_start, "pass_fds": [extra.fileno()]}
        assert box.run(command, **options).out == box.plain(*command, **options).out != ""


def test_only_the_documented_variables_are_added(box):
    def variables(result):
        return dict(line.split("=", 1) for line in result.out.splitlines())

    before, after = variables(box.plain("env")), variables(box.run(["env"]))
    assert after.keys() - before.keys() == {
        "GPURUN_ATTEMPT",
        "GPURUN_AGENT_SOCKET",
        "GPURUN_CHANGES",
        "GPURUN_LAUNCHER",
    }
    assert {name for name in before if before[name] != after[name]} == {"PYTHONPATH"}
    assert after["PYTHONPATH"].endswith(":" + before["PYTHONPATH"])
    chosen = variables(box.run(["env"], "--no-agent", env={"NCCL_DEBUG": "INFO"}))
    assert chosen == {**before, "NCCL_DEBUG": "INFO", "GPURUN_ATTEMPT": "1"}


def test_the_users_sitecustomize_runs_once_even_under_two_gpuruns(box):
    box.write("site/sitecustomize.py", "print('mine')\nWHOSE = 'user'\n")
    job = [GPURUN, "python", "-X", "dev", "-c", "import sitecustomize; print(sitecustomize.WHOSE)"]
    result = box.run(job, env={"PYTHONPATH": str(box.folder / "site")})
    assert (result.out, result.err) == ("mine\nuser\n", "")


@pytest.mark.parametrize(
    "line",
    [
        "",
        "export PYTHONPATH=$PYTHONPATH:lib",
        "export PYTHONPATH=lib:$PYTHONPATH",
        "export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}lib",
        "export PYTHONPATH=${PYTHONPATH:-lib}",
    ],
)
def test_a_script_that_builds_on_pythonpath_imports_the_same(box, line):
    del box.env["PYTHONPATH"]
    box.write("tools/show.py", "import os, sys; print(sys.path, os.environ.get('PYTHONPATH'))")
    box.write("run.sh", f"python tools/show.py\n{line}\npython tools/show.py")
    box.write(
        "driver.py", "import os, subprocess; subprocess.run(['bash', 'run.sh']); os.system('bash run.sh')"
    )
    for command in (["bash", "run.sh"], ["python", "driver.py"]):
        assert box.run(command).out == box.plain(*command).out != ""


def test_python_that_sets_pythonpath_for_its_child_finds_it_unset(box):
    del box.env["PYTHONPATH"]
    box.write("src/mine.py", "import sys; print('_gpurun_agent' in sys.modules)")
    job = "import os; os.environ.setdefault('PYTHONPATH', 'src'); os.system('python -m mine')"
    assert box.run(["python", "-c", job]).out == "True\n"


def test_the_job_keeps_its_status_where_a_threads_usual_stack_would_not_fit(box):
    limits = ["prlimit", f"--stack={2**30}", f"--as={4 * 10**9}"]
    result = box.plain(*limits, GPURUN, "sh", "-c", f"echo '{OOM_ERROR}'; exit 3")
    assert result.status == 3 and result.messages.startswith("gpurun: error[memory.gpu-oom]")


def test_every_byte_arrives(box):
    noise = random.Random(1).getrandbits(8 * 5_000_000).to_bytes(5_000_000, "little") + b"x" * 3_000_000
    box.write("noise", noise)
    assert box.start("cat noise; cat noise >&2").communicate() == (noise, noise)


def test_streams_with_one_destination_keep_their_order(box):
    result = box.run("for i in $(seq 2000); do echo o$i; echo e$i >&2; done", stderr=subprocess.STDOUT)
    assert result.out.split() == [f"{stream}{i}" for i in range(1, 2001) for stream in "oe"]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("exit 0", 0),
        ("exit 9", 9),
        ("kill -KILL $$", 137),
        ("kill -TERM $$", 143),
        (["no-such-program"], 127),
        (["/etc"], 126),
    ],
)
def test_the_status_is_the_jobs_own(box, command, status):
    result = box.run(command)
    assert result.status == result.report["exit_code"] == status


def test_a_script_without_an_interpreter_line_runs_in_sh(box):
    assert box.run(["./" + box.write("plain", "echo $1", 0o755), "word"]).out == "word\n"


def test_a_healthy_job_prints_the_same(any_torch):
    alone, wrapped = any_torch.plain(*torchrun("healthy.py")), any_torch.run(torchrun("healthy.py"))
    any_torch.assert_trained(wrapped, attempts=1)
    assert sorted(wrapped.out.splitlines()) == sorted(alone.out.splitlines())
    assert (wrapped.err, wrapped.cause, wrapped.report["findings"]) == (alone.err, None, [])


def test_the_agent_is_safe_with_fork_workers_and_compiled_steps(box):
    script = box.script("""
        dist.init_process_group("gloo")
        model = torch.nn.Linear(2, 1)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

        @torch.compile(backend="eager")
        def step(batch):
            model(batch).sum().backward()
            optimizer.step()

        for batch in torch.utils.data.DataLoader(torch.ones(8, 2), batch_size=2, num_workers=2):
            step(batch)
            time.sleep(0.3)
        import threading
        print(sum(torch._dynamo.utils.counters["graph_break"].values()), "_gpurun" in str(threading.enumerate()))
    """)
    alone, wrapped = (
        box.plain(*torchrun(script, ranks=1)),
        box.run(torchrun(script, ranks=1), "--hang-timeout", "1"),
    )
    assert (wrapped.status, wrapped.out) == (0, alone.out)
    assert re.sub(r"\d", "", wrapped.err) == re.sub(r"\d", "", alone.err)


def test_an_error_that_the_job_survives_is_left_alone(box):
    result = box.run(f"echo '{OOM_ERROR}' >&2; sleep 1; echo fine")
    assert (result.status, result.out, result.err) == (0, "fine\n", OOM_ERROR + "\n")
    assert result.cause is None and [finding["id"] for finding in result.report["findings"]] == [
        "memory.gpu-oom"
    ]


def test_a_closed_reader_gives_the_job_its_sigpipe(box):
    process = box.start(["yes"])
    process.stdout.read(10)
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, b"")


def test_background_processes_outlive_a_success_and_can_still_write(box):
    process = box.start("(while [ ! -e go ]; do sleep 0.05; done; echo late) &")
    assert process.wait(60) == 0
    box.write("go", "")
    assert process.stdout.read() == b"late\n"
    wait_until(lambda: not box.survivors())


def test_a_policy_can_end_background_processes(box):
    assert box.run("setsid sleep 1000 &", "--end-leftovers").status == 0
    assert box.survivors() == []


def test_the_job_runs_when_gpurun_has_no_descriptors_to_spare(box):
    result = box.plain("sh", "-c", f"ulimit -n 8; {GPURUN} -- echo ran")
    assert (result.status, result.out) == (0, "ran\n") and "unsupervised" in result.err


def test_no_home_and_no_state_folder_are_no_obstacle(box):
    result = box.run(
        "echo ran", env={"HOME": "/nonexistent", "XDG_STATE_HOME": "/dev/full", "TMPDIR": "/nonexistent"}
    )
    assert (result.status, result.out, result.err) == (0, "ran\n", "")
