"""Plugins and rule packs of one's own."""

import os
import resource
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, OOM_ERROR, PORT_ERROR, ROOT, torchrun, wait_until

LICENCE = BUILD / "tests/licence.so"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("crash_at_start", "crashed"),
        ("crash_on_line", "crashed"),
        ("hang_at_start", "did not answer"),
        ("hang_on_line", "did not answer"),
        ("wrong_version", "version 99, but this gpurun has version 1"),
        ("refusal", "refused"),
        ("error_on_line", "reported an error"),
    ],
)
def test_a_faulty_plugin_is_named_once_and_the_others_go_on(box, fault, words):
    job = f"echo trigger the fault; echo trigger the fault; [ $GPURUN_ATTEMPT = 2 ] && exit; echo '{PORT_ERROR}' >&2; exit 1"
    result = box.run(job, "--allow", "rerun", "--plugin", BUILD / f"tests/{fault}.so")
    assert (result.status, result.corrections, result.out) == (0, ["port"], "trigger the fault\n" * 4)
    assert result.err.split("succeeds at once")[0].count(f"{fault}.so") == 1
    assert words in result.err and box.survivors() == []


def plugin_hosts(gpurun, name=""):
    listing = subprocess.run(
        ["pgrep", "-P", str(gpurun.pid), "-f", f"^job-plugin .*{name}.so$"], capture_output=True
    )
    return [int(pid) for pid in listing.stdout.split()]


def test_a_plugin_that_stalls_once_is_started_again_and_still_knows_the_ranks(box):
    script = box.script("""
        dist.init_process_group("gloo")
        dist.barrier()
        open("met", "w").close()
        while dist.get_rank() == 1 or not os.path.exists("go"):
            time.sleep(0.05)
        dist.barrier()
    """)
    gpurun = box.start(torchrun(script), "--hang-timeout", "2s")
    wait_until((box.folder / "met").exists)
    [host] = plugin_hosts(gpurun, "hang")
    os.kill(host, signal.SIGSTOP)
    wait_until(lambda: set(plugin_hosts(gpurun, "hang")) - {host})
    box.write("go", "")
    result = box.finish(gpurun)
    assert (result.status, result.cause["id"], result.cause["rank"]) == (124, "hang.collective", 1)
    assert "the plugin" not in result.messages


def test_plugins_that_were_killed_are_back_in_time_for_the_repair(box):
    job = f"[ $GPURUN_ATTEMPT = 2 ] && exit; echo hello; until [ -e go ]; do sleep 0.05; done; echo '{PORT_ERROR}'; exit 1"
    gpurun = box.start(job, "--restartable")
    for host in wait_until(lambda: plugin_hosts(gpurun, "rendezvous")):
        os.kill(host, signal.SIGKILL)
    box.write("go", "")
    result = box.finish(gpurun)
    assert (result.status, result.corrections) == (0, ["port"]) and "the plugin" not in result.messages


def test_the_rules_work_where_no_thread_can_be_made(box):
    def leave_no_room_for_a_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 31, 1 << 31))
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    result = box.gpurun("diagnose", box.write("job.log", OOM_ERROR), preexec_fn=leave_no_room_for_a_stack)
    assert "error[memory.gpu-oom]" in result.out and result.err.count("warning") <= 1


def test_lines_that_look_like_code_count_as_progress(box):
    job = 'for i in $(seq 25); do echo "# step $i"; sleep 0.1; done'
    assert box.run(job, "--silence-timeout", "2s", "--progress-pattern", r"step \d+").status == 0


def test_a_file_that_is_no_plugin_costs_only_a_warning(box):
    result = box.run(["true"], "--plugin", box.write("text.so", "not a library"))
    assert result.status == 0 and "can't be loaded" in result.err


def test_a_plugin_on_the_search_path_names_a_cause_that_a_policy_can_use(box):
    box.write("gpurun.yaml", "on: [{cause: site.licence, action: kill}]")
    assert box.run("true").status == 125
    shutil.copy(LICENCE, box.folder)
    env = {"GPURUN_PLUGIN_PATH": str(box.folder)}
    result = box.run("echo '[rank3]: no seats left on the licence server'; sleep 1000", env=env)
    assert (result.status, result.cause["id"], result.cause["rank"]) == (124, "site.licence", 3)
    listing = box.gpurun("plugins", env=env).out
    assert all(word in listing for word in ("licence.so", "rendezvous.so", "backend.so", "nccl.yaml"))


def test_a_plugin_beats_the_catch_all_in_a_saved_log(box):
    log = box.write("job.log", "RuntimeError: no seats left on the licence server\n")
    assert "error[site.licence]" in box.gpurun("diagnose", "--plugin", LICENCE, log).out


def test_a_rule_pack_brings_a_correction_that_can_be_allowed_by_its_id(box):
    job = '[ "$DATA_MIRROR" = backup ] && exit; echo "RuntimeError: dataset mirror east-2 is offline"; exit 1'
    flags = ["--rules", ROOT / "examples/site_rules.yaml", "--restartable"]
    refused = box.run(job, *flags)
    assert (
        refused.cause["summary"] == "the dataset mirror east-2 is offline" and "--allow slower" in refused.err
    )
    assert box.run(job, *flags, "--allow", "backup-mirror").status == 0


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("{cause: memory.shm, mach: x}", "`match`"),
        ("{cause: memory.shn, match: x}", "`memory.shm`"),
        ("{cause: memory.shm, match: '(?=x)'}", "invalid pattern"),
        ("{cause: memory.shm, match: abc, matches: [abd]}", "its own line"),
    ],
)
def test_a_mistake_in_a_rule_pack_stops_before_the_job(box, rule, words):
    result = box.run("echo ran", "--rules", box.write("mine.yaml", f"version: 1\nrules:\n  - {rule}\n"))
    assert (result.status, result.out) == (125, "") and "mine.yaml:3" in result.err and words in result.err


def test_an_error_buried_in_a_flood_is_found(box):
    flood = "seq 100000 | sed 's/.*/ValueError: bad record & of a kind, skipping/'"
    assert box.run(f"{flood}; echo '{OOM_ERROR}'; {flood}; exit 1").cause["id"] == "memory.gpu-oom"


def test_a_pattern_may_start_in_a_lines_indentation(box):
    pack = box.write("mine.yaml", r"rules: [{cause: site.gpu, match: '^\s*requires a GPU'}]")
    assert box.run("echo '    requires a GPU'; exit 1", "--rules", pack).cause["id"] == "site.gpu"
