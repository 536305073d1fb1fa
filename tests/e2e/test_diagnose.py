"""`gpurun diagnose` on files as people save them."""

import gzip
import json
import os
import random

import pytest
from harness import GPURUN, ROOT, TOOLS

LOG = """\
epoch 1 naïve 🚀
[rank0]: RuntimeError: Connection reset by peer
node1:9:9 [0] enqueue.cc:100 NCCL WARN Cuda failure 'invalid device function'
[rank1]: RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:825, unhandled cuda error, NCCL version 2.7.8
"""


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
    ],
    ids=["plain", "crlf", "powershell", "big-endian", "gzip", "forum", "colour", "invalid", "zeros"],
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
