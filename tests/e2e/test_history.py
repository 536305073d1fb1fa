"""The history, the reports made from it, and what a repaired run says for next time."""

import html.parser
import json
import stat

import pytest
from harness import BUILD, JOBS, OOM_ERROR, PORT_ERROR, ROOT, taken_port, torchrun

RUNS = ".local/state/gpurun/runs"
FAILS = f"echo '{OOM_ERROR}' >&2; exit 1"


def listed(box):
    return json.loads(box.gpurun("history", "--json").out)


def test_runs_are_kept_and_only_for_the_user(box):
    box.gpurun("--no-history", "sh", "-c", FAILS)
    assert not (box.folder / ".local").exists()
    assert box.gpurun("report").status == 125 and box.gpurun("history").status == 0

    box.gpurun("sh", "-c", f"echo '{OOM_ERROR}'")
    box.gpurun("sh", "-c", FAILS)
    last = box.run(f"[ $GPURUN_ATTEMPT = 2 ] || {{ echo '{PORT_ERROR}'; exit 1; }}", "--allow=rerun")
    history = listed(box)
    assert [run["outcome"] for run in history["runs"]] == ["succeeded", "failed", "repaired"]
    assert history["totals"] == {"memory.gpu-oom": 1, "rendezvous.port-in-use": 1}
    # The ledger is worked out anew, from rounded times.
    time = pytest.approx(last.report["time"], abs=0.01)
    assert json.loads(box.gpurun("report", "--json").out) == {**last.report, "time": time}
    assert "error[memory.gpu-oom]" in box.gpurun("report", history["runs"][1]["id"][-6:]).out
    assert (
        "several runs" in box.gpurun("report", "2").err
        and "no run is called" in box.gpurun("report", "x").err
    )
    for path in [box.folder / RUNS, *(box.folder / RUNS).iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_secrets_are_masked_wherever_the_job_repeats_them(box):
    entry = "{cause: '*', action: retry, times: 1, env: {DB_PASSWORD: SECRET6x}, run: cat >> hook.json}"
    policy = ["--restartable", "--policy", box.write("p.yaml", f"on: [{entry}]")]
    box.write("report.json", "{}", 0o644)
    words = [
        "--api-key",
        "SECRET1x",
        "--hf_token=SECRET 2x",
        "https://me:SECRET3x@host/data",
        "WANDB_API_KEY=SECRET4x",
    ]
    plain = ["--max_tokens", "4096", "--tokenizer=gpt2-large"]
    job = f'echo "{PORT_ERROR} $HF_TOKEN $2 $DB_PASSWORD hf_SECRET7abcdefghijklmnop"; AUTH_TOKEN=SECRET8x; exit 1'
    result = box.run(["sh", "-c", job, "job", *words, *plain], *policy, env={"HF_TOKEN": "SECRET5x"})
    (kept,) = (box.folder / RUNS).iterdir()
    for text in (kept.read_text(), box.read("report.json"), box.read("hook.json"), result.err):
        assert "***" in text and "SECRET" not in text
    assert stat.S_IMODE((box.folder / "report.json").stat().st_mode) == 0o600
    assert json.loads(kept.read_text())["command"][-5:] == [
        "https://me:***@host/data",
        "WANDB_API_KEY=***",
        *plain,
    ]
    assert "SECRET1" not in box.gpurun("report", "--html", "report.json").out


def test_a_run_that_gpurun_never_finished_is_shown_as_such(box):
    report = box.run(FAILS).report
    box.write(f"{RUNS}/{report['id']}.json", json.dumps({**report, "outcome": "running"}))
    assert " unfinished " in box.gpurun("history").out
    assert "unfinished: gpurun still runs, or was killed" in box.gpurun("report").out


def test_a_damaged_entry_hides_no_other(box):
    box.gpurun("sh", "-c", FAILS)
    (good,) = (box.folder / RUNS).iterdir()
    damaged = [good.read_bytes()[:300], b"", b"\xff\0", b"[]", b"[" * 100_000, b'{"schema": 2}']
    for number, content in enumerate(damaged):
        box.write(f"{RUNS}/9{number}.json", content)
    result = box.gpurun("history")
    assert result.status == 0 and good.stem in result.out and result.err.count("warning") == len(damaged)
    assert good.stem in box.gpurun("report").out


def test_it_is_bounded_in_count_and_size(box):
    for number in range(520):
        box.write(f"{RUNS}/1-{number}.json", "{}")
    box.gpurun("sh", "-c", FAILS)
    assert len(list((box.folder / RUNS).iterdir())) == 500
    for number in range(20):
        with open(box.folder / RUNS / f"1-big{number}.json", "w") as big:
            big.truncate(4_000_000)
    box.gpurun("sh", "-c", FAILS)
    assert sum(path.stat().st_size for path in (box.folder / RUNS).iterdir()) <= 64 * 2**20
    assert len(listed(box)["runs"]) == 1


class Page(html.parser.HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def having(self, tag, word):
        return [
            found for name, found in self.elements if name == tag and word in found.get("class", "").split()
        ]


def test_the_page_sets_the_first_failure_apart_and_keeps_text_as_text(box):
    attack = "</pre><script>alert(1)</script><img src=x onerror=alert(2)>"
    job = box.script(f"""
        dist.init_process_group("gloo")
        if dist.get_rank() == 1:
            raise ValueError("{attack}")
        dist.barrier()
    """)
    box.run(torchrun(job, f'"{attack}'))
    page = Page(box.gpurun("report", "--html").out)
    assert attack in page.text and "rank 1 on" in page.text
    assert (len(page.having("div", "first")), len(page.having("div", "victim"))) == (1, 1)
    assert not {tag for tag, _ in page.elements} & {"script", "img", "link", "a", "iframe"}
    assert {name for _, found in page.elements for name in found} <= {
        "class",
        "style",
        "title",
        "lang",
        "charset",
        "http-equiv",
        "content",
        "name",
    }


def test_the_page_groups_a_thousand_ranks(box):
    report = json.loads((ROOT / "tests/formats/v1/report.json").read_text())
    failed = report["attempts"][0]
    failed["ranks"] = [{**failed["ranks"][0], "rank": rank} for rank in range(1000)]
    failed["cause"].update(rank=617, also_ranks=[], victims=[rank for rank in range(1000) if rank != 617])
    page = Page(box.gpurun("report", "--html", box.write("large.json", json.dumps(report))).out)
    assert len(page.having("div", "row")) < 12 and "ranks 0-616 and 618-999" in page.text
    assert (len(page.having("i", "first")), len(page.having("i", "victim"))) == (1, 999)


def test_the_page_has_the_jobs_gpus(box):
    job = f"sleep 1; {FAILS}"
    box.env["CUDA_VISIBLE_DEVICES"] = "1,2"
    box.plain(
        ROOT / "tests/with-gpus", "sm_80,sm_80,sm_80:reset", "--", BUILD / "bin/gpurun", "sh", "-c", job
    )
    page = Page(box.gpurun("report", "--html").out)
    assert "GPU-ab01" in page.text and "GPU-ab00" not in page.text and "asks for a reset" in page.text


@pytest.mark.parametrize(
    "fault", ["backend in the script", "port in a flag", "interface in a variable", "no launcher"]
)
def test_the_printed_command_succeeds_at_once(box, fault):
    box.env["PATH"] = f"{BUILD}/bin:{box.env['PATH']}"
    if fault == "interface in a variable":
        box.env["GLOO_SOCKET_IFNAME"] = "eth9"
    with taken_port() as port:
        command = {
            "backend in the script": torchrun("hardcoded_nccl.py"),
            "port in a flag": [
                "torchrun",
                "--nproc_per_node=2",
                f"--master_port={port}",
                JOBS / "healthy.py",
            ],
            "interface in a variable": torchrun("healthy.py"),
            "no launcher": ["mpirun", "-np", "2", "python", JOBS / "env_without_launcher.py"],
        }[fault]
        repaired = box.run(command)
        assert repaired.report["next_time"] in repaired.messages
        again = box.plain("sh", "-c", repaired.report["next_time"])
    box.assert_trained(again, attempts=1)
    assert again.messages == ""


@pytest.mark.parametrize("value", ["backnd:nccl->gloo", "port:1", "port:1->x", "renumber:1->2", "=1"])
def test_a_mistake_in_apply_stops_before_the_job(box, value):
    result = box.run("touch started", "--apply", value)
    assert result.status == 125 and not (box.folder / "started").exists()
