"""`gpurun diagnose` on files as people save them."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import tarfile
import zipfile

import pytest
from harness import GPURUN, ROOT, TOOLS

LOG = """\
epoch 1 naïve 🚀
[rank0]: RuntimeError: Connection reset by peer
node1:9:9 [0] enqueue.cc:100 NCCL WARN Cuda failure 'invalid device function'
[rank1]: RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:825, unhandled cuda error, NCCL version 2.7.8
"""


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


def zstd_stored(data):
    """One frame of one raw block, as RFC 8878 lays it out."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def notebook(text):
    output = {"output_type": "stream", "text": text.splitlines(keepends=True)}
    cell = {"cell_type": "code", "source": ["raise KeyError: 'never'"], "outputs": [output]}
    return json.dumps({"cells": [cell], "nbformat": 4}, indent=1).encode()


def diagnose(box, *paths, **options):
    result = box.gpurun("diagnose", "--json", *paths, **options)
    cause = json.loads(result.out)["cause"]
    assert result.status == (0 if cause is None else 1)
    return cause


@pytest.mark.parametrize(
    "content",
    [
        LOG.encode(),
        LOG.replace("\n", "\r\n").encode("utf-8-sig"),
        LOG.replace("\n", "\r\n").encode("utf-16"),
        LOG.encode("utf-16-be"),
        gzip.compress(LOG.encode("utf-16")),
        LOG.replace("'inv", "‘inv").replace("ion'", "ion’").replace("device f", "device\u00a0f").encode(),
        LOG.replace("invalid ", "\x1b[1;31minvalid\x1b[0m ").encode(),
        b"\xff\xc0" + LOG.encode().replace(b"enqueue", b"\xfe\xe2"),
        b"\0" * 10000 + LOG.encode(),
        lzma.compress(LOG.encode()),
        bz2.compress(LOG.encode()),
        zstd_stored(LOG.encode()),
        zipped(**{"run/job.log": LOG, "train.py": "KeyError: 'never'"}),
        "".join(
            json.dumps({"log": line, "stream": "stderr"}) + "\n" for line in LOG.splitlines(True)
        ).encode(),
        notebook(LOG),
    ],
    ids="plain crlf powershell big-endian gzip forum colour invalid zeros xz bzip2 zstd zip docker notebook".split(),
)
def test_every_form_of_a_log_gives_the_same_cause(box, content):
    for cause in (diagnose(box, box.write("job.log", content)), diagnose(box, "-", input=content)):
        assert (cause["id"], cause["evidence"][0]["line"]) == ("arch.mismatch", 3)
        assert "2.7.8" in str(cause)


def test_a_folder_is_one_job_and_its_code_and_checkpoints_are_skipped(box):
    box.write("run/rank0.log", "2025-01-01 10:00:09 RuntimeError: Connection reset by peer\n")
    box.write("run/rank1.log", "2025-01-01 10:00:05 KeyError: 'later'\n")
    box.write("run/rank2.log.gz", gzip.compress(b"2025-01-01 10:00:01 KeyError: 'first'\n"))
    box.write("run/train.py", "MESSAGE = 'CUDA out of memory. Tried to allocate'\n")
    box.write("run/weights.bin", bytes(range(256)) * 20)
    cause = diagnose(box, "run")
    assert (cause["summary"], cause["rank"], cause["victims"]) == ("KeyError: 'first'", 2, [0])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (bytes(random.Random(1).choices(range(256), k=9000)), "binary"),
        (None, "cannot read"),
    ],
    ids=["empty", "blank", "binary", "missing"],
)
def test_a_file_that_is_no_log_is_named(box, content, words):
    result = box.gpurun("diagnose", "x.log" if content is None else box.write("x.log", content))
    assert result.status == 125 and "x.log" in result.err and words in result.err


def test_what_is_not_read_is_named(box):
    box.write("run/slurm-7.out", "step 1\n")
    box.write("run/slurm-7.err", LOG)
    box.write("run/old.lz", bytes(range(256)) * 20)
    box.write("run/cut.xz", lzma.compress(LOG.encode())[:40])
    assert "slurm-7.err was not read" in box.gpurun("diagnose", "run/slurm-7.out").err
    result = box.gpurun("diagnose", "run")
    assert result.status == 1 and "run/old.lz" in result.err and "run/cut.xz" in result.err


def test_the_members_of_an_archive_are_one_job(box):
    box.write("rank0.log", "RuntimeError: Connection reset by peer\n")
    box.write("rank3.log", "KeyError: 'label'\n")
    with tarfile.open(box.folder / "logs.tar.gz", "w:gz") as archive:
        for name in ("rank0.log", "rank3.log"):
            archive.add(box.folder / name, name)
    cause = diagnose(box, "logs.tar.gz")
    assert (cause["rank"], cause["victims"], cause["evidence"][0]["source"]) == (
        3,
        [0],
        "logs.tar.gz/rank3.log",
    )


def test_a_log_without_a_failure_says_how_it_ends(box):
    steps = "".join(f"step {step}/900\n" for step in range(9))
    box.write("stops.log", "KeyError: 'label'\n" + steps)
    result = box.gpurun("diagnose", "stops.log")
    assert result.status == 0 and "no failure found" not in result.out
    assert all(words in result.out for words in ("just stops", "step 8/900", "KeyError: 'label'"))
    report = json.loads(box.gpurun("diagnose", "--json", "stops.log").out)
    assert (report["ending"], report["last_line"]["line"]) == ("stops", 10)
    assert (
        "no failure found" in box.gpurun("diagnose", "-", input=(steps + "Training finished\n").encode()).out
    )


def test_a_cut_archive_is_read_as_far_as_it_goes(box):
    noise = "".join(f"{random.Random(i).random()}\n" for i in range(20000))
    result = box.gpurun("diagnose", box.write("x.gz", gzip.compress((LOG + noise).encode())[:-500]))
    assert result.status == 1 and "only in part" in result.err


def test_a_healthy_log_has_no_cause_and_memory_does_not_grow_with_it(box):
    box.write("healthy.log", box.plain("python", TOOLS / "make_log.py", "10").out.encode())
    assert diagnose(box, "healthy.log") is None

    def peak_kilobytes(copies):
        process = box.spawn([GPURUN, "diagnose", *["healthy.log"] * copies])
        return os.wait4(process.pid, 0)[2].ru_maxrss

    assert peak_kilobytes(50) < peak_kilobytes(1) + 4096


def test_the_manuals_page_of_causes_is_what_explain_says(box):
    assert box.gpurun("explain", "--markdown").out == (ROOT / "docs/causes.md").read_text()
    for line in box.gpurun("explain").out.splitlines():
        assert "False alarms:" in box.gpurun("explain", line.split()[0]).out
    assert "`memory.shm`" in box.gpurun("explain", "memory.smh").err
