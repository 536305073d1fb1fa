"""On a private Slurm cluster of two nodes."""

import json
import re
import shutil
import subprocess

import pytest
from harness import BUILD, GPURUN, JOBS, ROOT, needs_root, torchrun, wait_until

pytestmark = needs_root
WITH_GPUS = ROOT / "tests/with-gpus"
LOSSES = ["1.7398", "3.2298"]


def test_outside_srun_a_script_that_needs_torchruns_variables_trains(box, cluster):
    job = ["python", JOBS / "env_without_launcher.py"]
    box.assert_trained(cluster.start().run(GPURUN, "--report", "report.json", "srun", "-N2", *job))


def test_outside_srun_ranks_that_gpurun_cannot_hear_are_diagnosed_from_their_output(box, cluster):
    deaf = ["sh", "-c", f"GPURUN_AGENT_SOCKET=/nowhere exec python {JOBS}/env_without_launcher.py"]
    exported = "--export=PATH,PYTHONPATH,TEST_MARKER"
    box.assert_trained(cluster.start().run(GPURUN, "--report", "report.json", "srun", "-N2", exported, *deaf))


def test_one_gpurun_in_each_task(box, cluster):
    result = cluster.start().run("srun", "-N2", GPURUN, "python", JOBS / "env_without_launcher.py")
    assert (result.status, result.losses) == (0, LOSSES)
    assert result.messages.count("retrying (attempt 2 of 3)") == 2


def test_independent_tasks_are_not_ended_for_one_that_fails(box, cluster):
    task = "if [ $SLURM_PROCID = 1 ]; then exit 3; fi; sleep 4; echo finished"
    result = cluster.start().run("srun", "-N2", GPURUN, "sh", "-c", task)
    assert (result.status, result.out) == (3, "finished\n")


def test_the_example_script_repairs_a_job_on_both_nodes(box, cluster):
    script = ROOT / "examples/clusters/train.sbatch"
    job = (
        cluster.start()
        .run("sbatch", "--parsable", "--output=out", script, JOBS / "hardcoded_nccl.py")
        .out.strip()
    )
    assert cluster.finish(job) == "COMPLETED"
    assert sorted(re.findall(r"loss=(\S+)", box.read("out"))) == LOSSES
    assert box.read("out").count("gpurun: error[backend.unavailable]") == 2


def test_a_requeue_excludes_the_faulty_node_and_the_report_goes_on(box, cluster):
    box.write(
        "job.sh",
        """
        [ $SLURMD_NODENAME = node1 ] || { echo 'RuntimeError: CUDA error: uncorrectable ECC error encountered'; exit 1; }
    """,
    )
    policy = ROOT / "configs/slurm/gpurun.yaml"
    job = cluster.start().submit(f"gpurun --policy {policy} --restartable --report report.json -- sh job.sh")
    assert cluster.finish(job) == "COMPLETED"
    assert (cluster.job(job, "ExcNodeList"), cluster.job(job, "Restarts")) == ("node0", "1")
    report = json.loads(box.read("report.json"))
    assert (report["outcome"], report["cause"]["id"]) == ("repaired", "hardware.gpu")
    assert [attempt["number"] for attempt in report["attempts"]] == [1, 2]
    assert "attempt 1 ended with hardware.gpu" in box.read("out")


def test_a_requeue_restarts_one_task_of_an_array(box, cluster):
    # The last task has the array's own number.
    box.write(
        "job.sh",
        """
        echo start $SLURM_ARRAY_TASK_ID
        [ $SLURM_ARRAY_TASK_ID = 0 ] || [ -n "$SLURM_RESTART_COUNT" ] && exit
        until grep -q 'start 0' out; do sleep 0.1; done
        echo 'RuntimeError: CUDA error: uncorrectable ECC error encountered'; exit 1
    """,
    )
    policy = ROOT / "configs/slurm/gpurun.yaml"
    job = cluster.start().submit(f"gpurun --policy {policy} --restartable -- sh job.sh", "--array=0-1")
    assert cluster.finish(f"{job}_1") == cluster.finish(f"{job}_0") == "COMPLETED"
    assert sorted(re.findall(r"(?m)^start (\d)", box.read("out"))) == ["0", "1", "1"]
    assert cluster.job(f"{job}_0", "ExcNodeList") == "(null)" != cluster.job(f"{job}_1", "ExcNodeList")


def test_members_requeue_once_and_the_budget_counts_across_requeues(box, cluster):
    box.write("gpurun.yaml", "{restartable: true, max-attempts: 2, on: [{cause: unknown, action: requeue}]}")
    job = cluster.start().submit("srun gpurun -- sh -c 'echo start $GPURUN_ATTEMPT; exit 5'", "-N1", "-n2")
    assert cluster.finish(job) == "FAILED"
    assert sorted(re.findall(r"(?m)^start (\d)", box.read("out"))) == ["1", "1", "2", "2"]
    assert "no retry: --max-attempts is 2" in box.read("out")


@pytest.mark.parametrize("how", ["scancel", "preemption", "time limit"])
def test_the_schedulers_stop_is_never_retried(box, cluster, how):
    urgent = "PartitionName=urgent Nodes=ALL PriorityTier=9"
    cluster.start("PreemptType=preempt/partition_prio", "PreemptMode=CANCEL", urgent)
    script = "exec gpurun --policy resilient --report report.json -- sh -c 'touch started; exec sleep 600'"
    job = cluster.submit(script, "--exclusive", "--time=10")
    wait_until((box.folder / "started").exists)
    if how == "scancel":
        cluster.run("scancel", job)
    elif how == "preemption":
        cluster.run("sbatch", "--partition=urgent", "-N2", "--exclusive", "--wrap=true")
    else:
        cluster.run("scontrol", "update", f"JobId={job}", "EndTime=now+1")
    report = json.loads(wait_until(lambda: box.read("report.json")))
    assert (report["outcome"], report["cause"]["id"], len(report["attempts"])) == (
        "interrupted",
        "scheduler.stopped",
        1,
    )


@pytest.mark.parametrize(("launcher", "target"), [("srun", []), ("exec", ["--batch"])])
def test_slurms_warning_signal_reaches_each_rank_once(box, cluster, launcher, target):
    """scancel sends it as --signal=USR1@… does, but now."""
    job = box.script("""
        import signal
        heard = []
        signal.signal(signal.SIGUSR1, lambda *_: heard.append(1))
        dist.init_process_group("gloo")
        dist.barrier()
        open("ready", "w").close()
        while not heard:
            time.sleep(0.1)
        time.sleep(1)
        say(f"heard {len(heard)}")
    """)
    number = cluster.start().submit(f"{launcher} gpurun -- {' '.join(torchrun(job))}")
    wait_until((box.folder / "ready").exists)
    cluster.run("scancel", "--signal=USR1", *target, number)
    assert cluster.finish(number) == "COMPLETED"
    assert box.read("out").count("heard 1") == 2


def test_a_sick_gpu_drains_its_node_and_the_job_runs_on_the_other(box, cluster):
    box.write(
        "prolog",
        f"""
        #!/bin/sh
        gpus=sm_80; [ $SLURMD_NODENAME = node0 ] && gpus=sm_80,sm_80:reset
        PATH=/usr/bin:/bin exec {WITH_GPUS} $gpus -- env -u PATH {GPURUN} slurm prolog --policy {box.folder}/site.yaml
    """,
        0o755,
    )
    box.write("site.yaml", (ROOT / "configs/slurm/gpurun.yaml").read_text())
    scheduling = "SchedulerParameters=sched_interval=1,batch_sched_delay=0,nohold_on_prolog_fail"
    job = cluster.start(f"Prolog={box.folder}/prolog", scheduling).submit("echo on $SLURMD_NODENAME")
    assert cluster.finish(job) == "COMPLETED"
    assert re.findall("on node.", box.read("out")) == ["on node1"]
    assert re.match(
        r"node0 gpurun: hardware.gpu: GPU 1 .*reset", cluster.run("sinfo", "-hR", "-o", "%N %E").out
    )
    assert "Comment=gpurun drained node0: hardware.gpu" in cluster.run("scontrol", "show", "job", job).out


def test_the_shipped_hooks_pass_a_cpu_node_and_correct_a_task(box, cluster):
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", box.folder / "usr"], check=True, capture_output=True
    )
    shipped = (ROOT / "configs/slurm/slurm.conf").read_text().replace("=/usr/", f"={box.folder}/usr/")
    box.env["GLOO_SOCKET_IFNAME"] = "eth9"
    result = cluster.start(*shipped.splitlines()).run("srun", "sh", "-c", "echo $GLOO_SOCKET_IFNAME")
    assert result.status == 0
    assert re.fullmatch(r"gpurun: warning\[rendezvous.bad-address\]: node0: .*eth9.*\nlo\n", result.out)
    assert cluster.run("sinfo", "-hR").out == ""


class TestHooksAlone:
    """scontrol finds no cluster here, and is not even given the chance to look for one."""

    def hook(self, box, gpus, *words, env=None):
        return box.plain(WITH_GPUS, gpus, "--", "env", "PATH=/nowhere", GPURUN, "slurm", *words, env=env)

    @pytest.mark.parametrize(
        ("gpus", "drain", "env", "status"),
        [
            ("sm_80:reset", "hardware.*", {}, 1),
            ("sm_80:reset", "driver.mismatch", {}, 0),
            ("sm_80,sm_80:reset", "hardware.*", {"SLURM_JOB_GPUS": "0"}, 0),
            ("sm_80,sm_80", "hardware.*", {"SLURM_JOB_GPUS": "2"}, 1),
            ("sm_80:minor4,sm_80:minor5", "hardware.*", {"SLURM_JOB_GPUS": "5"}, 0),
            ("sm_80:nocuda,sm_80", "hardware.*", {"SLURM_JOB_GPUS": "0"}, 1),
            ("sm_80:nocuda:reset,sm_80", "hardware.*", {"SLURM_JOB_GPUS": "1"}, 0),
            ("sm_80,sm_80:reset", "hardware.*", {"SLURM_JOB_GPUS": "1", "CUDA_VISIBLE_DEVICES": "0"}, 1),
            ("sm_80", "*", {"CUDA_VISIBLE_DEVICES": "7,7", "GLOO_SOCKET_IFNAME": "eth9"}, 0),
            ("sm_80", "*", {"STANDIN_DRIVER": "stub"}, 0),
            ("sm_80", "*", {"STANDIN_DRIVER": "crash"}, 0),
            ("sm_80:badrow", "*", {}, 1),
        ],
    )
    def test_only_a_node_fault_that_the_site_lists_fails(self, box, gpus, drain, env, status):
        assert self.hook(box, gpus, "epilog", "--drain", drain, env=env).status == status

    @pytest.mark.parametrize(
        ("gpus", "env", "warning"),
        [
            ("sm_80:ecc", {}, "2 uncorrectable ECC errors"),
            ("sm_80", {"STANDIN_DRIVER": "hang", "SLURM_JOB_GPUS": "0,1"}, "did not answer"),
            ("sm_80,sm_80,sm_80", {"STANDIN_DRIVER": "cold"}, ""),
            ("sm_80", {"STANDIN_DRIVER": "mps"}, ""),
        ],
    )
    def test_a_node_that_may_be_sound_is_not_drained(self, box, gpus, env, warning):
        result = self.hook(box, gpus, "prolog", "--drain", "*", env=env)
        assert result.status == 0 and warning in result.err and bool(result.err) == bool(warning)

    def test_nothing_of_a_users_has_a_say(self, box):
        for name in ("gpurun.yaml", ".config/gpurun/gpurun.yaml", "theirs.yaml"):
            box.write(name, "drain: [hardware.gpu]")
        assert self.hook(box, "sm_80:reset", "prolog", env={"GPURUN_DRAIN": "hardware.gpu"}).status == 0
        assert self.hook(box, "sm_80:reset", "prolog", "--policy", "theirs.yaml").status == 1
        shutil.chown(box.folder / "theirs.yaml", "nobody")
        result = self.hook(box, "sm_80:reset", "prolog", "--policy", "theirs.yaml")
        assert result.status == 0 and "refusing theirs.yaml" in result.err

    @pytest.mark.parametrize("hook", ["prolog", "task-prolog"])
    @pytest.mark.parametrize("flags", [["--policy", "broken.yaml"], ["--no-such-flag"]])
    def test_gpuruns_own_error_never_fails_a_hook(self, box, hook, flags):
        box.write("broken.yaml", "drain: [")
        result = self.hook(box, "sm_80:reset", hook, *flags)
        assert result.status == 0 and "checked nothing" in result.out + result.err

    def test_the_task_prolog_repairs_only_a_list_that_shows_no_gpu(self, box):
        def exports(devices, *flags):
            lines = self.hook(
                box, "sm_80,sm_80", "task-prolog", *flags, env={"CUDA_VISIBLE_DEVICES": devices}
            ).out
            return re.findall("^export (.*)", lines, re.MULTILINE)

        assert exports("0,0,1") == ["CUDA_VISIBLE_DEVICES=0,1"]
        assert exports("0,1") == exports("0 1") == exports("") == exports("0,0,1", "--observe") == []
