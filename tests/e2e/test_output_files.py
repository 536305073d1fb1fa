"""Output that goes to a regular file, as under sbatch."""

import pytest
from harness import GPURUN, OOM_ERROR, PORT_ERROR, wait_until


def run_into(box, name, command, *flags):
    with open(box.folder / name, "a") as log:
        return box.run(command, *flags, stdout=log, stderr=log)


def test_the_job_has_the_file_and_only_its_own_lines_count(box):
    box.write("log", PORT_ERROR + "\n")
    job = f"import os; print('step', flush=True); os.fsync(1); os.write(2, b'{OOM_ERROR}'); exit(3)"
    result = run_into(box, "log", ["python", "-c", job])
    assert (result.status, result.cause["id"], result.report["findings"]) == (3, "memory.gpu-oom", [])
    assert f"step\n{OOM_ERROR}\ngpurun: error[memory.gpu-oom]" in box.read("log")


def test_an_error_is_seen_while_the_job_runs_also_after_the_file_was_emptied(box):
    policy = box.write("p.yaml", "on: [{cause: memory.gpu-oom, action: kill}]")
    job = f"seq 10000; sleep 0.5; : >log; sleep 0.5; echo '{OOM_ERROR}'; sleep 1000"
    assert run_into(box, "log", job, "--policy", policy).status == 124


@pytest.mark.parametrize("errors", [(OOM_ERROR, PORT_ERROR), ("nothing known", OOM_ERROR)])
def test_two_gpuruns_on_one_file_each_name_their_own_cause(box, errors):
    job = 'echo >$0; until [ -e go ]; do sleep 0.01; done; for i in $(seq 300); do echo "$1"; done; sleep 0.3; exit 1'
    with open(box.folder / "log", "w") as log:
        runs = []
        for name, error in zip("ab", errors):
            command = [GPURUN, "--report", f"{name}.json", "sh", "-c", job, name, error]
            runs.append(box.spawn(command, stdout=log, stderr=log))
            wait_until(lambda name=name: box.read(name))
    box.write("go", "")
    assert [run.wait(60) for run in runs] == [1, 1]
    for name, own, other in (("a", *errors), ("b", *reversed(errors))):
        cause = box.read(f"{name}.json").partition('"cause"')[2]
        assert own in cause and other not in cause


def test_after_a_write_error_the_job_gets_one_too(box):
    """The second gpurun on a file relays, and the limit on a file's size stands for a full disk."""
    with open(box.folder / "log", "w") as log:
        first = box.spawn([GPURUN, "sh", "-c", "echo >ready; exec sleep 1000"], stdout=log)
        wait_until(lambda: box.read("ready"))
        second = box.plain("prlimit", "--fsize=100000", GPURUN, "yes", stdout=log)
    first.terminate()
    assert second.status == 141 and "could not be written" in second.messages
