"""A Slurm cluster whose hosts have their own network, pids and temporary files."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import TOOLS, wait_until


class Cluster:
    def __init__(self, box):
        self.box = box
        # A socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="slurm"))

    def control(self, action, *words):
        subprocess.run([TOOLS / "cluster", action, self.folder, *words], check=True, capture_output=True)

    def start(self, *settings, nodes=2):
        self.control("up", str(nodes), *settings)
        return self

    def start_sshd(self):
        """On both nodes, with keys of its own. The `ssh` in the sandbox's bin folder logs in there."""
        key = self.folder / "ssh_key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        options = (
            f"-F none -i {key} -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"
        )
        self.box.write("bin/ssh", f'#!/bin/sh\nexec /usr/bin/ssh {options} "$@"', 0o755)
        server = f"-f /dev/null -h {key} -o AuthorizedKeysFile={key}.pub -o StrictModes=no -o PidFile=none -o UsePAM=yes"
        users = self.folder / "passwd"
        users.write_text(Path("/etc/passwd").read_text() + "sshd:x:65533:65534::/run/sshd:/bin/false\n")
        # The user and the folder that sshd needs exist only on these hosts.
        prepare = f"mount --bind {users} /etc/passwd && mount -t tmpfs tmpfs /run && mkdir /run/sshd"
        for host in ("node0", "node1"):
            assert (
                self.run("sh", "-c", f"{prepare} && {os.environ['TEST_SSHD']} {server}", on=host).status == 0
            )

    def stop(self):
        self.control("down")
        shutil.rmtree(self.folder)

    def spawn(self, *command, on="login", **options):
        return self.box.spawn([TOOLS / "cluster", "on", self.folder, on, *command], **options)

    def run(self, *command, **options):
        return self.box.finish(self.spawn(*command, **options))

    def submit(self, script, *flags):
        self.box.write("job.sbatch", f"#!/bin/sh\n{script}\n")
        return self.run(
            "sbatch", "--parsable", "--output=out", "--open-mode=append", *flags, "job.sbatch"
        ).out.strip()

    def job(self, job, field):
        found = re.search(rf"\b{field}=(\S*)", self.run("scontrol", "show", "job", job).out)
        return found and found[1]

    def finish(self, job):
        def is_over():
            state = self.job(job, "JobState")
            if state == "PENDING":
                # Slurm holds a requeued job until its old credential has expired. A new one must be a second younger.
                time.sleep(1.1)
                self.run("scontrol", "update", f"JobId={job}", "StartTime=now")
            return state not in ("PENDING", "RUNNING", "COMPLETING") and state

        state = wait_until(is_over)
        print(self.box.read("out"))
        return state
