"""Device lists, architectures and `gpurun check`, on the stand-in driver."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import GPURUN, JOBS, ROOT, needs_root, taken_port, torchrun, wait_until

WITH_GPUS = ROOT / "tests/with-gpus"
DRIVER_JOB = str(ROOT / "tests/gpu/driver_job.py")
JOB = ["python", DRIVER_JOB]
FOUR = "sm_80,sm_80,sm_80,sm_80"


@pytest.fixture
def node(box):
    del box.env["CUDA_VISIBLE_DEVICES"]
    box.env["PYTHONPATH"] += f":{ROOT}/tests/gpu"
    return box


def on(node, gpus, *arguments, devices=None, **env):
    if devices is not None:
        env["CUDA_VISIBLE_DEVICES"] = devices
    return node.plain(WITH_GPUS, gpus, "--", GPURUN, "--report", "report.json", *arguments, env=env)


def gpus_used(result):
    return sorted(int(number, 16) for number in re.findall(r"RAN GPU-ab(..)", result.out))


def nvcc(node, name, *targets, kind="--fatbin"):
    flags = [f"-gencode=arch=compute_{target.split('_')[1]},code={target}" for target in targets]
    assert node.plain("nvcc", kind, *flags, "-o", name, ROOT / "tests/gpu/kernel.cu").status == 0
    return name


def test_the_scenarios_for_real_hardware_pass_on_the_stand_in(node):
    result = node.plain(
        WITH_GPUS, "sm_80", "--", "python", ROOT / "tests/gpu/scenarios.py", GPURUN, "--stand-in"
    )
    assert result.status == 0 and re.search(r"^\| a hung NCCL job +\| pass ", result.out, re.MULTILINE)


@pytest.mark.parametrize("devices", ["1,1,3", "[1, 3]", "'1,3'", "1,x,3", "1 3", "1,9,3"])
def test_the_list_that_was_meant(node, devices):
    result = on(node, FOUR, *JOB, "--device", "1", devices=devices)
    assert (result.status, result.cause["id"], gpus_used(result)) == (0, "devices.bad-list", [3])
    assert "CUDA_VISIBLE_DEVICES=1,3" in result.messages


@pytest.mark.parametrize(
    ("gpus", "devices", "env", "used"),
    [
        ("sm_80,sm_80", "5,4", {"SLURM_STEP_GPUS": "4,5"}, [1]),
        ("sm_80:minor4,sm_80:minor5", "5", {}, [1]),
        ("sm_80,sm_80", "4,5", {}, []),
        (FOUR, "4,5", {"SLURM_STEP_GPUS": "4,5"}, []),
        ("sm_80:mig,sm_80", "0,0", {}, []),
        ("sm_80,sm_80", "0,0", {"CUDA_MPS_PIPE_DIRECTORY": "/run/mps"}, []),
        ("sm_80,sm_80", "", {}, []),
        ("sm_80,sm_80", "-1,0", {}, []),
    ],
    ids=["cgroup", "container", "no proof", "not confined", "mig", "mps", "empty", "minus one"],
)
def test_a_remap_needs_proof(node, gpus, devices, env, used):
    result = on(node, gpus, *JOB, devices=devices, **env)
    assert (gpus_used(result), result.attempts) == (used, 2 if used else 1) and result.cause["id"].startswith(
        "devices."
    )


@pytest.mark.parametrize(
    ("first", "words"), [("pass", "overwrites"), ("call('cuInit', 0)", "after CUDA has started")]
)
def test_a_script_that_sets_the_list(node, first, words):
    script = f"import os\nfrom driver_job import *\n{first}\nos.environ['CUDA_VISIBLE_DEVICES'] = '0,7'\nset_device(1)"
    result = on(node, FOUR, "python", node.write("job.py", script), devices="2")
    assert (result.attempts, result.cause["id"]) == (1, "devices.bad-list")
    assert words in result.cause["summary"] and result.cause["frame"].endswith("job.py:4")


def test_a_physical_number(node):
    result = on(node, FOUR, *JOB, "--device", "3", devices="2,3")
    assert (result.attempts, result.cause["id"]) == (
        1,
        "devices.invalid-ordinal",
    ) and "use cuda:1 in place of cuda:3" in result.messages


def test_more_ranks_than_gpus(node):
    job = torchrun(node.write("job.py", "import torch, driver_job\ndriver_job.main()"), ranks=3)
    refused = on(node, FOUR, *job, devices="2,3")
    assert refused.attempts == 1 and "3 ranks on this host, but only 2 GPUs" in refused.messages
    result = on(node, FOUR, "--allow", "changes-results", *job, devices="2,3")
    assert (result.status, result.corrections, set(gpus_used(result))) == (0, ["fewer-ranks"], {2, 3})


def test_two_ranks_on_one_gpu(node):
    result = on(
        node, "sm_80:exclusive,sm_80:exclusive", *torchrun(DRIVER_JOB, "--device", "0", "--hold", "60")
    )
    assert (result.attempts, result.cause["id"]) == (
        1,
        "devices.duplicate",
    ) and "2 GPUs for 2 ranks" in result.messages


@pytest.mark.parametrize(("devices", "used"), [("0,2", [2]), ("0", [])])
def test_a_busy_gpu(node, devices, used):
    gpus = "sm_80:exclusive,sm_80,sm_80"
    holder = node.spawn(
        [WITH_GPUS, gpus, "--", "sh", "-c", f"echo $STANDIN_STATE; exec python {DRIVER_JOB} --hold 1000"]
    )
    state = holder.stdout.readline().decode().strip()
    holder.stdout.readline()
    result = on(node, gpus, *JOB, devices=devices, STANDIN_GPUS=gpus, STANDIN_STATE=state)
    assert (result.cause["id"], gpus_used(result), holder.poll()) == ("devices.busy", used, None)
    assert f"held by pid {holder.pid}" in result.messages


@pytest.mark.parametrize("fault", ["reset", "ecc"])
def test_a_faulty_gpu(node, fault):
    result = on(node, f"sm_80:{fault},sm_80", *JOB, devices="0,1")
    assert (result.status, result.cause["id"], gpus_used(result)) == (0, "hardware.gpu", [1])


WATCHED = "until pgrep -x job-probe -P $(ps -o ppid= $PPID) >/dev/null; do sleep 0.05; done; sleep 0.3"


@pytest.mark.parametrize(
    ("xid", "cause"),
    [
        ("xid79", "hardware.gpu"),
        ("xid158", "hardware.gpu"),
        ("xid149", "unknown"),
        ("xid13", "cuda.illegal-access"),
        ("xid43", "unknown"),
    ],
)
def test_an_xid_during_the_job(node, xid, cause):
    """The script, and not gpurun's own list, gives the program its GPU."""
    program = f"python -I {DRIVER_JOB} --kernel {nvcc(node, 'k.fatbin', 'sm_80')} 2>/dev/null"
    result = on(
        node, f"sm_80,sm_80:{xid}", "sh", "-c", f"{WATCHED}; CUDA_VISIBLE_DEVICES=1 {program}", devices="0"
    )
    assert result.cause["id"] == cause
    gpu = result.report["attempts"][0]["gpus"][0]
    assert (gpu["uuid"][:8], bool(gpu["fault"])) == ("GPU-ab01", cause == "hardware.gpu")


@pytest.mark.parametrize(
    ("gpus", "mine", "theirs", "cause"),
    [
        ("sm_80,sm_80:xid109", "CUDA_VISIBLE_DEVICES=0", "1", "user.error"),
        ("sm_80,sm_80:xid109", "", "1", "user.error"),
        ("sm_80:mig:xid109:instance2", "CUDA_VISIBLE_DEVICES=MIG-10", "MIG-20", "user.error"),
        ("sm_80:mig:xid79", "CUDA_VISIBLE_DEVICES=MIG-10", "MIG-20", "hardware.gpu"),
    ],
    ids=["a list", "no list", "another instance", "the instance's own GPU"],
)
def test_a_neighbours_xid(node, gpus, mine, theirs, cause):
    job = node.write(
        "job.py",
        f"""
        import os, time, driver_job
        {"driver_job.call('cuInit', 0)" if "MIG" in mine else "driver_job.set_device(0)"}
        open("ready", "w").write(os.environ["STANDIN_STATE"])
        while not os.path.exists("go"):
            time.sleep(0.05)
        raise ValueError("the job's own")
        """,
    )
    command = [GPURUN, "--report", "report.json", "sh", "-c", f"{WATCHED}; {mine} python {job}"]
    process = node.spawn([WITH_GPUS, gpus, "--", *command])
    machine = {"STANDIN_GPUS": gpus, "STANDIN_STATE": wait_until(lambda: node.read("ready"))}
    neighbour = [WITH_GPUS, gpus, "--", *JOB, "--kernel", nvcc(node, "k.fatbin", "sm_80")]
    assert "launch failure" in node.plain(*neighbour, env={**machine, "CUDA_VISIBLE_DEVICES": theirs}).err
    node.write("go", "")
    assert node.finish(process).cause["id"] == cause


def test_a_list_that_the_script_sets_is_explained_and_not_retried(node):
    physical = on(node, FOUR, "sh", "-c", f"CUDA_VISIBLE_DEVICES=2,3 python {DRIVER_JOB} --device 3")
    assert "cuda:0 is GPU 2" in physical.messages and "use cuda:1" in physical.messages
    faulty = on(node, "sm_80:reset,sm_80", "sh", "-c", f"CUDA_VISIBLE_DEVICES=0,1 python {DRIVER_JOB}")
    assert faulty.attempts == 1 and "give this rank CUDA_VISIBLE_DEVICES=1" in faulty.messages


def test_a_faulty_gpu_that_cuda_leaves_out(node):
    result = on(node, "sm_80:reset:nocuda,sm_80", *torchrun(DRIVER_JOB))
    assert result.cause["id"] == "hardware.gpu" and "GPU-ab00" in result.cause["summary"]


@needs_root
def test_slurm_gives_each_task_its_own_gpu(node, cluster):
    (cluster.folder / "gres.conf").write_text(
        "Name=gpu File=/dev/null Flags=nvidia_gpu_env\nName=gpu File=/dev/zero Flags=nvidia_gpu_env\n"
    )
    cluster.start("GresTypes=gpu", "NodeName=DEFAULT Gres=gpu:2")
    task = node.write(
        "job.py", "import os, driver_job\ndriver_job.set_device(int(os.environ['SLURM_LOCALID']))"
    )
    srun = [GPURUN, "--report", "report.json", "srun", "-N1", "-n2", "--ntasks-per-node=2"]
    job = [WITH_GPUS, "sm_80,sm_80", "--", "python", task]
    assert cluster.run(*srun, "--gpus-per-node=2", *job).status == 0
    result = cluster.run(*srun, "--gpus-per-task=1", *job)
    assert (result.attempts, result.cause["id"], result.cause["rank"]) == (1, "devices.invalid-ordinal", 1)
    assert "only its own GPU" in result.cause["summary"] and "--gpus-per-node" in result.messages
    assert "fewer-ranks" not in result.messages and "changes-results" not in result.messages


@needs_root
@pytest.mark.parametrize(
    ("gpus", "devices", "cause"),
    [("sm_80,sm_80", "1,1", "devices.bad-list"), ("sm_80:reset,sm_80", "0,1", "hardware.gpu")],
)
def test_the_gpus_of_another_host_are_probed_there(node, cluster, gpus, devices, cause):
    job = [
        GPURUN,
        "--report=report.json",
        "--allow=rerun",
        "srun",
        "-w",
        "node1",
        WITH_GPUS,
        gpus,
        "--",
        *JOB,
    ]
    result = cluster.start().run(*job, env={"CUDA_VISIBLE_DEVICES": devices})
    assert (result.status, result.cause["id"], result.cause["host"], gpus_used(result)) == (
        0,
        cause,
        "node1",
        [1],
    )


@needs_root
def test_an_xid_on_another_host(node, cluster):
    launch = f"python -I {DRIVER_JOB} --kernel {nvcc(node, 'k.fatbin', 'sm_80')} 2>/dev/null"
    script = node.script(f"time.sleep(1); sys.exit(os.system('{launch}') and 1)")
    job = ["srun", "-w", "node1", WITH_GPUS, "sm_80:xid79", "--", "python", script]
    cause = (
        cluster.start().run(GPURUN, "--report", "report.json", *job, env={"CUDA_VISIBLE_DEVICES": "0"}).cause
    )
    assert (cause["id"], cause["host"]) == ("hardware.gpu", "node1")


def test_the_wrong_architecture(node):
    job = [*JOB, "--kernel", nvcc(node, "k.fatbin", "sm_80", "sm_90a")]
    stopped = on(node, "sm_75,sm_86", *job, devices="0")
    assert (stopped.attempts, stopped.cause["id"]) == (1, "arch.mismatch")
    assert "k.fatbin has no code for GPU 0" in stopped.messages and "sm_80 sm_90a" in stopped.messages
    assert gpus_used(on(node, "sm_75,sm_86", *job, devices="0,1")) == [1]


@pytest.mark.parametrize(
    ("target", "switch"), [("compute_75", "CUDA_DISABLE_PTX_JIT"), ("sm_80", "CUDA_FORCE_PTX_JIT")]
)
def test_a_jit_switch(node, target, switch):
    result = on(node, "sm_80", *JOB, "--kernel", nvcc(node, "k.fatbin", target), **{switch: "1"})
    assert (result.status, result.corrections) == (0, ["ptx-jit"])


def test_ptx_that_is_newer_than_the_driver(node):
    result = on(node, "sm_80", *JOB, "--kernel", nvcc(node, "k.fatbin", "compute_75"), STANDIN_CUDA="11080")
    assert result.attempts == 1 and "newer than this driver's CUDA 11.8" in result.messages


def test_a_stale_extension_is_rebuilt_beside_the_old_one(node):
    result = on(node, "sm_80", "--allow=rerun", *JOB, "--kernel", "extension", TORCH_CUDA_ARCH_LIST="9.0")
    assert (result.status, result.corrections) == (0, ["rebuild-extensions"])
    assert "sm_90" in node.gpurun("arch", ".cache/torch_extensions/kernel.fatbin").out


@pytest.mark.parametrize("kind", ["--fatbin", "-c", "nccl"])
def test_arch_agrees_with_cuobjdump(node, kind):
    path = (
        os.environ["TEST_NCCL"]
        if kind == "nccl"
        else nvcc(
            node,
            "k.out",
            "sm_75",
            "sm_90a",
            "compute_80",
            "compute_90a",
            "sm_100f",
            "compute_100f",
            kind=kind,
        )
    )
    found = json.loads(node.gpurun("arch", "--json", path).out)["files"][0]
    for key, flag, suffix in (("sass", "--list-elf", "cubin"), ("ptx", "--list-ptx", "ptx")):
        listed = set(re.findall(rf"sm_(\d+[af]?)\.{suffix}", node.plain("cuobjdump", flag, path).out))
        # cuobjdump leaves the family suffix out of a cubin's name.
        assert {name.split("_")[1].rstrip("f" if key == "sass" else "") for name in found[key]} == listed
    assert found["sass"]


@pytest.mark.parametrize("target", ["sm_90", "sm_90a", "sm_100a"])
def test_arch_reads_a_bare_cubin(node, target):
    assert node.gpurun("arch", nvcc(node, "k.cubin", target, kind="--cubin")).out.split() == [
        "k.cubin:",
        target,
    ]


def test_archs_status_and_errors(node):
    path = nvcc(node, "k.o", "sm_80", kind="-c")
    assert [node.gpurun("arch", "--gpu", gpu, path, "/bin/sh").status for gpu in ("sm_86", "9.0", "x")] == [
        0,
        1,
        125,
    ]
    cut = node.gpurun("arch", node.write("cut.o", (node.folder / path).read_bytes()[:3000]))
    assert cut.status == 125 and "cut.o is cut short" in cut.err


def test_the_list_is_read_as_pytorch_and_the_driver_read_it(node):
    lists = [
        "0,2",
        "3,1,9,0",
        "1,1",
        "1gpu2,2",
        "-1",
        "0,-1,1",
        "",
        " 1, 2",
        "0,,1",
        "[0]",
        "GPU-ab01,GPU-ab03",
        "GPU-ab",
        "GPU-ab01,2",
        "1,GPU-ab02",
    ]
    script = f"import os, torch\nfor os.environ['CUDA_VISIBLE_DEVICES'] in {lists!r}: print(torch.cuda._device_count_nvml())"
    by_pytorch = node.plain(WITH_GPUS, FOUR, "--", "python", "-c", script).out.split()
    assert len(by_pytorch) == len(lists)
    count = "import ctypes as c; d = c.CDLL('libcuda.so.1'); n = c.c_int(); d.cuInit(0); d.cuDeviceGetCount(c.byref(n)); print(n.value)"
    for devices, expected in zip(lists, by_pytorch):
        by_driver = node.plain(
            WITH_GPUS, FOUR, "--", "python", "-c", count, env={"CUDA_VISIBLE_DEVICES": devices}
        ).out
        ours = len(re.findall(r"^GPU \d +cuda:", on(node, FOUR, "check", devices=devices).out, re.MULTILINE))
        assert ours == int(expected) == int(by_driver), devices


def findings(result):
    return {
        finding["id"]: finding["severity"]
        for finding in json.loads(result.out)["findings"]
        if finding["id"] != "memory.shm"
    }


def test_a_machine_without_a_gpu_is_fit_for_a_job_that_needs_none(box):
    assert box.gpurun("check").status == box.gpurun("check", "--", *torchrun("healthy.py")).status == 0


@pytest.mark.parametrize(
    ("fault", "status", "level"), [("ecc", 0, "warning"), ("badrow", 1, "error"), ("lost", 1, "error")]
)
def test_a_count_of_ecc_errors_only_warns(node, fault, status, level):
    result = on(node, f"sm_80:{fault}", "check", "--json")
    assert (result.status, findings(result)) == (status, {"hardware.gpu": level})


@pytest.mark.parametrize(
    ("fault", "cause"), [("stub", "driver.mismatch"), ("crash", "driver.mismatch"), ("hang", "hardware.gpu")]
)
def test_a_broken_driver_is_a_finding(node, fault, cause):
    result = on(node, "sm_80", "check", "--json", "--", DRIVER_JOB, STANDIN_DRIVER=fault)
    assert (result.status, findings(result)) == (1, {cause: "error"})
    assert on(node, "sm_80", "sleep", "0.2", STANDIN_DRIVER=fault).status == 0


def test_check_holds_a_cuda_build_of_pytorch_against_the_gpus(node):
    node.write("packages/torch/version.py", "__version__ = '2.9.0+cu130'\ncuda: Optional[str] = '13.0'\n")
    (node.folder / "packages/torch/lib").mkdir()
    nvcc(node, "packages/torch/lib/libtorch_cuda.so", "sm_90", kind="-c")
    job = torchrun("hardcoded_nccl.py", ranks=3)
    result = on(node, "sm_80,sm_80", "check", "--json", *job, PYTHONPATH="packages", STANDIN_CUDA="12040")
    assert (result.status, findings(result)) == (
        1,
        dict.fromkeys(["devices.invalid-ordinal", "driver.mismatch", "arch.mismatch"], "error"),
    )
    on_cpu = on(node, "sm_80,sm_80", "check", "--json", *torchrun("healthy.py", ranks=3))
    assert (on_cpu.status, findings(on_cpu)["devices.invalid-ordinal"]) == (0, "warning")


def test_check_finds_a_taken_port_and_a_policy_can_ask_for_it_first(box):
    with taken_port() as port:
        job = ["torchrun", f"--master_port={port}", JOBS / "healthy.py"]
        result = box.gpurun("check", "--json", "--", *job, env={"GLOO_SOCKET_IFNAME": "ib7"})
        assert (result.status, set(findings(result))) == (
            1,
            {"rendezvous.port-in-use", "rendezvous.bad-address"},
        )
        box.write("gpurun.yaml", "check: true")
        refused = box.run(job)
    assert (refused.status, refused.out, refused.cause["id"]) == (124, "", "rendezvous.port-in-use")
    assert box.run("echo ran").out == "ran\n"


def test_the_real_nccl_names_a_missing_interface(node):
    env = {"NCCL_SOCKET_IFNAME": "nope0", "LD_LIBRARY_PATH": str(Path(os.environ["TEST_NCCL"]).parent)}
    assert "no socket interface found" in node.gpurun("check", "--nccl", env=env).out
    # This PyTorch has no NCCL, so the script calls it as the first collective would.
    script = node.script("""
        import ctypes, torch.cuda.nccl
        torch.cuda.nccl.version = lambda: (2, 27, 3)
        dist.init_process_group(store=dist.HashStore(), rank=0, world_size=1)
        if sys.argv[1:]:
            os.environ.setdefault("NCCL_DEBUG", sys.argv[1])
        sys.exit(ctypes.CDLL("libnccl.so.2").ncclGetUniqueId(ctypes.create_string_buffer(128)))
    """)
    assert "NCCL INFO" in node.run(["python", script, "INFO"], env=env).out
    result = node.run(["python", script], env=env)
    assert result.cause["id"] == "nccl.transport" and "NCCL WARN" not in result.out


def test_a_cpu_build_on_a_gpu_node_is_not_moved_to_gloo_unasked(node):
    result = on(node, "sm_80", *torchrun("hardcoded_nccl.py", ranks=1))
    is_cpu_build = node.plain("python", "-c", "import torch; print(torch.version.cuda)").out == "None\n"
    # A CUDA build finds the stand-in too poor a driver instead.
    assert result.attempts == 1 and ("--allow changes-results" in result.messages) == is_cpu_build
