"""The examples for a site's own plugins and hooks, and replaying a log."""

import http.server
import json
import re
import shutil
import threading

from harness import BUILD, OOM_ERROR, PORT_ERROR, ROOT

HOOKS = ROOT / "examples/hooks"


def test_the_examples_build_against_an_installed_gpurun_and_can_be_replayed(box):
    assert box.plain("cmake", "--install", BUILD, "--prefix", "first").status == 0
    prefix = (box.folder / "first").rename(box.folder / "moved")
    shutil.copytree(prefix / "share/doc/gpurun/examples/plugins", box.folder / "own")
    assert box.plain("cmake", "own", "-B", "own/build", f"-DCMAKE_PREFIX_PATH={prefix}").status == 0
    assert box.plain("cmake", "--build", "own/build").status == 0

    box.write(
        "log", "step 1 loss=2.0\nstep 2 loss=1.9\nstep 3 loss=77.5\nno seats left on the licence server\n"
    )
    box.env["GPURUN_PLUGIN_PATH"] = "own/build"
    assert "error[site.licence]" in box.plain(prefix / "bin/gpurun", "diagnose", "--replay", "log").out
    box.write("gpurun.yaml", "on: [{cause: site.loss-spike, action: kill, run: [touch, paged]}]")
    result = box.plain(prefix / "bin/gpurun", "--policy", "gpurun.yaml", "diagnose", "--replay", "log")
    assert (
        "log:3: site.loss-spike: the loss jumped to 77.5 -> would end the job, by gpurun.yaml:1" in result.out
    )
    assert "would run: touch paged" in result.out and not (box.folder / "paged").exists()


def test_every_documented_correction_can_be_allowed(box):
    table = (ROOT / "docs/policies.md").read_text().partition("| Id | Class | Change |")[2].split("\n\n")[0]
    ids = [name for row in table.splitlines()[2:] for name in re.findall(r"`(.+?)`", row.split("|")[1])]
    assert "local-address" in ids
    assert box.run(["true"], *(f"--allow={name}" for name in ids)).status == 0


def test_a_replay_says_what_a_live_run_does(box):
    box.write("gpurun.yaml", "on: [{cause: memory.gpu-oom, action: retry, args: {--batch-size: halve}}]")
    box.write("log", OOM_ERROR)
    replayed = box.gpurun("diagnose", "--replay", "--command", "sh job --batch-size 8", "log").out
    box.write("job", "cat log; exit 1")
    live = box.run(["sh", "job", "--batch-size", "8"], "--restartable").report["attempts"][0]["action"]
    assert f"action: at start-up, {live}; later, no retry: training had begun" in replayed


def test_the_prometheus_hook_counts_by_cause(box):
    box.write("gpurun.yaml", f"on: [{{cause: '*', run: [{HOOKS}/prometheus.py, gpurun.prom]}}]")
    for error in (OOM_ERROR, "ValueError: no", OOM_ERROR):
        box.run(f"echo '{error}'; exit 1", "--policy", "gpurun.yaml")
    assert box.read("gpurun.prom").splitlines()[1:] == [
        'gpurun_failed_attempts_total{cause="memory.gpu-oom"} 2',
        'gpurun_failed_attempts_total{cause="user.error"} 1',
    ]


def test_the_webhook_gets_the_cause(box):
    posts = []

    class Chat(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    box.write("gpurun.yaml", f"{{max-attempts: 1, on: [{{cause: '*', run: [{HOOKS}/webhook.py]}}]}}")
    with http.server.HTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        box.run(
            f"echo '{PORT_ERROR}'; exit 1",
            "--policy=gpurun.yaml",
            env={"WEBHOOK_URL": f"http://127.0.0.1:{server.server_port}"},
        )
        server.shutdown()
    assert [post["text"].split()[1] for post in posts] == ["rendezvous.port-in-use"]
