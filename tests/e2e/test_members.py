"""One gpurun on each node: on two simulated hosts, and on loopback where the job itself does not matter."""

import json
import os
import signal
import socket
import stat
import subprocess

import pytest
from harness import (
    BUILD,
    GPURUN,
    JOBS,
    PATIENCE,
    PORT_ERROR,
    TOOLS,
    Result,
    children,
    free_port,
    needs_root,
    wait_until,
)

STATIC = "torchrun --nnodes=2 --node-rank=$NODE_RANK --master-addr=10.77.0.1"


def result_of(box, node):
    return Result(
        int(box.read(f"status{node}") or -1),
        box.read(f"out{node}"),
        box.read(f"err{node}"),
        json.loads(box.read(f"report{node}") or "{}"),
    )


def on_two_hosts(box, job, flags="", before="", hosts=()):
    run = f"$WRAPPER {GPURUN} --report report$NODE_RANK {flags} -- {job} >out$NODE_RANK 2>err$NODE_RANK"
    box.plain(TOOLS / "two-hosts", *hosts, "sh", "-c", f"{before}\n{run}; echo $? >status$NODE_RANK")
    results = [result_of(box, node) for node in (0, 1)]
    print(*(result.err[-3000:] for result in results), sep="\n=====\n")
    return results


def assert_repaired_together(results, cause, correction, host=None):
    first, second = results
    assert sorted(first.losses + second.losses) == ["1.7398", "3.2298"]
    assert first.messages.splitlines()[0] == second.messages.splitlines()[0]
    for result in results:
        assert (result.status, result.attempts, result.report["outcome"]) == (0, 2, "repaired")
        assert (result.cause["id"], result.corrections) == (cause, [correction] if correction else [])
        assert result.cause["host"] == (host or first.cause["host"])
        assert f"on {result.cause['host']}" in result.messages


@needs_root
class TestTwoHosts:
    def test_a_healthy_job_is_left_alone_and_the_key_is_private(self, box):
        results = on_two_hosts(box, f"{STATIC} {JOBS}/healthy.py")
        assert [(result.status, result.messages, len(result.losses)) for result in results] == [
            (0, "", 1)
        ] * 2
        assert stat.S_IMODE((box.folder / ".config/gpurun/key").stat().st_mode) == 0o600
        assert not box.survivors()

    def test_loopback_names(self, box):
        results = on_two_hosts(box, f"{STATIC} {JOBS}/loopback_hostname.py", hosts=["--loopback-names"])
        assert_repaired_together(results, "rendezvous.bad-address", "interface")
        assert "GLOO_SOCKET_IFNAME=lan0" in results[1].messages

    def test_a_fault_on_one_host_with_nodes_that_torchrun_numbers_in_a_script(self, box):
        launch = "torchrun --nnodes=2 --rdzv-backend=c10d --rdzv-endpoint=node0:29400 --rdzv-id=7"
        box.write("run.sh", f"{launch} {JOBS}/healthy.py")
        results = on_two_hosts(
            box, "sh run.sh", before="[ $NODE_RANK = 0 ] || export GLOO_SOCKET_IFNAME=eth9"
        )
        assert_repaired_together(results, "rendezvous.bad-address", "interface", "node1")

    def test_the_masters_port_is_taken(self, box):
        before = f"[ $NODE_RANK = 1 ] || WRAPPER='python {TOOLS}/hold_port.py 29500'"
        results = on_two_hosts(box, f"{STATIC} {JOBS}/healthy.py", before=before)
        assert_repaired_together(results, "rendezvous.port-in-use", "port", "node0")

    @pytest.mark.parametrize("allow", ["", "--allow slower"])
    def test_an_unshared_store_file(self, box, allow):
        flags = f"--coordinator 10.77.0.1:7000 --members 2 --member $NODE_RANK {allow}"
        results = on_two_hosts(box, f"python {JOBS}/file_store_unshared.py --rank $NODE_RANK", flags)
        if allow:
            return assert_repaired_together(results, "rendezvous.unshared-file", "tcp-store")
        for result in results:
            assert (result.status, result.attempts, result.cause["id"]) == (
                124,
                1,
                "rendezvous.unshared-file",
            )
            assert "--allow slower" in result.messages

    def test_a_bug_on_one_host_ends_the_stranded_ranks_of_the_other(self, box):
        job = box.script("""
            dist.init_process_group("gloo")
            if dist.get_rank() == 1:
                raise ValueError("bad batch")
            time.sleep(600)
        """)
        results = on_two_hosts(box, f"{STATIC} {job}", "--restartable")
        assert [result.status for result in results] == [124, 1]
        for result in results:
            assert (result.cause["id"], result.cause["rank"], result.cause["host"]) == (
                "user.error",
                1,
                "node1",
            )
            assert result.attempts == 1
        assert not box.survivors()

    def test_a_restartable_job_resumes_on_both(self, box):
        results = on_two_hosts(box, f"{STATIC} {JOBS}/resume.py checkpoints", "--restartable")
        assert_repaired_together(results, "network.connection-lost", None)

    def test_a_member_that_never_starts_is_named(self, box):
        flags = "--rendezvous-timeout 2 --policy resilient"
        first, _ = on_two_hosts(box, f"{STATIC} {JOBS}/healthy.py", flags, "[ $NODE_RANK = 0 ] || exit 0")
        assert (first.status, first.attempts, first.cause["id"]) == (124, 1, "rendezvous.timeout")
        assert "no retry: member 1 never joined" in first.messages

    def test_members_that_are_cut_off_name_each_other_and_go_on(self, box):
        box.write(
            "job.sh",
            """
            while ! ss -Htn state established | grep -q :7000; do sleep 0.1; done
            sleep 1
            ip route add blackhole 10.77.0.$((2 - NODE_RANK))/32
            until grep -q 'goes on' err0 && grep -q 'goes on' err1; do sleep 0.2; done
        """,
        )
        results = on_two_hosts(
            box, "sh job.sh", "--coordinator 10.77.0.1:7000 --members 2 --member $NODE_RANK"
        )
        assert [result.status for result in results] == [0, 0]
        assert "member 1 on node1" in results[0].messages and "member 0 on node0" in results[1].messages


class Members:
    """Shell jobs on loopback. `wait_for FILE` is theirs to use."""

    def __init__(self, box, size=2):
        self.box, self.size, self.port = box, size, free_port()
        self.key = box.write("key", "0123456789abcdef", 0o600)

    def start(self, member, job, *flags, env=None):
        script = f'wait_for() {{ until [ -e "$1" ]; do sleep 0.05; done; }}; {job}'
        place = ["--coordinator", f"127.0.0.1:{self.port}", "--members", self.size, "--member", member]
        command = job if isinstance(job, list) else ["sh", "-c", script]
        flags = flags if isinstance(job, list) else ("--allow=rerun", *flags)
        with open(self.box.folder / f"err{member}", "w") as errors:
            words = [
                GPURUN,
                *place,
                "--key-file",
                self.key,
                "--report",
                f"report{member}",
                *flags,
                "--",
                *command,
            ]
            return self.box.spawn(words, env, stderr=errors)

    def finish(self, member, process):
        self.box.write(f"status{member}", str(self.box.finish(process).status))
        print(self.box.read(f"err{member}"))
        return result_of(self.box, member)

    def run(self, jobs, *flags):
        started = [self.start(member, job, *flags) for member, job in enumerate(jobs)]
        return [self.finish(member, process) for member, process in enumerate(started)]

    def pretend(self, key=None):
        """A bare channel to member 0, which says whatever the test tells it to."""
        words = [
            BUILD / "lib/gpurun/job-channel",
            "member",
            "given-key",
            key or self.key,
            self.port,
            "127.0.0.1",
        ]
        return self.box.spawn(["timeout", PATIENCE, *words], stdin=subprocess.PIPE, text=True, bufsize=1)

    def wait_until_connected(self):
        listing = ["ss", "-Htni", "state", "established", f"dport = :{self.port}"]
        # The handshake, and then the welcome.
        wait_until(
            lambda: any(f"data_segs_in:{n} " in subprocess.check_output(listing, text=True) for n in (2, 3))
        )


def message(kind, **fields):
    blank = {
        "protocol": 1,
        "attempt": 1,
        "member": 1,
        "yes": True,
        "age": 0,
        "host": "elsewhere",
        "text": "token",
    }
    return json.dumps({**blank, "fields": {}, "kind": kind, **fields})


def hears(channel, word):
    return any(word in line for line in channel.stdout)


FAILS_ONCE = f"[ $GPURUN_ATTEMPT = 2 ] || {{ echo '{PORT_ERROR}' >&2; exit 1; }}"
WAITS_ONCE = "[ $GPURUN_ATTEMPT = 2 ] || sleep 600"


def test_a_retry_waits_until_every_members_old_processes_are_gone(box):
    slow_to_end = "trap 'sleep 2; touch gone; exit 1' TERM; [ $GPURUN_ATTEMPT = 2 ] || { sleep 600 & wait; }"
    results = Members(box).run([f"{FAILS_ONCE}; test -e gone", slow_to_end])
    assert [(result.status, result.attempts) for result in results] == [(0, 2)] * 2
    assert results[0].report["attempts"][1]["corrections"] == results[1].report["attempts"][1]["corrections"]


def test_one_refusal_stops_every_retry(box):
    members = Members(box)
    first, second = members.start(0, FAILS_ONCE), members.start(1, WAITS_ONCE, "--max-attempts", "1")
    assert members.finish(1, second).attempts == 1
    assert "does not retry: --max-attempts is 1" in members.finish(0, first).messages


@pytest.mark.parametrize("survivor", [0, 1])
def test_a_member_that_dies_is_named_and_nobody_retries_alone(box, survivor):
    members = Members(box)
    started = [members.start(member, f"wait_for go; {FAILS_ONCE}") for member in (0, 1)]
    members.wait_until_connected()
    started[1 - survivor].kill()
    wait_until(lambda: "the job goes on" in box.read(f"err{survivor}"))
    box.write("go", "")
    result = members.finish(survivor, started[survivor])
    assert (result.status, result.attempts) == (1, 1)
    assert f"no retry: member {1 - survivor} on {socket.gethostname()} died" in result.messages


def test_the_members_find_each_other_again_after_a_channel_is_killed(box):
    members = Members(box)
    first, second = members.start(0, f"wait_for go; {FAILS_ONCE}"), members.start(1, WAITS_ONCE)
    members.wait_until_connected()
    os.kill(children(first.pid)["job-channel"], signal.SIGKILL)
    box.write("go", "")
    assert [members.finish(0, first).status, members.finish(1, second).status] == [0, 0]


def test_an_elastic_job_and_an_observer_are_never_ended(box):
    members = Members(box, 3)
    box.write("torchrun", "#!/bin/sh\nuntil [ -e status0 ]; do sleep 0.1; done", 0o755)
    started = [
        members.start(0, FAILS_ONCE),
        members.start(1, ["./torchrun", "--nnodes=1:3"]),
        members.start(2, "wait_for status0", "--observe"),
    ]
    results = [members.finish(member, process) for member, process in enumerate(started)]
    assert [(result.status, result.attempts) for result in results] == [(1, 1), (0, 1), (0, 1)]
    assert "went on running" in results[0].messages


def test_without_a_common_key_each_diagnoses_alone_and_says_why(box):
    members = Members(box)
    other = box.write("other-key", "another key altogether", 0o600)
    first = members.start(0, FAILS_ONCE)
    second = members.start(1, "echo 'ValueError: no' >&2; exit 3", "--key-file", other)
    results = [members.finish(0, first), members.finish(1, second)]
    assert [(result.status, result.attempts) for result in results] == [(1, 1), (3, 1)]
    assert results[0].cause["id"] == "rendezvous.port-in-use" != results[1].cause["id"]
    assert all("another key" in result.messages for result in results)


@pytest.mark.parametrize(
    ("content", "mode", "why"), [("short", 0o600, "16 bytes"), ("x" * 16, 0o644, "chmod 600")]
)
def test_a_bad_key_file_costs_no_job(box, content, mode, why):
    members = Members(box)
    box.write(members.key, content, mode)
    result = members.finish(0, members.start(0, "until [ -s err0 ]; do sleep 0.05; done"))
    assert result.status == 0 and why in result.messages


def test_strangers_and_bad_messages_change_nothing(box):
    members = Members(box)
    coordinator = members.start(0, "wait_for go")
    assert hears(members.pretend(box.write("other-key", "another key altogether", 0o600)), "another key")
    with socket.create_connection(("127.0.0.1", members.port)) as plain:
        plain.sendall(message("failed").encode() + b"\n")

    for hello in (message("hello", fields={"number of members": "3"}), message("hello", attempt=2)):
        channel = members.pretend()
        assert hears(channel, "joined")
        channel.stdin.write(f"0 {hello}\n0 {message('failed')}\n")
        assert hears(channel, "refused")

    channel = members.pretend()
    assert hears(channel, "joined")
    channel.stdin.write(f"0 {message('failed')}\n0 {message('hello')}\n")
    assert hears(channel, "welcome")
    garbled = [
        message("failed", attempt=0),
        message("failed")[:-9],
        message("end"),
        "[" * 100_000,
        message("x"),
    ]
    channel.stdin.write("".join(f"0 {line}\n" for line in [*garbled, message("failed", text="x" * 300_000)]))
    heard = channel.stdout.readline()
    assert heard.startswith("lost"), "member 0 said something in answer"

    box.write("go", "")
    assert members.finish(0, coordinator).report["outcome"] == "succeeded"


def test_a_thousand_members_agree(box):
    members = Members(box, 1000)
    coordinator = members.start(0, f"wait_for go; {FAILS_ONCE}")
    crowd = box.spawn(["timeout", PATIENCE, BUILD / "tests/crowd", members.key, members.port, 1000, "port"])
    assert crowd.stdout.readline() == b"joined\n"
    box.write("go", "")
    assert members.finish(0, coordinator).report["outcome"] == "repaired"
    assert box.finish(crowd).status == 0


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        ("--members 2", "add --coordinator"),
        ("--coordinator node0:7000", "add --members"),
        ("--coordinator node0 --members 2", "is not HOST:PORT"),
        ("--coordinator node0:7000 --members 2 --member 2", "no member 2"),
    ],
)
def test_options_that_do_not_fit_together(box, flags, error):
    result = box.run("touch started", *flags.split())
    assert result.status == 125 and error in result.err
    assert not (box.folder / "started").exists()


def test_an_elastic_job_retries_with_the_nodes_that_it_has(box):
    box.write("torchrun", f"#!/bin/sh\n{FAILS_ONCE}", 0o755)
    result = box.run(["./torchrun", "--nnodes=1:4", "--rdzv-backend=c10d", "--rdzv-endpoint=localhost:29500"])
    assert (result.status, result.attempts) == (0, 2)
