"""Writes a few well-formed inputs for each target of fuzzers.cpp into FOLDER/TARGET."""

import json
import struct
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
REPORT = (ROOT / "tests/formats/v1/report.json").read_text()
RULES = [
    rule
    for pack in (ROOT / "configs/rules").glob("*.yaml")
    for rule in yaml.safe_load(pack.read_text())["rules"]
]
TRACEBACK = (
    '[rank1]: Traceback (most recent call last):\n[rank1]:   File "a.py", line 1, in f\n[rank1]:     f()\n'
)
FATBIN_ENTRY = struct.pack("<HHIQ12xI8xQ16x", 2, 0, 64, 0, 90, 0)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def member_says(kind, **more):
    blank = {
        "protocol": 1,
        "attempt": 1,
        "member": 0,
        "yes": True,
        "age": 1,
        "host": "a",
        "text": "",
        "fields": {},
    }
    return [{**blank, "kind": kind, **more}] * 2


def seeds():
    cause = {
        **json.loads(REPORT)["cause"],
        "role": 9,
        "urgency": 0,
        "fatal": True,
        "explains": [],
        "captures": {},
    }
    store = {"file": "/f", "world": "2", "ranks": "0", "copy": "a"}
    init = {"kind": "init", "method": "env", "rank": "0", "world": "2", "address": "localhost", "port": "1"}
    sample = {
        "kind": "sample",
        "counts": "0=3",
        "stack": "a.py:1 in f",
        "group": "0",
        "operation": "barrier",
        "members": "0,1",
    }
    return {
        "lines": [TRACEBACK + "\n".join(rule["matches"] + rule["ignores"]) + "\nstep 1\n" for rule in RULES],
        "command-lines": [
            command.replace(" ", "\n")
            for command in (
                "torchrun --nnodes 1:2 --rdzv-endpoint=[::1]:29500 --nproc 29500 a.py --size 4 --token x",
                "mpirun -np 2 -H a:2,b -x A python -m a : -n 1 b",
                "srun --export=NONE sh -c a;--master-port=29500",
                "accelerate launch --num_machines 2 --main_process_ip a",
                "deepspeed --no_ssh --num_nodes 2",
                "port:29500->1",
            )
        ],
        "device-lists": ["0,1", "GPU-aa,GPU-c", "[4, 5]", "MIG-a", "0\ngpu=GPU-d\nordinal=0\nminor=4"],
        "fatbins": [
            struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 64) + FATBIN_ENTRY,
            Path("/bin/true").read_bytes()[:2000],
        ],
        "agent-messages": [
            lines(
                [
                    {"kind": "hello", "rank": "0", "host": "a"},
                    init,
                    init,
                    {"kind": "met", "rank": "1", "world": "2"},
                    {"kind": "watching"},
                    sample,
                    sample,
                    sample,
                    {"kind": "inspect"},
                ]
            )
        ],
        "member-messages": [
            lines(
                member_says("share", fields=store) + member_says("report", cause=cause) + member_says("vote")
            )
            + "lost\n"
        ],
        "reports": [REPORT],
    }


for target, inputs in seeds().items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content if isinstance(content, bytes) else content.encode())
