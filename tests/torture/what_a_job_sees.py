"""Tries each promise of docs/job.md on gpurun and on its peers, and prints the table that stands there.

python what_a_job_sees.py    (with tini, mpirun and torchrun on PATH)
"""

import contextlib
import os
import pty
import signal
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from seeded_runs import BUILD, eventually, marked

WRAPPERS = {
    "gpurun": [str(BUILD / "bin/gpurun"), "--"],
    "tini": ["tini", "-s", "--"],
    "timeout": ["timeout", "1h"],
    "torchrun": ["torchrun", "--standalone", "--no-python"],
    "mpirun": ["mpirun", "--allow-run-as-root", "-np", "1"],
}
PROMISES = {}


def promise(text):
    return lambda check: PROMISES.setdefault(text, check)


class Trial:
    def __init__(self, wrapper, folder, patience):
        self.wrapper, self.folder, self.patience, self.marker = (
            wrapper,
            Path(folder),
            patience,
            uuid.uuid4().hex,
        )

    def start(self, script, *arguments, before=":", **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "TEST_MARKER": self.marker,
            "PYTHONPATH": "/own",
        }
        command = [
            "bash",
            "-c",
            f'{before}; exec "$@"',
            "-",
            *self.wrapper,
            "bash",
            "-c",
            script,
            "job",
            *arguments,
        ]
        return subprocess.Popen(
            command, cwd=self.folder, env=env, start_new_session=True, **{**pipes, **options}
        )

    def finish(self, process, data=None):
        out, err = process.communicate(data, self.patience)
        return process.returncode, out, err

    def run(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def as_without(self, *arguments, **options):
        return (
            self.run(*arguments, **options)[:2]
            == Trial([], self.folder, self.patience).run(*arguments, **options)[:2]
        )

    def running(self, setup, rest="while :; do sleep 0.05; done", **options):
        process = self.start(f"{setup}; touch ready; {rest}", **options)
        assert self.makes("ready")
        return process

    def makes(self, name):
        return eventually((self.folder / name).exists, self.patience)

    def leaves_nothing(self):
        return eventually(lambda: not marked(self.marker), self.patience)


@promise("Arguments, folder, umask and limits")
def _(trial):
    return trial.as_without(
        'printf "[%s]" "$@"; pwd; umask; ulimit -a', "", "a b", "--x", before="umask 027; ulimit -Sn 200"
    )


@promise("Standard input")
def _(trial):
    return trial.finish(trial.start("cat", stdin=subprocess.PIPE), b"a\0b")[1] == b"a\0b"


@promise("Inherited descriptors")
def _(trial):
    return trial.as_without("echo kept >&7", before="exec 7>&1")


@promise("Ignored and blocked signals")
def _(trial):
    return trial.as_without("exec grep -E 'Sig(Ign|Blk)' /proc/self/status", before="trap '' HUP")


@promise("Terminals")
def _(trial):
    ours, theirs = pty.openpty()
    try:
        return (
            trial.run("[ -t 0 ] && [ -t 1 ] && [ -t 2 ]", stdin=theirs, stdout=theirs, stderr=theirs)[0] == 0
        )
    finally:
        os.close(ours), os.close(theirs)


@promise("Every output byte, and none added")
def _(trial):
    return trial.run(r"printf 'a\0\377\r'; printf 'b' >&2") == (0, b"a\0\xff\r", b"b")


@promise("Output to one destination keeps its order")
def _(trial):
    return trial.as_without("for i in $(seq 500); do echo o$i; echo e$i >&2; done", stderr=subprocess.STDOUT)


@promise("The user's variables keep their values")
def _(trial):
    return trial.as_without(
        "echo $RANK $NCCL_DEBUG ${PYTHONPATH##*:}", before="export RANK=7 NCCL_DEBUG=INFO"
    )


@promise("The job's own exit status")
def _(trial):
    return trial.run("exit 9")[0] == 9 and trial.run("kill -TERM $$")[0] in (143, -signal.SIGTERM)


@promise("A signal to the whole group arrives once")
def _(trial):
    counter = "import signal, os, time; signal.set_wakeup_fd(os.open('heard', os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK));"
    counter += "signal.signal(15, lambda *_: 0); open('ready', 'w'); signal.pause(); time.sleep(0.7)"
    process = trial.start('exec python3 -c "$1"', counter)
    assert trial.makes("ready")
    time.sleep(0.2)
    os.killpg(process.pid, signal.SIGTERM)
    trial.finish(process)
    return (trial.folder / "heard").read_bytes() == b"\x0f"


@promise("SIGUSR1 reaches the job")
def _(trial):
    trial.running("trap 'touch heard; exit' USR1").send_signal(signal.SIGUSR1)
    return trial.makes("heard")


@promise("After SIGTERM the job has 3 s to save")
def _(trial):
    trial.running("trap 'sleep 3; touch saved; exit' TERM").terminate()
    return trial.makes("saved")


@promise("A failure ends what the job left, but not what it detached")
def _(trial):
    job = "sleep 600 & setsid sh -c 'sleep 1; touch uploaded' &>/dev/null & sleep 0.2; exit 1"
    trial.start(job).wait(trial.patience)
    return trial.makes("uploaded") and trial.leaves_nothing()


@promise("Nothing outlives SIGKILL of the wrapper")
def _(trial):
    trial.running("(setsid sleep 600 &)").kill()
    return trial.leaves_nothing()


@promise("If the wrapper crashes, the job's output and status still arrive")
def _(trial):
    process = trial.running(":", "sleep 1; echo finished; exit 3")
    time.sleep(0.2)
    process.send_signal(signal.SIGSEGV)
    return trial.finish(process)[:2] == (3, b"finished\n")


@promise("After a success it returns at once, and background processes write on")
def _(trial):
    process = trial.start("(until [ -e go ]; do sleep 0.05; done; echo late) &")
    process.wait(trial.patience)
    (trial.folder / "go").touch()
    return trial.finish(process)[:2] == (0, b"late\n")


@promise("A closed reader gives the job its SIGPIPE")
def _(trial):
    process = trial.start("yes; [ $? = 141 ] && touch broken")
    process.stdout.close()
    return trial.makes("broken")


@promise("A file as output goes to the job itself")
def _(trial):
    with open(trial.folder / "log", "w") as log:
        return trial.run("[ -f /dev/stdout ]", stdout=log)[0] == 0


@promise("On a full disk the job gets the error")
def _(trial):
    with open("/dev/full", "w") as full:
        trial.run("echo a || touch told", stdout=full)
    return (trial.folder / "told").exists()


@promise("A stalled reader does not hold up a stop")
def _(trial):
    process = trial.running(":", "exec yes", before="export GPURUN_GRACE=1")
    time.sleep(0.3)
    process.terminate()
    return process.wait(trial.patience) is not None


def keeps(wrapper, text, patience):
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(WRAPPERS[wrapper], folder, patience)
        try:
            return PROMISES[text](trial)
        except subprocess.TimeoutExpired:
            return False
        finally:
            for pid in marked(trial.marker):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    print(f"| | {' | '.join(WRAPPERS)} |\n|---|{':-:|' * len(WRAPPERS)}")
    for text in PROMISES:
        marks = (
            "yes" if keeps(wrapper, text, 15 if wrapper == "torchrun" else 6) else "no"
            for wrapper in WRAPPERS
        )
        print(f"| {text} | {' | '.join(marks)} |", flush=True)
