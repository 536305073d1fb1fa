"""Nothing happens twice unasked, and what changed nothing is still repaired."""

import re
import shlex
import socket

import pytest
from harness import BUILD, GPURUN, JOBS, OOM_ERROR, free_port, taken_port

JOB = ["python", str(JOBS / "side_effects.py")]
LAUNCH = shlex.join([*JOB, "--launch"])


@pytest.fixture
def used(box):
    """A folder with an earlier run's files, and a library and a tracker installed."""
    for name in ("out/model.pt", "results.csv", "train.log", "count", ".cache/hub/old"):
        box.write(name, "1")
    box.write(
        "site-packages/lib.py",
        "import os, subprocess\nrun = lambda *words: subprocess.run(words)\nrm = lambda path: os.remove(path)",
    )
    box.write("site-packages/cleaner.py", "import os\nos.remove('out/model.pt')")
    box.write("site-packages/mlflow.py", "import os\nstart_run = lambda: os.mkdir('mlruns')")
    box.env["PYTHONPATH"] = str(box.folder / "site-packages")
    return box


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        ("import shutil; shutil.rmtree('out')", "removed out/model.pt"),
        ("os.rename('out', 'out.bak')", "renamed out"),
        ("import lib; lib.rm('out/model.pt')", "removed out/model.pt"),
        ("import cleaner", "removed out/model.pt"),
        ("print(2, file=open('results.csv', 'a'), flush=True)", "appended to results.csv"),
        ("os.write(os.open('catalog', os.O_WRONLY | os.O_CREAT | os.O_APPEND), b'x')", "appended to catalog"),
        ("n = open('count').read(); open('count', 'w').write(n + '1')", "overwrote count, which it had read"),
        ("import sqlite3; sqlite3.connect('db').execute('create table t(x)')", "wrote to db"),
        ("os.system('touch --no-create secret')", "ran the program touch\n"),
        ("subprocess.run(['uname'])", "ran the program uname"),
        ("import lib; lib.run('touch', 'x')", "ran the program touch"),
        ("subprocess.run([sys.executable, '-I', '-c', ''])", "ran the program python"),
        ("subprocess.run([sys.executable, '-c', 'import os; os.remove(\"count\")'])", "removed count"),
        (
            "import socket; socket.create_connection(('127.0.0.1', int(os.environ['PORT'])))",
            "called the service",
        ),
        ("import mlflow; mlflow.start_run()", "started a tracked run"),
    ],
    ids=lambda value: value[:30],
)
def test_a_start_up_that_changed_something_is_not_run_again(used, deed, words):
    with socket.create_server(("127.0.0.1", 0)) as service:
        result = used.run([*JOB, deed], env={"PORT": str(service.getsockname()[1])})
    assert (result.status, result.attempts) == (1, 1)
    assert f"no retry: the job {words}" in result.messages and "`--allow rerun`" in result.messages


@pytest.mark.parametrize(
    "deed",
    [
        "print(2, file=open('train.log', 'a'), flush=True); open('results.csv', 'a'); open('count').read()",
        "import logging; logging.basicConfig(filename='notes.txt'); logging.error('x')",
        "os.makedirs('out/a/b', exist_ok=True); open('out/config.tmp', 'w'); os.replace('out/config.tmp', 'out/config')",
        "import tempfile; d = tempfile.TemporaryDirectory(); open(d.name + '/a', 'a').write('x'); d.cleanup()",
        "import lib, platform; lib.run('uname'); platform.processor(); os.path.exists('.cache/hub/old') and lib.rm('.cache/hub/old')",
        "import socket; socket.socket(type=socket.SOCK_DGRAM).connect(('127.0.0.1', 9))",
        "subprocess.run([sys.executable, '-c', ''], env=dict(os.environ, PYTHONPATH='x'))",
    ],
    ids=lambda deed: deed[:30],
)
def test_a_start_up_that_changed_nothing_is_repaired(used, deed):
    result = used.run([*JOB, deed])
    assert (result.status, result.attempts) == (0, 2)


def test_the_corrected_command_works_and_consent_runs_it_again(box):
    job = [*JOB, "print(1, file=open('rows', 'a'), flush=True)"]
    command = re.search(r"to run it with .*?: (.*)", box.run(job).messages)[1]
    box.env["PATH"] += f":{BUILD}/bin"
    assert box.plain("sh", "-c", command).out == "finished\n"
    assert box.run(job, "--allow", "rerun").attempts == 2
    assert box.read("rows") == "1\n" * 4


@pytest.mark.parametrize(
    "line",
    [
        "{gpurun} {job} 'open(\"/dev/fd/5\").read()' 5< <(echo data)",
        "mkfifo p; echo data >p & {gpurun} {job} 'open(\"p\").read()'",
        "{gpurun} bash -c 'echo data | {job} --launch \"input()\"'",
    ],
    ids=["inherited", "named", "the script's"],
)
def test_drained_input_is_not_run_again(box, line):
    consent = "" if "bash" in line else "--restartable"
    result = box.plain("bash", "-c", line.format(gpurun=f"{GPURUN} {consent} --", job=shlex.join(JOB)))
    assert result.status == 1 and re.search("no retry: .*(can't be rewound|a pipe)", result.messages)


def test_a_finished_forward_pass_ends_start_up_and_one_that_failed_does_not(box):
    script = box.script(f"""
        class Hungry(torch.nn.Module):
            def forward(self, batch):
                if "PYTORCH_CUDA_ALLOC_CONF" not in os.environ and batch.item() == int(sys.argv[1]):
                    raise RuntimeError("{OOM_ERROR[24:]}. GPU 0 has a total capacity of 79.15 GiB of which 1.10 GiB is free. "
                        "Of the allocated memory 60.00 GiB is allocated by PyTorch, and 17.20 GiB is reserved by PyTorch but unallocated.")
        model = torch.nn.Sequential(torch.nn.Identity(), Hungry())
        for number in range(2):
            model(torch.tensor(number))
    """)
    first = box.run(["python", script, "0"])
    assert (first.status, first.attempts) == (0, 2) and "_gpurun_agent" not in first.err
    assert "no retry: the job finished a model's forward pass" in box.run(["python", script, "1"]).messages


def test_in_a_script_only_the_launcher_starts_again(any_torch):
    box = any_torch  # For its two versions of Python.
    box.write("input", "a\nb\n")
    deed = shlex.quote("print(os.getcwd()[-3:], sys.stdin.read().split()); os.chdir('/')")
    result = box.run(
        f"echo before; mkdir sub; cd sub; for i in 1 2; do {LAUNCH} {deed} <../input; echo $?; done"
    )
    assert result.out == "before\n" + "sub ['a', 'b']\nsub ['a', 'b']\nfinished\n0\n" * 2
    assert (result.attempts, result.report["outcome"]) == (3, "repaired")


def test_a_launcher_starts_again_with_a_descriptor_that_has_no_position(box):
    result = box.run(f"echo once; {LAUNCH} 'print(os.getppid())' 9</proc/self/ns/net; echo $?")
    first, second = re.findall(r"(?m)^\d\d+$", result.out)
    assert first == second and result.out.count("once") == 1 and result.out.endswith("finished\n0\n")


def test_the_ranks_of_a_torchrun_without_the_agent_do_not_start_again_by_themselves(box):
    job = f"--standalone --nproc_per_node=2 {JOBS}/healthy.py"
    result = box.run(f"GLOO_SOCKET_IFNAME=eth9 python -E -m torch.distributed.run {job}; exit $?")
    assert (result.attempts, result.cause["id"]) == (1, "rendezvous.bad-address")


def test_a_launcher_that_changed_something_is_left_to_its_script(box):
    line = f"echo once >>lines; {LAUNCH} 'os.system(\"true\")'"
    held = box.run(line)
    assert (held.status, box.read("lines")) == (1, "once\n") and "ran the program true" in held.messages
    handled = box.run(line + " || echo fallback")
    assert (handled.status, handled.out, handled.messages) == (0, "fallback\n", "")


@pytest.mark.parametrize("handler", ["print('on')", "print('on'); sys.exit(0)"])
def test_a_failure_that_python_itself_got_over_is_not_repaired(any_torch, handler):
    failing = f"sys.exit(subprocess.call({[*JOB, '']}))"
    any_torch.write("driver.py", f"import subprocess, sys\ntry: {failing}\nexcept SystemExit: {handler}")
    result = any_torch.run("python driver.py; true")
    assert (result.status, result.out, result.attempts) == (0, "on\n", 1)


def test_a_script_without_python_is_not_run_again(box):
    result = box.run("echo once; echo 'RuntimeError: use_libuv was requested' >&2; exit 1")
    assert (
        result.out == "once\n" and "can't know" in result.messages and "USE_LIBUV=0 gpurun" in result.messages
    )


def test_two_launchers_on_one_port_both_train(box):
    script = box.script("""
        dist.init_process_group("gloo")
        open(sys.argv[1], "w")
        while not os.path.exists("second"):
            time.sleep(0.05)
    """)
    launch = f"torchrun --master_addr=127.0.0.1 --master_port={free_port()} {script}"
    result = box.run(f"{launch} first & until [ -e first ]; do sleep 0.1; done; {launch} second && wait $!")
    assert (result.status, result.corrections) == (0, ["port"])


def test_a_launcher_that_waits_on_a_strangers_port_starts_again_in_its_script(box):
    with taken_port() as port:
        flags = f"--nproc_per_node=2 --rdzv_backend=c10d --rdzv_endpoint=localhost:{port}"
        result = box.run(f"echo once; torchrun {flags} {JOBS}/healthy.py; echo $?")
    box.assert_trained(result)
    assert result.out.count("once") == 1 and result.out.endswith("\n0\n")


def test_the_ranks_of_a_scripts_mpirun_start_again_together(box):
    result = box.run(f"echo once; mpirun -np 2 python {JOBS}/env_without_launcher.py; echo $?")
    box.assert_trained(result)
    assert result.out.count("once") == 1 and result.out.endswith("\n0\n")


def test_a_correction_ends_with_its_attempt(box):
    save = "os.environ.get('USE_LIBUV') and os.system('export -p >queued')"
    assert box.run([*JOB, save]).attempts == 2
    later = box.plain("sh", "-c", f". ./queued; {shlex.join(JOB)} ''")
    assert later.status == 1 and "libuv" in later.err


def test_a_gpurun_inside_another_does_not_multiply_the_attempts(box):
    box.run(
        [GPURUN, "sh", "-c", "echo >>starts; exit 1"],
        env={"GPURUN_POLICY": box.write("p.yaml", "on: [{cause: '*', action: retry}]")},
    )
    assert box.read("starts") == "\n" * 3


def test_proof_against_one_run_of_a_sweep_leaves_the_others_alone(box):
    script = box.script("""
        dist.init_process_group("gloo", "tcp://127.0.0.1:" + sys.argv[2], rank=int(sys.argv[1]), world_size=1)
        while not os.path.exists("over"):
            time.sleep(0.05)
        print("saved")
    """)
    result = box.run(f"python {script} 0 {free_port()} & python {script} 1 {free_port()}; touch over; wait")
    assert (result.status, result.out) == (0, "saved\n")
    assert "error[rendezvous.bad-rank]" in result.messages and "ended these ranks" in result.messages
