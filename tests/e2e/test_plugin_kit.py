"""The examples for a site's own plugins, and replaying a log."""

import re
import shutil

from harness import BUILD, OOM_ERROR, ROOT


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
