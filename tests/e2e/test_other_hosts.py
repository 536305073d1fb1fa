"""One gpurun in front of a launcher whose ranks run on hosts that are really apart."""

import json
import os
import re
import select

import pytest
from harness import GPURUN, JOBS, PATIENCE, needs_root, wait_until

pytestmark = needs_root
LOSSES = ["1.7398", "3.2298"]
LAUNCHERS = {
    "torchrun": "srun -N2 torchrun --nnodes=2 --rdzv-backend=c10d --rdzv-endpoint=node0:29400 --nproc-per-node=1",
    "srun": "srun -N2 python",
    "openmpi": "mpirun.openmpi -np 2 --map-by node python",
    "mpich": "mpirun.mpich -np 2 -ppn 1 python",
}
PRELUDE = """
    for name in ("SLURM_PROCID", "PMI_RANK", "OMPI_COMM_WORLD_RANK"):
        if name in os.environ and "TORCHELASTIC_RUN_ID" not in os.environ:
            os.environ.update(RANK=os.environ[name], WORLD_SIZE="2", MASTER_ADDR="node0", MASTER_PORT="29500")
    import datetime, signal
    dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=int(os.environ.get("TIMEOUT", 600))))
    dist.barrier()
    if os.uname().nodename == "node1":
        open("ready", "w").write(str(dist.get_rank()))
        {}
    dist.barrier()
"""
STUCK_LINE = "job.py:14 in <module>"


def job(box, fault):
    return box.script(PRELUDE.format(fault))


def start(cluster, launcher, script, *flags, **options):
    """MPI finds its hosts in an allocation, which leaves gpurun on the login node too."""
    allocation = ["salloc", "--quiet", "-N2"] if "mpi" in launcher else []
    command = [
        *allocation,
        GPURUN,
        "--report",
        "report.json",
        *flags,
        "--",
        *LAUNCHERS[launcher].split(),
        script,
    ]
    return cluster.start().spawn(*command, **options)


def read_until(process, text):
    seen = b""
    while text.encode() not in seen:
        assert select.select([process.stderr], [], [], PATIENCE)[0], seen
        seen += (block := os.read(process.stderr.fileno(), 4096))
        assert block, seen
    return seen.decode()


def processes_on(cluster, host):
    return set(cluster.run("ps", "-eo", "comm=", on=host).out.split())


def test_a_healthy_job_is_seen_on_every_host_and_nothing_stays_behind(box, cluster):
    result = box.finish(start(cluster, "torchrun", JOBS / "healthy.py", "--hang-timeout", "60s"))
    box.assert_trained(result, attempts=1)
    assert result.messages == ""
    assert {rank["host"] for rank in result.report["attempts"][0]["ranks"]} == {"node0", "node1"}
    wait_until(lambda: not processes_on(cluster, "node1") & {"job-watcher", "job-channel"})


@pytest.mark.parametrize(
    ("launcher", "fault", "activity"),
    [
        ("torchrun", "time.sleep(600)", "not in a collective"),
        ("srun", "signal.raise_signal(signal.SIGSTOP)", "stopped by a signal"),
        ("openmpi", "import ctypes; ctypes.PyDLL(None).sleep(600)", "holds the GIL"),
        ("mpich", "time.sleep(600)", "not in a collective"),
    ],
)
def test_a_hang_names_the_rank_and_its_host(box, cluster, launcher, fault, activity):
    result = box.finish(start(cluster, launcher, job(box, fault), "--hang-timeout", "4s", "--grace", "5s"))
    cause = result.cause
    assert (cause["id"], cause["rank"], cause["host"]) == ("hang.collective", int(box.read("ready")), "node1")
    assert activity in result.messages
    assert "stopped" in activity or cause["frame"].endswith(STUCK_LINE)
    wait_until(lambda: not processes_on(cluster, "node1") & {"python", "pt_main_thread"})


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_killed_rank_is_named_with_its_host(box, cluster, launcher):
    cause = box.finish(start(cluster, launcher, job(box, "signal.raise_signal(signal.SIGKILL)"))).cause
    assert (cause["id"], cause["rank"], cause["host"]) == ("process.crashed", int(box.read("ready")), "node1")


def test_an_exception_that_is_never_printed(box, cluster):
    script = job(box, "os.dup2(os.open(os.devnull, os.O_WRONLY), 2); {}['lr']")
    cause = box.finish(start(cluster, "srun", script)).cause
    assert (cause["id"], cause["rank"], cause["host"]) == ("user.error", 1, "node1")
    assert "KeyError" in cause["summary"]


def test_an_interface_that_the_other_hosts_lack_is_corrected(box, cluster):
    result = box.finish(
        start(cluster, "torchrun", JOBS / "wrong_ifname.py", env={"GLOO_SOCKET_IFNAME": "ib7"})
    )
    box.assert_trained(result)
    assert "GLOO_SOCKET_IFNAME=lan0" in result.messages


@pytest.mark.parametrize("may_be_a_copy", [False, True])
def test_a_port_that_is_taken_on_another_host(box, cluster, may_be_a_copy):
    listen = "s = socket.create_server(('', 29400)); open('ready', 'w'); time.sleep(600)"
    holder = cluster.start().spawn(
        "python", "-c", f"import socket, time{', torch' * may_be_a_copy}; {listen}", on="node0"
    )
    wait_until((box.folder / "ready").exists)
    torchrun = ["torchrun", "--nproc-per-node=2", "--master-port=29400", JOBS / "healthy.py"]
    result = cluster.run(GPURUN, "--report", "report.json", "srun", "-w", "node0", *torchrun)
    assert re.search(r"port 29400 is taken by pid \d+ \(python\) on node0", result.messages)
    if may_be_a_copy:
        assert (result.status, result.attempts) == (1, 1) and "may be a copy" in result.messages
    else:
        box.assert_trained(result)
    assert holder.poll() is None


def test_a_proof_across_hosts_ends_its_ranks_and_the_script_goes_on(box, cluster):
    script = box.script('dist.init_process_group("gloo", "tcp://login:29500", rank=1, world_size=3)')
    number = cluster.start().submit(f"gpurun -- sh -c 'srun python {script}; echo went on'", "-N2")
    assert cluster.finish(number) == "COMPLETED"
    assert "rank 1 is claimed twice" in box.read("out") and "went on" in box.read("out")


def test_independent_jobs_with_the_same_port_are_not_mixed_up(box, cluster):
    script = box.script("""
        time.sleep(4 * int(os.environ["RANK"]))
        dist.init_process_group("gloo")
        train()
    """)
    torchrun = ["torchrun", "--nproc-per-node=2", "--master-addr=0.0.0.0", script]
    result = cluster.start().run(GPURUN, "--hang-timeout", "30s", "srun", "-N2", *torchrun)
    assert (result.status, result.losses, result.messages) == (0, sorted(LOSSES * 2), "")


def test_a_crashed_host_is_noted_and_ends_the_job_once_the_others_fail(box, cluster):
    process = start(cluster, "srun", job(box, "time.sleep(600)"), "--grace", "2s", env={"TIMEOUT": "20"})
    wait_until((box.folder / "ready").exists)
    cluster.control("crash", "node1")
    assert "node1 has stopped answering, with rank 1" in read_until(process, "keeps waiting")
    cause = box.finish(process).cause
    assert (cause["id"], cause["host"]) == ("node.lost", "node1")


def test_a_host_that_is_cut_off_stays_lost_until_the_deadline(box, cluster):
    """The deadline is beyond the time at which TCP gives the connection up."""
    process = start(cluster, "srun", job(box, "time.sleep(600)"), "--hang-timeout", "30s", "--grace", "2s")
    wait_until((box.folder / "ready").exists)
    cluster.control("cut", "node1")
    result = box.finish(process)
    assert (result.status, result.cause["id"], result.cause["host"]) == (124, "node.lost", "node1")
    assert "answers again" not in result.messages


def test_a_silent_watcher_ends_no_job(box, cluster):
    script = job(box, "[time.sleep(0.1) for _ in iter(lambda: os.path.exists('go'), True)]")
    process = start(cluster, "srun", script)
    wait_until((box.folder / "ready").exists)
    watcher = cluster.run("pgrep", "job-watcher", on="node1").out.strip()
    cluster.run("kill", "-STOP", watcher, on="node1")
    read_until(process, "node.lost")
    cluster.run("kill", "-CONT", watcher, on="node1")
    read_until(process, "answers again")
    box.write("go", "")
    assert box.finish(process).status == 0


def test_a_host_that_cannot_reach_gpurun_runs_on_and_is_named(box, cluster):
    box.write("hide", '#!/bin/sh\n[ $SLURMD_NODENAME = node1 ] && unset GPURUN_HEAD\nexec "$@"', 0o755)
    command = ["srun", "-N2", "./hide", "python", job(box, "time.sleep(600)")]
    result = cluster.start().run(GPURUN, "--report", "report.json", "--hang-timeout", "10s", *command)
    assert "--hang-timeout can't see rank 1 on node1" in result.messages
    assert "of rank 1 on node1, gpurun had only the output" in result.messages
    assert (result.cause["id"], result.cause["rank"]) == ("hang.collective", None)


def test_one_gpurun_on_each_node_judges_a_hang_over_the_whole_job(box, cluster):
    each = [GPURUN, "--report", "report.json", "--hang-timeout", "4s", "python", job(box, "time.sleep(600)")]
    result = cluster.start().run("srun", "-N2", *each)
    assert (result.cause["id"], result.cause["rank"], result.cause["host"]) == ("hang.collective", 1, "node1")
    assert result.cause["frame"].endswith(STUCK_LINE)


@pytest.mark.parametrize(
    "launcher",
    [
        "deepspeed --hostfile=hosts --master_addr=node0 --no_ssh_check",
        "accelerate launch --use_deepspeed --num_machines=2 --machine_rank=0 --num_processes=2 --deepspeed_hostfile=hosts"
        " --deepspeed_multinode_launcher=pdsh --main_process_ip=node0 --main_process_port=29500",
    ],
    ids=["deepspeed", "accelerate"],
)
def test_a_hang_over_ssh_is_named_and_leaves_no_rank_behind(box, cluster, launcher):
    box.env["PATH"] = f"{box.folder}/bin:{os.environ['TEST_FRAMEWORKS_BIN']}:{box.env['PATH']}"
    box.write("hosts", "node0 slots=1\nnode1 slots=1\n")
    cluster.start().start_sshd()
    script = job(box, "signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)")
    flags = ["--report", "report.json", "--hang-timeout", "4s", "--grace", "3s"]
    cause = cluster.run(GPURUN, *flags, "--", *launcher.split(), script).cause
    assert (cause["id"], cause["rank"], cause["host"]) == ("hang.collective", 1, "node1")
    wait_until(lambda: "job.py" not in cluster.run("ps", "-eo", "args=", on="node1").out)
    assert "GPURUN" not in box.read(".deepspeed_env")


def test_a_correction_reaches_the_ranks_over_ssh(box, cluster):
    box.env["PATH"] = f"{box.folder}/bin:{os.environ['TEST_FRAMEWORKS_BIN']}:{box.env['PATH']}"
    box.write("hosts", "node0 slots=1\nnode1 slots=1\n")
    cluster.start().start_sshd()
    launch = [
        "deepspeed",
        "--hostfile=hosts",
        "--master_addr=node0",
        "--no_ssh_check",
        JOBS / "hardcoded_nccl.py",
    ]
    box.assert_trained(cluster.run(GPURUN, "--report", "report.json", "--allow", "rerun", "--", *launch))


def test_stacks_from_the_login_node_by_job_id(box, cluster):
    loader = (
        "next(iter(torch.utils.data.DataLoader([0], num_workers=1, collate_fn=lambda _: time.sleep(600))))"
    )
    number = cluster.start().submit(f"gpurun -- srun python {job(box, loader)}", "-N2")
    wait_until((box.folder / "ready").exists)
    wait_until(lambda: "rank 1 on node1: waiting for a worker" in cluster.run("gpurun", "stacks", number).out)
    odd, rest = json.loads(cluster.run("gpurun", "stacks", "--json", number).out)["jobs"][0]["groups"]
    assert (odd["ranks"], odd["hosts"], rest["ranks"], rest["hosts"]) == ([1], ["node1"], [0], ["node0"])
    assert odd["stack"][-1].endswith(STUCK_LINE)
    assert odd["worker_stack"][0].endswith("job.py:14 in <lambda>")
    assert "no running gpurun with pid 999, or in Slurm job 999" in cluster.run("gpurun", "stacks", "999").err
