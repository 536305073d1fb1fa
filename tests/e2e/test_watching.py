"""`status`, `top`, `history`, the metrics, the notices and the page, on running jobs."""

import http.server
import json
import os
import re
import shutil
import signal
import threading

import pytest
from harness import BUILD, GPURUN, JOBS, OOM_ERROR, ROOT, needs_root, torchrun, wait_until

NOTIFIERS = ROOT / "examples/notify"
SLOW = ["--slow-rank=1", "--slower-by=1", "--steps=100000", "--until=over"]


def status(box, *run):
    result = box.gpurun("status", "--json", *run)
    return json.loads(result.out) if result.status == 0 else {}


def test_a_running_job_is_in_every_view(box):
    process = box.start(torchrun("paced.py", *SLOW), "--metrics", "job.prom")
    wait_until(lambda: status(box, process.pid).get("findings"))
    seen = status(box)
    assert (seen["state"], seen["attempt"], seen["findings"][0]["id"]) == ("training", 1, "slow.rank")
    assert seen["step"] > 10 and seen["step_seconds"] > 0.15 and seen["ranks"][0]["waiting"] > 0.2
    assert [(rank["rank"], rank["state"]) for rank in seen["ranks"]] == [(0, "running"), (1, "running")]
    assert box.gpurun("status", seen["id"][-6:]).out.startswith("training, but the other ranks wait")
    assert re.search(rf"(?m)^{seen['id']} .* running ", box.gpurun("history").out)
    # Both may stand on the same line.
    assert re.search(r"(?m)^(rank|ranks 0 and) 1: ", box.gpurun("stacks", seen["id"]).out)

    metrics = box.read("job.prom")
    assert box.plain(os.environ["TEST_PROMTOOL"], "check", "metrics", input=metrics.encode()).status == 0
    assert 'state="training"} 1' in metrics and 'cause="slow.rank"} 1' in metrics

    tmux = ["tmux", "-u", "-S", box.folder / "tmux"]
    shell = f"{GPURUN} top; echo left with $?; sleep 100"
    box.plain(*tmux, "new-session", "-d", "-x", "80", "-y", "24", shell, env={"LANG": "C.UTF-8"})

    def screen_with(pattern):
        return wait_until(lambda: re.search(pattern, box.plain(*tmux, "capture-pane", "-p").out))

    assert screen_with(r"RANK +HOST.*\n1 .*paced\.py:\d+") and screen_with("█")
    step = screen_with(r"step (\d+),")[1]
    assert screen_with(rf"step (?!{step},)\d+,")
    box.plain(*tmux, "resize-window", "-x", "40", "-y", "8")
    assert screen_with(r"\Atraining, but(?:.*\n){7}q quits")
    box.write("over", "")
    box.finish(process)
    assert screen_with(r"\A(?:succeeded|failed) with status")
    box.plain(*tmux, "send-keys", "q")
    assert screen_with("left with 0")
    assert status(box)["state"] == "ended" and 'state="ended"} 1' in box.read("job.prom")


def test_a_stalled_job_says_so_and_so_does_a_killed_gpurun(box):
    process = box.start(torchrun("paced.py", "--stuck-from=3"))
    wait_until(lambda: status(box).get("state") == "stalled")
    assert re.match("stalled: .* waits for its DataLoader", box.gpurun("status").out)
    process.send_signal(signal.SIGKILL)
    box.finish(process)
    wait_until(lambda: status(box)["state"] == "lost")
    assert box.gpurun("status").out.startswith("lost: gpurun has been silent")
    assert "unfinished" in box.gpurun("history").out and "3 steps" in box.gpurun("report").out


def test_a_job_between_attempts_shows_its_failures(box):
    process = box.start("kill -SEGV $$", "--restartable", "--backoff=1h")
    wait_until(lambda: status(box).get("state") == "retrying")
    assert box.gpurun("status").out.startswith("retrying: process.crashed")
    process.terminate()
    box.finish(process)


@needs_root
def test_status_from_the_login_node_names_a_slow_rank_on_another_host(box, cluster):
    srun = f"MASTER_ADDR=node0 MASTER_PORT=29500 gpurun -- srun python {JOBS}/paced.py {' '.join(SLOW)}"
    job = cluster.start().submit(srun, "-N2")
    seen = wait_until(
        lambda: json.loads(cluster.run("gpurun", "status", "--json", job).out or "{}").get("findings")
    )
    assert (seen[0]["rank"], seen[0]["host"]) == (1, "node1") and seen[0]["frame"].endswith("in augment")


def test_a_throttled_gpu_is_named_with_its_slow_rank(box):
    del box.env["CUDA_VISIBLE_DEVICES"]
    script = box.script(f"""
        sys.path.append("{ROOT}/tests/gpu")
        import driver_job, paced
        driver_job.set_device(int(os.environ["RANK"]))
        paced.main()
    """)
    job = [GPURUN, *torchrun(script, *SLOW, "--slow-from=70")]
    box.spawn([ROOT / "tests/with-gpus", "sm_80,sm_80:hot", "--", *job])
    slow = wait_until(lambda: [one for one in status(box).get("findings", []) if one["id"] == "slow.rank"])[0]
    assert slow["notes"] == ["its GPU is throttled: too hot"]
    assert [rank["gpu"] for rank in status(box)["ranks"]] == ["GPU 0 80%", "GPU 1 100%, too hot"]


def test_each_attempt_is_one_notice_with_its_report(box):
    notify = 'echo "$GPURUN_EVENT $(grep -c \'"number"\') $GPURUN_MESSAGE" >>notices'
    box.run(
        "echo 'ValueError: $(touch hacked)'; [ $GPURUN_ATTEMPT = 2 ] || kill -SEGV $$",
        "--notify",
        notify,
        "--restartable",
    )
    box.run("[ $GPURUN_ATTEMPT = 2 ] || kill -SEGV $$", "--notify", notify, "--restartable")
    notices = box.read("notices").splitlines()
    assert [line.split()[:2] for line in notices[-2:]] == [["retrying", "1"], ["finished", "2"]]
    assert "$(touch hacked)" in notices[0] and not (box.folder / "hacked").exists()


def test_a_found_policy_neither_notifies_nor_writes_metrics(box):
    box.write("gpurun.yaml", "notify: touch ran\nmetrics: job.prom")
    assert "`notify`, `metrics`" in box.run("true").messages
    assert not (box.folder / "ran").exists() and not (box.folder / "job.prom").exists()


@pytest.mark.parametrize("example", ["slack.py", "ntfy.sh"])
def test_the_examples_post_the_notice(box, example):
    posts = []

    class Chat(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        box.run(
            f"echo '{OOM_ERROR}'; exit 1",
            "--notify",
            NOTIFIERS / example,
            env={"SLACK_WEBHOOK_URL": url, "NTFY_URL": url},
        )
        server.shutdown()
    assert len(posts) == 1 and "memory.gpu-oom" in posts[0]


def test_the_mail_example_hands_sendmail_the_report(box):
    box.write("bin/sendmail", "#!/bin/sh\ncat >mail", 0o755)
    path = {"PATH": f"{box.folder}/bin:{BUILD}/bin:{box.env['PATH']}"}
    box.run(f"echo '{OOM_ERROR}'; exit 1", "--notify", f"{NOTIFIERS}/mail.sh me@example.org", env=path)
    assert box.read("mail").startswith("To: me@example.org\nSubject: gpurun: gave-up\n")
    assert "error[memory.gpu-oom]" in box.read("mail")


MEASURE = """<iframe src="run.html" style="width: 900px; height: 900px" onload="
  const page = this.contentDocument, shown = (query) => [...page.querySelectorAll(query)].filter(
    (one) => one.checkVisibility() && one.getBoundingClientRect().height > 0);
  document.body.innerText = JSON.stringify({
    title: page.querySelector('h1').innerText, headings: shown('h2').map((one) => one.innerText),
    columns: shown('.chart i').length, overflow: page.documentElement.scrollWidth > 900})"></iframe>"""


def test_the_page_in_a_browser(box):
    job = (
        "for i in 1 2 3 4 5 6 7 8; do echo step $i; sleep 0.3; done; [ $GPURUN_ATTEMPT = 4 ] || kill -SEGV $$"
    )
    box.run(job, "--restartable", "--max-attempts=4", "--progress-pattern=step \\d+")
    box.write("run.html", box.gpurun("report", "--html").out)
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
    page = box.plain(browser, *flags, box.folder / box.write("measure.html", MEASURE)).out
    seen = json.loads(re.search(r"{.*}", page)[0])
    assert re.fullmatch("The job finished after .*, in attempt 4", seen["title"]) and not seen["overflow"]
    assert [heading[:9] for heading in seen["headings"]] == [
        "Where the",
        "Time of a",
        "Attempt 3",
        "Attempt 4",
    ]
    assert seen["columns"] >= 4
