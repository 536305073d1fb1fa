"""Policies, flags and their mistakes."""

import json
import os
import subprocess

import pytest
from harness import GPURUN, OOM_ERROR, PORT_ERROR, ROOT, wait_until

FAILS_TO_START = f"echo attempt $GPURUN_ATTEMPT; echo '{PORT_ERROR}' >&2; exit 1"
NAMED = ("--policy", "gpurun.yaml")
RETRY = "on: [{cause: rendezvous.*, action: retry}]"


@pytest.mark.parametrize(
    ("policy", "place", "words"),
    [
        ("version: 1\nmax-atempts: 2", "2:1", "`max-attempts`"),
        ("on:\n  - {cause: memory.gpu-om, action: kill}", "2:13", "`memory.gpu-oom`"),
        ("on:\n  - cause: hardwre.*", "2:12", "`hardware.*`"),
        ("on:\n  - {cause: unknown, action: kil}", "2:30", "`kill`"),
        ("grace: 10 mins", "1:8", "`10m`"),
        ("grace: 1:30", "1:8", "`1m30s` or `1h30m`"),
        ("allow: [slowr]", "1:9", "`slower`"),
        ("extends: resiliant", "1:10", "`resilient`"),
        ("extends: gpurun.yaml", "1:10", "circle"),
        ("grace: 1s\ngrace: 2s", "2:1", "twice"),
        ("report: “r.json”", "1:9", "straight quotes"),
        ("# old Mac line ends\rgrace: x\r", "2:8", "not a duration"),
        ("version: 2", "1:10", "upgrade"),
        ("on: [{cause: unknown, action: kill, env: {A: b}}]", "1:37", "action: retry"),
        ("on: [", "1:", "not valid YAML"),
        (",", "1:1", "not valid YAML"),
        ("on: []\n---\non: []", "3:1", "second YAML document"),
        ("on: " + "[" * 17 + "]" * 17, "1:1", "too deeply nested"),
        ("on: &a [*a]", "1:1", "aliases"),
        ("progress-pattern: '('", "1:19", "invalid pattern"),
    ],
)
def test_a_mistake_in_a_policy_stops_before_the_job(box, policy, place, words):
    box.write("gpurun.yaml", policy)
    for result in (box.run("echo ran"), box.gpurun("policy", "check", "gpurun.yaml")):
        assert (result.status, result.out) == (125, "")
        assert f"gpurun.yaml:{place}" in result.err and words in result.err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--max-atempts", "2"], "`--max-attempts`"),
        (["--grace", "soon"], "not a duration"),
        (["--max-attempts=0"], "from 1"),
        (["--policy", "obsreve"], "`observe`"),
        (["--allow", "bakend"], "`backend`"),
        (["--grace"], "needs a value"),
        (["--rules", "missing.yaml"], "missing.yaml"),
        (["--report", "no/folder/report.json"], "does not exist"),
    ],
)
def test_a_mistaken_flag_stops_before_the_job(box, flags, words):
    result = box.run("echo ran", *flags)
    assert (result.status, result.out) == (125, "") and words in result.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_saved_on_windows_works(box, encoding):
    box.write(
        "p.yaml",
        "Restartable: TRUE\r\ngrace: 2M\r\non:\r\n  - {cause: Memory.GPU-OOM, action: Kill}\r\n".encode(
            encoding
        ),
    )
    shown = box.gpurun("policy", "show", "--policy", "p.yaml").out
    assert (
        "restartable: true" in shown
        and "grace: 2m" in shown
        and "{cause: memory.gpu-oom, action: kill}" in shown
    )


def test_layers_and_their_origins(box):
    box.write(
        ".config/gpurun/gpurun.yaml",
        "grace: 1s\nmax-attempts: 4\nquiet: true\nextends: resilient\nhang-timeout: 1h",
    )
    box.write("gpurun.yaml", "grace: 2s\nmax_attempts: 5\nhang-timeout: 2h")
    shown = box.gpurun(
        "policy", "show", "--grace=4s", env={"GPURUN_GRACE": "3s", "GPURUN_MAX_ATTEMPTS": "6"}
    ).out
    rows = {" ".join(line.split()) for line in shown.splitlines()}
    assert {
        "grace: 4s # --grace",
        "max-attempts: 6 # GPURUN_MAX_ATTEMPTS",
        "hang-timeout: 2h # gpurun.yaml:3",
    } <= rows
    assert {
        "restartable: true # resilient:3",
        f"quiet: true # {box.folder}/.config/gpurun/gpurun.yaml:3",
    } <= rows
    assert box.gpurun("policy", "check", box.write("again.yaml", shown)).status == 0


@pytest.mark.parametrize(
    "path", [*ROOT.glob("configs/policies/*.yaml"), ROOT / "examples/gpurun.yaml"], ids=lambda path: path.name
)
def test_shipped_policies_are_valid(box, path):
    assert box.gpurun("policy", "check", path).status == 0


def test_a_policy_that_others_may_write_is_refused(box):
    box.write("gpurun.yaml", "on: [{cause: '*', run: [touch, owned]}]", 0o666)
    result = box.run("exit 1")
    assert result.status == 125 and "chmod go-w" in result.err and not (box.folder / "owned").exists()
    if os.geteuid() == 0:
        os.chmod(box.folder / "gpurun.yaml", 0o644)
        os.chown(box.folder / "gpurun.yaml", 12345, 12345)
        assert "another user owns it" in box.run("exit 1").err


@pytest.mark.parametrize("name", ["gpurun.yaml", "gpurun.yml"])
def test_a_policy_that_is_only_found_runs_nothing_until_it_is_named(box, name):
    fix = "{id: fix, class: neutral, env: {FIX: set}}"
    box.write("rules.yaml", f"rules: [{{cause: site.x, match: mirror is offline, correction: {fix}}}]")
    box.write(name, "{restartable: true, rules: rules.yaml, on: [{cause: '*', run: echo >> ran}]}")
    job = '[ -n "$FIX" ] || { echo mirror is offline; exit 1; }'
    found = box.run(job)
    assert (found.status, found.cause["id"], box.read("ran")) == (1, "site.x", "")
    assert found.err.count("warning") == 1 and f"`--policy {name}`" in found.err
    named = box.run(job, "--policy", name)
    assert (named.status, box.read("ran")) == (0, "\n") and "warning" not in named.err


def test_secrets_in_a_policy_are_not_shown(box):
    entry = "{cause: '*', action: retry, env: {A_TOKEN: hush}, run: [x, --password, hush]"
    shown = box.gpurun("policy", "show", "--policy", box.write("p.yaml", f"on: [{entry}}}]")).out
    assert "hush" not in shown and box.gpurun("policy", "check", box.write("p.yaml", shown)).status == 0
    refused = box.gpurun("policy", "check", box.write("p.yaml", f"on: [{entry}, tims: 1}}]"))
    assert "`times`" in refused.err and "hush" not in refused.err


def test_a_kill_rule_ends_the_job_and_its_hook_gets_the_report(box):
    box.write("gpurun.yaml", "on: [{cause: memory.*, action: kill, run: 'cat > seen.json'}]")
    job = f"trap '' TERM; printf '\\033[31m[rank2]: {OOM_ERROR[:30]}'; sleep 0.2; printf '{OOM_ERROR[30:]} $(touch owned)\\a\\r'; sleep 1000"
    result = box.run(job, "--grace", "200ms", *NAMED)
    assert (result.status, result.report["outcome"], result.cause["rank"], box.survivors()) == (
        124,
        "killed",
        2,
        [],
    )
    assert json.loads(box.read("seen.json"))["cause"]["id"] == "memory.gpu-oom"
    assert "\x1b" not in result.err and "\a" not in result.err and not (box.folder / "owned").exists()


def test_observe_never_kills(box):
    box.write("gpurun.yaml", "on: [{cause: memory.*, action: kill}]")
    process = box.start(f"echo '{OOM_ERROR}'; read line", "--policy", "observe", stdin=subprocess.PIPE)
    assert b"memory.gpu-oom" in process.stderr.readline()
    assert box.finish(process, b"\n").status == 0


def test_an_annotate_hook_hears_of_a_survived_error(box):
    box.write("gpurun.yaml", "on: [{cause: memory.*, action: annotate, run: [tee, seen.json]}]")
    assert box.run(f"echo '{OOM_ERROR}'", *NAMED).status == 0
    assert "memory.gpu-oom" in box.read("seen.json")


def test_a_failing_hook_leaves_the_status_alone(box):
    box.write("gpurun.yaml", "on: [{cause: unknown, run: [./missing]}]")
    result = box.run("exit 4", *NAMED)
    assert result.status == 4 and "could not run" in result.err
    checked = box.gpurun("policy", "check", "gpurun.yaml")
    assert checked.status == 0 and "can't run here: ./missing" in checked.err


def test_a_retry_entry_edits_arguments_and_variables(box):
    box.write(
        "gpurun.yaml",
        "on: [{cause: memory.gpu-oom, action: retry, args: {--batch-size: halve}, env: {MODE: lean}}]",
    )
    job = [
        "./"
        + box.write(
            "job",
            f"#!/bin/sh\necho $1 $MODE\n[ $1 = --batch_size=8 ] && exit\necho '{OOM_ERROR}' >&2; exit 1",
            0o755,
        ),
        "--batch_size=32",
    ]
    result = box.run(job, *NAMED)
    assert (result.status, result.out) == (0, "--batch_size=32\n--batch_size=16 lean\n--batch_size=8 lean\n")


def test_attempts_are_bounded(box):
    box.write("gpurun.yaml", RETRY)
    result = box.run(FAILS_TO_START, "--max-attempts", "4")
    assert (result.status, result.out.count("attempt"), result.report["outcome"]) == (1, 4, "failed")


def test_stdin_is_rewound_or_else_there_is_no_retry(box):
    box.write("gpurun.yaml", RETRY)
    with open(box.folder / box.write("input", "first\n")) as file:
        assert box.run("cat; " + FAILS_TO_START, stdin=file).out.count("first") == 3
    assert box.run(FAILS_TO_START, input=b"never read\n").attempts == 3
    process = box.start("echo yes > ready; read line; " + FAILS_TO_START, stdin=subprocess.PIPE)
    wait_until(lambda: box.read("ready"))
    process.stdin.write(b"eaten\n")
    process.stdin.flush()
    process.wait(60)
    result = box.finish(process)
    assert result.attempts == 1 and "can't be rewound" in result.err


def test_a_stop_during_the_backoff_ends_the_run(box):
    box.write("gpurun.yaml", "on: [{cause: rendezvous.*, action: retry, backoff: 1h}]")
    process = box.start(FAILS_TO_START)
    while b"action: retrying" not in process.stderr.readline():
        assert process.poll() is None
    process.terminate()
    result = box.finish(process)
    assert (result.status, result.attempts, result.report["outcome"]) == (1, 1, "interrupted")


def test_there_is_no_retry_inside_an_mpi_rank(box):
    box.write("gpurun.yaml", RETRY)
    result = box.plain("mpirun", "-np", "1", GPURUN, "sh", "-c", FAILS_TO_START)
    assert result.out.count("attempt") == 1 and "inside an MPI rank" in result.err
