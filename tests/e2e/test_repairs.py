"""Repairs of real jobs, on the real torchrun and Open MPI."""

import os
import socket
import subprocess

import pytest
from harness import GPURUN, JOBS, TOOLS, free_port, taken_port, torchrun, wait_until


@pytest.mark.parametrize(
    "job",
    [["hardcoded_nccl.py"], ["backend_tcp.py"], ["backend_from_flag.py", "--back=NCCL"]],
    ids=lambda job: job[0],
)
def test_a_backend_that_cannot_exist_becomes_gloo(any_torch, job):
    result = any_torch.run(torchrun(*job))
    any_torch.assert_trained(result)
    assert (result.cause["id"], result.corrections) == ("backend.unavailable", ["backend"])
    assert f'pass "gloo" to init_process_group at {JOBS / job[0]}:' in result.messages


def test_subgroups_and_keywords_follow_the_backend(any_torch):
    script = any_torch.script("""
        dist.init_process_group(init_method="env://", backend=dist.Backend.NCCL)
        dist.all_reduce(torch.ones(1), group=dist.new_group([0, 1], backend="nccl"))
        train()
    """)
    any_torch.assert_trained(any_torch.run(torchrun(script)))


def test_without_the_agent_a_flag_is_rewritten_and_a_script_is_not_retried(box):
    box.assert_trained(
        box.run(torchrun("backend_from_flag.py", "--backend", "nccl"), "--no-agent", "--allow=rerun")
    )
    result = box.run(torchrun("hardcoded_nccl.py"), "--no-agent")
    assert (result.status, result.attempts) == (1, 1) and "needs the Python agent" in result.messages


def test_leaving_a_granted_gpu_idle_needs_consent(box):
    result = box.run(
        torchrun("hardcoded_nccl.py", ranks=1), env={"CUDA_VISIBLE_DEVICES": "99", "SLURM_JOB_GPUS": "99"}
    )
    assert result.attempts == 1 and "--allow changes-results" in result.messages


def test_code_that_needs_a_gpu_is_not_retried_in_a_loop(box):
    result = box.run(torchrun(box.script('dist.init_process_group("nccl")\ntorch.ones(1).cuda()'), ranks=1))
    assert (result.attempts, result.cause["id"]) == (2, "devices.none-visible")
    assert "this attempt ran with Gloo" in result.messages


def test_a_taken_port_on_the_command_line(every_torch):
    with taken_port() as port:
        result = every_torch.run(
            ["torchrun", "--nproc_per_node=2", "--master_port", port, JOBS / "hardcoded_port.py"]
        )
        socket.create_connection(("127.0.0.1", port)).close()
    every_torch.assert_trained(result)
    assert f"port {port} is taken by pid {os.getpid()}" in result.messages


def test_a_taken_port_inside_a_spawning_script(any_torch):
    with taken_port() as port:
        script = any_torch.write(
            "job.py", (JOBS / "hardcoded_port.py").read_text().replace("29612", str(port))
        )
        any_torch.assert_trained(any_torch.run(["python", script, "--spawn"]))


@pytest.mark.parametrize("first_was_moved", [False, True], ids=["holder", "moved"])
def test_a_second_copy_of_a_job_is_not_moved_to_another_port(box, first_was_moved):
    script = box.script("""
        print(sys.argv[1], file=open("runs", "a"), flush=True)
        if sys.argv[1] == "a":
            sys.stdin.read()
    """)
    with taken_port() as taken:
        port = taken if first_was_moved else free_port()
        job = ["torchrun", "--master_addr=127.0.0.1", f"--master_port={port}", script]
        first = box.spawn([GPURUN, "--", *job, "a", "--token=hunter2"], stdin=subprocess.PIPE)
        wait_until(lambda: box.read("runs"))
        second = box.run([*job, "a", "--token=hunter2"])
        assert box.run([*job, "b"]).status == 0
    assert (box.finish(first).status, second.attempts, box.read("runs")) == (0, 1, "a\nb\n")
    assert "a copy of this job" in second.messages and "--allow changes-results" in second.messages
    assert "hunter2" not in str(second.cause)


def test_a_taken_port_in_a_url(box):
    with taken_port() as port:
        script = box.script(f"""
            rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
            dist.init_process_group("gloo", f"tcp://127.0.0.1:{port}?world_size=2&rank={{rank}}")
            train()
        """)
        box.assert_trained(box.run(["mpirun", "-np", "2", "python", script]))


def test_two_faults_in_a_row_in_a_shell_script(any_torch):
    with taken_port() as port:
        script = f"#!/bin/sh\ntorchrun --nproc_per_node 2 --master_port={port} {JOBS}/hardcoded_nccl.py\n"
        result = any_torch.run(["./" + any_torch.write("launch", script, 0o755)])
    any_torch.assert_trained(result, attempts=3)
    assert result.corrections == ["port", "backend"] and "only the launcher starts again" in result.messages


def test_a_wrong_interface(any_torch):
    result = any_torch.run(torchrun("wrong_ifname.py"), env={"GLOO_SOCKET_IFNAME": "ib7"})
    any_torch.assert_trained(result)
    assert (result.cause["id"], result.corrections) == ("rendezvous.bad-address", ["interface"])


def test_a_wrong_interface_set_by_the_script(box):
    script = box.script('os.environ["GLOO_SOCKET_IFNAME"] = "ib7"\ndist.init_process_group("gloo")\ntrain()')
    box.assert_trained(box.run(torchrun(script)))


def test_ranks_are_taken_from_mpi(any_torch):
    result = any_torch.run(["mpirun", "-np", "2", "python", JOBS / "env_without_launcher.py"])
    any_torch.assert_trained(result)
    assert (result.cause["id"], result.corrections) == ("rendezvous.missing-env", ["rank-env"])


def test_without_a_launcher_there_is_only_advice(box):
    result = box.run(["python", JOBS / "env_without_launcher.py"])
    assert (result.status, result.attempts, result.cause["id"]) == (1, 1, "rendezvous.missing-env")
    assert "torchrun" in result.messages


def test_a_local_rank_flag_in_the_other_spelling(box):
    script = box.script("""
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--an-option-so-long-that-the-usage-goes-on-in-a-second-line")
        parser.add_argument("--local_rank", type=int, required=False)
        assert parser.parse_args().local_rank == int(os.environ["LOCAL_RANK"])
        dist.init_process_group("gloo")
        train()
    """)
    launch = [
        "python",
        "-m",
        "torch.distributed.launch",
        "--nproc_per_node=2",
        f"--master_port={free_port()}",
    ]
    box.assert_trained(box.run([*launch, script]))


def test_the_local_rank_flag_is_dropped_only_with_consent(box):
    script = box.write("score.py", "import argparse\nargparse.ArgumentParser().parse_args()\n")
    job = ["python", "-m", "torch.distributed.launch", f"--master_port={free_port()}", script]
    refused = box.run(job)
    assert refused.attempts == 1 and "--allow changes-results" in refused.messages
    assert box.run(job, "--apply", "local-rank-flag").status == 0


def test_compile_is_switched_off_only_with_consent(box):
    refused = box.run(torchrun("sdp_kernel_compile.py", ranks=1))
    assert (refused.attempts, refused.cause["id"]) == (1, "compile.unsupported")
    assert "torch.nn.attention.sdpa_kernel" in refused.messages and "--allow slower" in refused.messages
    box.assert_trained(box.run(torchrun("sdp_kernel_compile.py"), "--allow", "slower"))


@pytest.mark.parametrize(
    "training",
    ["torch.ones(1, requires_grad=True).sum().backward()", "torch.optim.SGD([torch.ones(1)], lr=1).step()"],
    ids=["backward", "step"],
)
def test_a_job_that_has_trained_is_not_started_again(any_torch, training):
    script = any_torch.script(
        f"{training}\ndist.init_process_group('nccl', store=dist.HashStore(), rank=0, world_size=1)"
    )
    result = any_torch.run(["python", script], "--allow", "rerun")
    assert (result.status, result.attempts) == (1, 1)
    assert "training had begun" in result.messages and "--restartable" in result.messages


def test_observe_only_says_what_it_would_do(box):
    result = box.run(torchrun("hardcoded_nccl.py", ranks=1), "--policy", "observe")
    assert (result.status, result.attempts) == (1, 1) and "would retry" in result.messages


def test_one_node_of_several_never_changes_the_port_alone(box):
    with taken_port() as port:
        result = box.run(
            ["torchrun", "--nnodes=2", "--node_rank=0", f"--master_port={port}", JOBS / "healthy.py"]
        )
    assert result.attempts == 1 and "no retry: member 1 never joined" in result.messages


def test_a_taken_port_is_repaired_without_the_agent(box):
    port = free_port()
    job = ["torchrun", "--nproc-per-node=2", f"--master-port={port}", JOBS / "hardcoded_port.py"]
    result = box.plain(
        "python", TOOLS / "hold_port.py", port, GPURUN, "--report", "report.json", "--no-agent", "--", *job
    )
    box.assert_trained(result)
    assert "hold_port.py" in result.cause["summary"]


def test_a_taken_port_in_a_c10d_endpoint(any_torch):
    with taken_port() as port:
        flags = ["--nproc_per_node=2", "--rdzv_backend=c10d", "--rdzv_endpoint", f"localhost:{port}"]
        result = any_torch.run(["torchrun", *flags, JOBS / "healthy.py"])
    any_torch.assert_trained(result)
    assert result.cause["id"] == "rendezvous.port-in-use"


def test_a_scripts_second_stage_is_repaired_after_its_first_has_trained(box):
    first = box.script("torch.ones(1, requires_grad=True).sum().backward(); print('first stage')")
    # bash runs its last command in its own process.
    result = box.run(["bash", "-c", f"python {first}; " + " ".join(torchrun("hardcoded_nccl.py"))])
    box.assert_trained(result)
    assert result.out.count("first stage") == 1
