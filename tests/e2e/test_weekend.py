"""A batch job outlasts dead nodes and time limits."""

import json
import re
import shutil

import pytest
from harness import JOBS, ROOT, needs_root, wait_until

pytestmark = needs_root
GPURUN = "gpurun --policy resilient --backoff 0 --report report.json"
TRAIN = f"python {JOBS}/checkpointed.py"


def report(box):
    return json.loads(box.read("report.json"))


def hosts_of(attempt):
    return sorted({rank["host"] for rank in attempt["ranks"]})


def steps_done(box):
    return [int(step) for step in re.findall(r"(?m)^step (\d+)", box.read("clock"))]


def test_the_manuals_script_outlasts_a_dead_node(box, cluster):
    script = re.search(r"(?s)```sh\n(#!/bin/bash\n.*?)```", (ROOT / "docs/weekend.md").read_text())[1]
    assert script == (ROOT / "examples/clusters/weekend.sbatch").read_text()
    shutil.copy(JOBS / "checkpointed.py", box.folder / "train.py")
    # This cluster is smaller, and has no GPUs and no mail.
    for real, here in (("--nodes=5", "--nodes=3"), ("nodes=4", "nodes=2"), ("#SBATCH --gpus-per-node=8", "")):
        script = script.replace(real, here)
    box.write("job.sbatch", script.replace("per-node=8", "per-node=1"))
    box.write("notify.sh", "#!/bin/sh\necho $GPURUN_EVENT >>notices", 0o755)
    job = (
        cluster.start(nodes=3)
        .run("sbatch", "--parsable", "job.sbatch", "--fault=25:mark", "--steps=60")
        .out.strip()
    )
    wait_until((box.folder / "met-25-mark").exists)
    cluster.control("crash", "node1")
    wait_until(lambda: "finished" in box.read("notices"))
    run = json.loads(cluster.run("gpurun", "report", "--json").out)
    print(box.read(f"slurm-{job}.out"))
    first, second = run["attempts"]
    assert (run["outcome"], first["cause"]["id"], first["cause"]["host"]) == (
        "repaired",
        "node.lost",
        "node1",
    )
    assert (hosts_of(second), run["slurm_restarts"], steps_done(box)[-1]) == (["node0", "node2"], 0, 60)


def test_the_rendezvous_moves_from_a_node_that_is_cut_off(box, cluster):
    step = f"srun -N2 -w node[1-2] {TRAIN} --fault=15:mark"
    cluster.start(nodes=4).submit(
        f"export MASTER_ADDR=node1 MASTER_PORT=29500\n{GPURUN} --spares 1 -- {step}", "-N4", "--no-kill"
    )
    wait_until((box.folder / "met-15-mark").exists)
    cluster.control("cut", "node1")
    wait_until(lambda: box.read("report.json") and report(box)["outcome"] != "running")
    print(box.read("out"))
    assert (report(box)["outcome"], report(box)["cause"]["host"]) == ("repaired", "node1")
    assert hosts_of(report(box)["attempts"][1]) == ["node0", "node2"]


@pytest.mark.parametrize("srun", ["answers", "refuses"])
def test_a_node_whose_watcher_is_silent_while_the_others_wait_for_it_is_not_replaced(box, cluster, srun):
    script = box.script("""
        os.environ.update(RANK=os.environ["SLURM_PROCID"], WORLD_SIZE="2", MASTER_ADDR="node0", MASTER_PORT="29500")
        torch.distributed.init_process_group("gloo")
        if os.environ["RANK"] == "1":
            os.system("until pgrep job-watcher; do sleep 0.1; done; sleep 3; pkill -STOP job-watcher")
            os.system("until grep -q node.lost out; do sleep 0.1; done; sleep 7; pkill -CONT job-watcher")
        torch.distributed.barrier()
    """)
    # Slurm refuses every other step, since no node has such a device.
    setup = "export SLURM_GRES=gpu:9\n" if srun == "refuses" else ""
    job = cluster.start(nodes=3).submit(
        f"{setup}{GPURUN} --spares 1 -- srun -N2 --gres=none python {script}", "-N3"
    )
    assert (cluster.finish(job), len(report(box)["attempts"])) == ("COMPLETED", 1)


def test_only_a_nodes_fault_takes_a_spare_and_without_one_the_job_is_requeued(box, cluster):
    faults = "--fault=12:kill --fault=22:ecc --fault=32:ecc"
    job = cluster.start(nodes=5).submit(
        f"export MASTER_ADDR=node0 MASTER_PORT=29500\n{GPURUN} --spares 1 -- srun -N2 {TRAIN} {faults}", "-N3"
    )
    assert cluster.finish(job) == "COMPLETED"
    hosts = [hosts_of(attempt)[1] for attempt in report(box)["attempts"]]
    assert hosts == ["node1", "node1", "node2", "node3"]
    assert (cluster.job(job, "ExcNodeList"), cluster.job(job, "Restarts")) == ("node1,node2", "1")


def test_a_job_saves_on_the_signal_and_crosses_its_time_limit(box, cluster):
    box.write(
        "job.sh", f"exec torchrun --standalone --nproc-per-node=2 {JOBS}/checkpointed.py --every=999 $*"
    )
    steps = "--steps=$([ $SLURM_RESTART_COUNT ] && ls step-* | awk -F'[-.]' '{print $2 + 5}' || echo 9999)"
    flags = "--save-before $([ $SLURM_RESTART_COUNT ] && echo 1s || echo 597s) --save-signal USR1"
    box.write("job.sh", box.read("job.sh").replace("$*", f'"{steps}"'))
    job = cluster.start().submit(f"{GPURUN} {flags} -- srun sh job.sh", "-N1", "--time=10")
    assert cluster.finish(job) == "COMPLETED"
    first, second = report(box)["attempts"]
    assert (first["cause"]["id"], cluster.job(job, "Restarts"), second["steps"]) == (
        "scheduler.stopped",
        "1",
        5,
    )
    assert "the job has saved" in first["cause"]["summary"] and cluster.job(job, "ExcNodeList") == "(null)"


@pytest.mark.parametrize(("reaction", "state"), [("scontrol requeue", "COMPLETED"), ("scancel", "CANCELLED")])
def test_no_second_requeue_and_none_after_scancel(box, cluster, reaction, state):
    box.write(
        "job.sh",
        f"""
        [ $SLURM_RESTART_COUNT ] && exit
        trap '{reaction} $SLURM_JOB_ID; exit' USR1
        while :; do sleep 0.1; done
    """,
    )
    job = cluster.start().submit(f"{GPURUN} --save-before 597s --save-signal USR1 -- sh job.sh", "--time=10")
    assert cluster.finish(job) == state
    assert cluster.job(job, "Restarts") == ("1" if state == "COMPLETED" else "0")
