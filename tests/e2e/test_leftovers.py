"""What gpurun ends when a job is over, and what it leaves alone."""

import os
import signal

import pytest
from harness import torchrun, wait_until

UPLOAD = "sh -c 'until [ -e go ]; do sleep 0.05; done; echo whole >upload' >/dev/null 2>&1"


@pytest.mark.parametrize(
    "detach",
    [f"setsid {UPLOAD}", f"nohup {UPLOAD}", f"{UPLOAD} >own.log 2>&1"],
    ids=["setsid", "nohup", "own log"],
)
def test_detached_work_outlives_a_failure_and_is_named(box, detach):
    result = box.run(f"{detach} & sleep 1000 & sleep 0.2; exit 3")
    assert result.status == 3 and "left running" in result.messages and "(sleep)" not in result.messages
    box.write("go", "")
    wait_until(lambda: box.read("upload") and not box.survivors())


def test_end_leftovers_ends_detached_work_too(box):
    assert box.run(f"setsid nohup {UPLOAD} & sleep 0.2; exit 3", "--end-leftovers").status == 3
    assert box.survivors() == []


def test_a_dead_launchers_ranks_are_ended_with_their_sessions(box):
    script = box.write(
        "job.py",
        f"""
        import os, subprocess, time
        subprocess.Popen(["sleep", "1000"])
        subprocess.Popen({UPLOAD!r}, shell=True, start_new_session=True, stdout=-3, stderr=-3)
        print(os.getppid(), file=open("launcher", "w"), flush=True)
        time.sleep(1000)
    """,
    )
    process = box.start(torchrun(script, ranks=1))
    os.kill(int(wait_until(lambda: box.read("launcher"))), signal.SIGKILL)
    assert box.finish(process).status == 137
    box.write("go", "")
    wait_until(lambda: box.read("upload") and not box.survivors())


def test_a_nohuped_torchrun_outlives_its_script(box):
    script = box.write("job.py", f"import os; open('began', 'w'); os.system({UPLOAD!r})")
    launch = " ".join(torchrun(script, ranks=1))
    assert box.run(f"nohup {launch} >log 2>&1 & until [ -e began ]; do sleep 0.1; done; exit 3").status == 3
    box.write("go", "")
    wait_until(lambda: box.read("upload"))
