"""The quick part of scripts/torture, and the limits."""

import json

import pytest
import seeded_runs
import what_a_job_sees
from harness import GPURUN, OOM_ERROR, PATIENCE, ROOT


@pytest.mark.parametrize("promise", what_a_job_sees.PROMISES)
def test_what_a_job_sees(promise):
    assert what_a_job_sees.keeps("gpurun", promise, PATIENCE)
    assert f"| {promise} | yes |" in (ROOT / "docs/job.md").read_text()


def test_seeded_runs():
    failures, repairs = seeded_runs.run_all(range(30))
    assert failures == [] and repairs > 0


def test_every_limit_on_descriptors_leaves_the_job_whole(box):
    job = ["sh", "-c", "echo out; sleep 0.1; exit 3"]
    started = [box.spawn(["prlimit", f"--nofile={limit}", GPURUN, *job]) for limit in range(5, 40)]
    assert {(result.status, result.out) for result in map(box.finish, started)} == {(3, "out\n")}


def test_fifty_at_once_on_one_state_folder(box):
    jobs = [box.spawn([GPURUN, "sh", "-c", f"echo '{OOM_ERROR}'; exit {status}"]) for status in range(1, 51)]
    assert [box.finish(job).status for job in jobs] == list(range(1, 51))
    runs = json.loads(box.gpurun("history", "--json").out)["runs"]
    assert sorted(run["exit_code"] for run in runs) == list(range(1, 51))


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{before}'] * 9)}]\n" for before, name in zip("abcdefghi", "bcdefghij")
)
RULES = json.dumps({"rules": [{"cause": "site.x", "match": f"fault {n} seen"} for n in range(4001)]})
WORDS = ["|".join(f"trouble number {rule} of {n}" for n in range(100)) for rule in range(90)]
ALTERNATIVES = json.dumps({"rules": [{"cause": "site.x", "match": words} for words in WORDS]})


@pytest.mark.parametrize(
    ("flag", "text", "refusal"),
    [
        ("--policy", "#" * (2**20 + 1), "1 MiB"),
        ("--policy", "on: " + "[" * 17 + "]" * 17, "16 levels"),
        ("--policy", "on: " + "[" * 100_000, "16 levels"),
        ("--policy", BOMB, "aliases"),
        ("--policy", "on: &loop [*loop]", "aliases"),
        ("--policy", "extends: given.yaml", "circle"),
        ("--rules", RULES, "4000 rules"),
        ("--rules", ALTERNATIVES, "alternatives"),
        ("--rules", "rules: [{cause: site.x, match: '((a{100}){100}){100}'}]", "invalid pattern"),
    ],
    ids=lambda value: value[:12],
)
def test_past_a_limit_gpurun_refuses_before_the_job(box, flag, text, refusal):
    result = box.run("touch started", flag, box.write("given.yaml", text))
    assert result.status == 125 and refusal in result.err and len(result.err) < 2000
    assert not (box.folder / "started").exists()


def test_an_error_in_an_endless_line_is_found_and_its_cut_is_marked(box):
    box.write("log", "x" * 3_000_000 + OOM_ERROR + "y" * 3_000_000)
    evidence = json.loads(box.gpurun("diagnose", "--json", "log").out)["cause"]["evidence"][0]["text"]
    assert "CUDA out of memory" in evidence and evidence.endswith("…") and len(evidence) < 1100


def test_too_many_different_findings_are_cut_with_a_mark(box):
    words = ("".join(chr(97 + int(digit)) for digit in str(number)) for number in range(5000))
    box.write("log", "".join(f"ValueError: no such word as {word}\nstill\nhere\n" for word in words))
    report = json.loads(box.gpurun("diagnose", "--json", "log").out)
    assert len(report["findings"]) < 20
    assert "4984 more" in json.dumps(report)
