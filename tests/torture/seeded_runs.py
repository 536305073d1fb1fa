"""Runs jobs under gpurun in a hostile setting, harms gpurun at a random moment, and checks the result.

Each seed runs one job that prints, and one that counts its own side effects.

python seeded_runs.py COUNT [FIRST_SEED]
"""

import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build/release"))
PATIENCE = 60
JOB = """
trap '' USR1 USR2 ALRM
echo $$ >started
for piece in out.*; do cat $piece; cat err >&2; sleep 0.03; done
if [ $1 != 0 ]; then sleep 600 &>/dev/null & fi
exit $1
"""
ERROR = b"[rank1]: RuntimeError: CUDA error: an illegal memory access was encountered\n"
# Each leaves one mark in `marks` whenever it is done.
DEEDS = [
    "",
    "",
    "print(file=open('marks/rows', 'a'), flush=True)",
    "os.system('echo >>marks/program')",
    "subprocess.run([sys.executable, '-c', 'print(file=open(\"marks/child\", \"a\"))'])",
    "os.rename('kept', 'gone'); open('kept', 'w'); open(f'marks/{os.urandom(8).hex()}', 'w').write('\\n')",
    "os.read(0, 1) and open(f'marks/{os.urandom(8).hex()}', 'w').write('\\n')",
]
SCRIPT = 'echo >>before; "$@"; status=$?; echo >>after; exit $status'
FILL_DISKS = (
    "for place in /dev/shm /var/tmp $PWD/home; do mount -t tmpfs -o size=4k,nr_inodes=1 none $place; done"
)


def settings(rng, gpurun):
    """What comes in front of gpurun's `--`, by name."""
    shell = lambda before, after="": ["sh", "-c", f'{before}; exec "$@" {after}', "sh", gpurun]  # noqa: E731
    anyone = {
        "plain": [gpurun],
        "no HOME": ["env", "-u", "HOME", gpurun],
        "closed stdin": shell(":", "<&-"),
        "nested": [gpurun, "--", gpurun],
        "few descriptors": ["prlimit", f"--nofile={rng.randrange(8, 40)}", gpurun],
        "a member alone": [
            gpurun,
            "--coordinator=127.0.0.1:1",
            "--members=2",
            "--member=1",
            "--key-file=none",
        ],
    }
    as_root = {
        "PID 1": ["unshare", "--pid", "--fork", "--mount-proc", gpurun],
        "unprivileged": ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", gpurun],
        "full disks": [
            "unshare",
            "--mount",
            *shell(f"{FILL_DISKS}; mount -t tmpfs -o nr_inodes=1 none /tmp"),
        ],
    }
    return {**anyone, **(as_root if os.geteuid() == 0 else {})}


def marked(marker):
    """By pid: the names of the processes that this run started."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if marker.encode() in (path / "environ").read_bytes():
                found[int(path.name)] = (path / "comm").read_text().strip()
    return found


def harm(rng, marker):
    """Returns what it did."""
    processes = marked(marker)
    helpers = sorted(pid for pid, name in processes.items() if name.startswith("job-"))
    mains = sorted(pid for pid, name in processes.items() if name == "gpurun")
    kind = rng.choice(["kill", "kill all", "stop", "crash", "storm"])
    if kind == "storm":
        harmless = [
            signal.SIGUSR1,
            signal.SIGUSR2,
            signal.SIGWINCH,
            signal.SIGCHLD,
            signal.SIGCONT,
            signal.SIGPIPE,
        ]
        blows = [(pid, rng.choice(harmless)) for pid in mains[:1] for _ in range(300)]
    elif kind == "crash":
        blows = (
            [(rng.choice(mains), rng.choice([signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS]))]
            if mains
            else []
        )
    else:
        chosen = helpers if kind == "kill all" else rng.sample(helpers, min(1, len(helpers)))
        blows = [(pid, signal.SIGSTOP if kind == "stop" else signal.SIGKILL) for pid in chosen]
    for pid, number in blows:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
    return f"{kind} {sorted({processes[pid] for pid, _ in blows})}", mains


def eventually(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
    return condition()


@dataclass
class Trial:
    story: str
    status: int
    out: bytes
    err: bytes
    checks: dict


def run_and_harm(rng, gpurun, folder, job, seconds, stdin=subprocess.DEVNULL):
    """The job makes `started`, and then takes about that many seconds."""
    (folder / "home").mkdir()
    for place in (folder, *folder.iterdir()):
        place.chmod(0o777)
    setting, words = rng.choice(sorted(settings(rng, gpurun).items()))
    marker = uuid.uuid4().hex
    env = {"PATH": "/usr/bin:/bin:/usr/sbin", "HOME": str(folder / "home"), "TEST_MARKER": marker}
    pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    older = set(Path("/tmp").glob("gpurun-job-*"))  # Process ids come round again.
    command = [*words, "--", *job]
    with subprocess.Popen(command, cwd=folder, env=env, **pipes) as process, ThreadPoolExecutor(1) as reader:
        output = reader.submit(process.communicate, timeout=PATIENCE)
        eventually(lambda: (folder / "started").exists() or output.done())
        time.sleep(rng.uniform(0, seconds))
        done, mains = harm(rng, marker)
        hung = output.exception() is not None
        # Without the descriptors to supervise it, gpurun says so and leaves the job to itself.
        clean = not hung and (
            b"unsupervised" in output.result()[1] or eventually(lambda: not marked(marker), 10)
        )
        survivors = marked(marker)
        for pid in survivors:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    checks = {
        "it hung": not hung,
        f"left running: {survivors}": clean,
        "left a folder": not any(set(Path("/tmp").glob(f"gpurun-job-{pid}-*")) - older for pid in mains),
    }
    return Trial(f"{setting}, {done}", process.returncode, *((b"", b"") if hung else output.result()), checks)


def print_much(rng, gpurun, folder):
    pieces = [os.urandom(rng.choice([1, 100, 70_000, 900_000])) for _ in range(rng.randrange(2, 9))]
    for number, piece in enumerate(pieces):
        (folder / f"out.{number}").write_bytes(piece)
    error = rng.choice([b"", ERROR])
    (folder / "err").write_bytes(error)
    status = rng.choice([0, 0, 0, 3])
    trial = run_and_harm(rng, gpurun, folder, ["bash", "-c", JOB, "job", str(status)], 0.045 * len(pieces))
    own_err = re.sub(rb"(?m)^gpurun: .*\n(?: .*\n)*", b"", trial.err)
    trial.checks |= {
        f"status {trial.status} for {status}": trial.status == status,
        "stdout differs": trial.out == b"".join(pieces),
        f"stderr differs: {trial.err[-400:]!r}": own_err == error * len(pieces),
    }
    return trial


def count_side_effects(rng, gpurun, folder):
    """The job fails in a way that gpurun can correct, so a retry is always within reach."""
    (folder / "marks").mkdir()
    (folder / "kept").touch()
    shutil.copy(ROOT / "tests/jobs/side_effects.py", folder)
    deed = rng.choice(DEEDS)
    job = ["python3", "side_effects.py", "--launch", f"open('started', 'w'); {deed}"]
    job = ["env", "--ignore-signal=USR1,USR2", *rng.choice([job, ["bash", "-c", SCRIPT, "job", *job]])]
    ours, theirs = os.pipe()
    os.write(theirs, b"ab")
    os.close(theirs)
    with open(ours, "rb") as data:
        trial = run_and_harm(rng, gpurun, folder, job, 0.3, data)
    counts = {
        name: (folder / name).stat().st_size for name in ("before", "after") if (folder / name).exists()
    }
    counts[deed] = sum(mark.stat().st_size for mark in (folder / "marks").iterdir())
    trial.checks |= {
        f"something happened twice: {counts}": max(counts.values()) <= 1,
        f"status {trial.status} with {trial.out!r}": (trial.status == 0) == (trial.out == b"finished\n"),
    }
    return trial


def run(seed, gpurun, folder):
    """Returns what went wrong, and whether the job that counts was repaired."""
    wrong = []
    for kind in (print_much, count_side_effects):
        folder.mkdir()
        trial = kind(random.Random(f"{seed} {kind.__name__}"), gpurun, folder)
        shutil.rmtree(folder)
        wrong += [f"seed {seed}, {trial.story}: {what}" for what, holds in trial.checks.items() if not holds]
    return "; ".join(wrong), trial.status == 0


def run_all(seeds):
    """gpurun is installed where every user can run it, and where the full disks don't hide it."""
    with tempfile.TemporaryDirectory(dir="/opt" if os.geteuid() == 0 else None) as name:
        folder = Path(name)
        folder.chmod(0o755)
        subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True, capture_output=True)
        with ThreadPoolExecutor(3) as pool:
            results = list(
                pool.map(lambda seed: run(seed, str(folder / "bin/gpurun"), folder / str(seed)), seeds)
            )
    return [wrong for wrong, _ in results if wrong], sum(repaired for _, repaired in results)


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    failures, repairs = run_all(range(first, first + count))
    print(*failures, f"{count - len(failures)} of {count} runs were right; {repairs} were repaired", sep="\n")
    sys.exit(1 if failures else 0)
