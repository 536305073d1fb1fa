"""Signals, stops, and faults in gpurun's own processes."""

import os
import signal

import pytest
from harness import OOM_ERROR, children, torchrun, wait_until

COUNTER = """
    import os, signal, sys, time
    for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"):
        signal.signal(getattr(signal, name), lambda number, _: os.write(1, b"%d\\n" % number))
    open("ready", "w").write("yes")
    while not os.path.exists("go"):
        time.sleep(0.01)
    time.sleep(0.5)
"""
TREE = "sleep 1000 & (sh -c 'trap \"\" TERM; echo yes > ready; exec sleep 1000' &); "


def started(box, command, *flags, **options):
    process = box.start(command, *flags, **options)
    wait_until(lambda: box.read("ready"))
    wait_until(lambda: "job-witness" in children(process.pid))
    return process


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_reaches_the_job_once(box, send, number):
    process = started(box, ["python", box.write("counter.py", COUNTER)], start_new_session=True)
    send(process.pid, number)
    assert process.stdout.readline() == b"%d\n" % number
    box.write("go", "")
    result = box.finish(process)
    assert (result.status, result.out, result.err) == (0, "", "")


def test_a_stop_is_reported_and_never_retried(box):
    process = started(box, TREE + "exec sleep 1000", "--restartable", "--grace", "500ms")
    process.terminate()
    result = box.finish(process)
    assert (result.status, result.attempts, result.report["outcome"]) == (143, 1, "interrupted")
    assert result.cause["id"] == "scheduler.stopped" and box.survivors() == []


def test_sigkill_follows_an_outside_sigterm_only_with_the_users_grace(box):
    process = started(box, "trap '' TERM; echo yes > ready; sleep 1000", "--grace", "300ms")
    process.terminate()
    assert box.finish(process).status == 137 and box.survivors() == []


def test_sigint_starts_no_timer(box):
    process = started(box, ["python", box.write("counter.py", COUNTER)], "--grace", "1ms")
    process.send_signal(signal.SIGINT)
    process.stdout.readline()
    box.write("go", "")
    assert box.finish(process).status == 0


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT])
def test_a_signal_that_the_job_survived_does_not_hide_its_failure(box, number):
    process = started(box, f"trap '' HUP; trap : INT; echo yes > ready; sleep 2; echo '{OOM_ERROR}'; exit 1")
    process.send_signal(number)
    result = box.finish(process)
    assert (result.cause["id"], result.report["outcome"]) == ("memory.gpu-oom", "failed")


def test_sigkill_during_a_hook_leaves_the_verdict_and_no_hook(box):
    box.write("report.json", '{"outcome": "succeeded"}')
    policy = box.write(
        "p.yaml", "on: [{cause: '*', run: 'echo yes > hook; sleep 1000'}, {cause: '*', action: retry}]"
    )
    process = box.start(f"test -e report.json || echo '{OOM_ERROR}'; exit 1", "--policy", policy)
    wait_until(lambda: box.read("hook"))
    process.kill()
    result = box.finish(process)
    assert "error[memory.gpu-oom]" in result.messages and "memory.gpu-oom" in box.gpurun("history").out
    assert (result.report["outcome"], result.attempts) == ("running", 1)
    wait_until(lambda: not box.survivors())


def test_nothing_that_was_not_detached_outlives_a_failure(box):
    result = box.run(TREE + "while [ ! -s ready ]; do sleep 0.01; done; exit 3", "--grace", "300ms")
    assert result.status == 3 and box.survivors() == []


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_nothing_outlives_sigkill_of_gpurun(box, send):
    process = started(
        box,
        "echo $GPURUN_AGENT_SOCKET > socket; setsid nohup sleep 1000 & " + TREE + "sleep 1000",
        start_new_session=True,
    )
    send(process.pid, signal.SIGKILL)
    process.wait()
    wait_until(lambda: not box.survivors())
    assert not os.path.exists(os.path.dirname(box.read("socket")))


def test_a_stalled_reader_does_not_freeze_a_stop(box):
    process = started(box, "echo yes > ready; exec yes", "--grace", "300ms")
    process.terminate()
    assert process.wait(60) == 143


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT])
def test_the_job_finishes_when_gpurun_crashes(box, number):
    process = started(
        box, "echo yes > ready; seq 1000000; while [ ! -e go ]; do sleep 0.01; done; echo end; exit 7"
    )
    first = os.read(process.stdout.fileno(), 1000).decode()
    process.send_signal(number)
    box.write("go", "")
    result = box.finish(process)
    assert (first + result.out).split() == [*map(str, range(1, 1000001)), "end"]
    assert result.status == 7 and "gpurun crashed" in result.err


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("helper", ["job-keeper", "job-witness", "job-plugin"])
def test_the_job_finishes_whatever_happens_to_a_helper(box, helper, number):
    process = started(
        box, "echo yes > ready; while [ ! -e go ]; do sleep 0.01; done; sleep 1000 & echo end; exit 7"
    )
    os.kill(wait_until(lambda: children(process.pid).get(helper)), number)
    box.write("go", "")
    result = box.finish(process)
    assert (result.status, result.out, box.survivors()) == (7, "end\n", [])


@pytest.mark.parametrize("in_script", [False, True])
def test_sigusr1_reaches_the_ranks_and_torchrun_lives(box, in_script):
    script = box.script("""
        import signal
        saved = []
        signal.signal(signal.SIGUSR1, lambda *_: saved.append(say("SAVED")))
        dist.init_process_group("gloo")
        dist.barrier()
        open("ready", "w").write("yes")
        while not saved:
            time.sleep(0.01)
        train()
    """)
    process = started(box, " ".join(torchrun(script)) + "; exit $?" if in_script else torchrun(script))
    process.send_signal(signal.SIGUSR1)
    result = box.finish(process)
    box.assert_trained(result, attempts=1)
    assert result.out.count("SAVED") == 2
