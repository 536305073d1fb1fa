"""Each package, installed and used by a user without root who has neither the checkout nor its build.

TEST_PACKAGES names another folder of them than scripts/package --native makes, such as dist.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, needs_root

pytestmark = needs_root
PACKAGES = Path(os.environ.get("TEST_PACKAGES", BUILD / "dist")).resolve()
TORCH = Path(os.environ["TEST_OLD_TORCH_BIN"]).parent
# Hides the checkout, and puts PyTorch where it was, past any folder that only root may enter.
AS_NOBODY = """
    set -e
    for needed in $NEEDED; do mkdir -p "kept$needed"; mount --bind "$needed" "kept$needed"; done
    mount -t tmpfs none "$CHECKOUT"
    mount -t tmpfs -o mode=755 none ~root
    for needed in $NEEDED; do mkdir -p "$needed"; mount --bind "kept$needed" "$needed"; done
    exec setpriv --reuid=65534 --regid=65534 --clear-groups bash -ec "$0"
"""
REPAIR = """
    examples=$prefix/share/doc/gpurun/examples
    PATH=$prefix/bin:$PATH
    python $examples/with_port_taken.py gpurun -- torchrun --nproc_per_node=2 --master_port={port} $examples/train.py
    gpurun history
    gpurun --members 2 --member 0 --coordinator localhost:1025 -- sh -c 'until [ -e .config/gpurun/key ]; do sleep 0.1; done'
    MANPATH=$prefix/share/man man gpurun | grep -q hang-timeout
"""


@pytest.fixture
def home(box):
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        shutil.chown(name, 65534)
        box.folder = Path(name)
        box.env["PATH"] = f"{TORCH}/bin:{os.environ['PATH']}"
        yield box.folder


def install_and_repair(box, install):
    python = subprocess.check_output(
        [TORCH / "bin/python", "-c", "import sys; print(sys.base_prefix)"], text=True
    )
    needed = " ".join(sorted({str(TORCH), python.strip()} - {"/usr"}))
    env = {"HOME": str(box.folder), "CHECKOUT": str(ROOT), "NEEDED": needed, "PYTHONPATH": ""}
    result = box.plain("unshare", "--mount", "bash", "-c", AS_NOBODY, install + REPAIR, env=env)
    assert result.status == 0 and "step 30" in result.out
    assert re.search(r"repaired .* rendezvous.port-in-use", result.out)


def copy_package(home, pattern):
    (package,) = PACKAGES.glob(pattern)
    return shutil.copy(package, home)


def test_the_wheel(box, home):
    wheel = copy_package(home, "gpurun_launcher-*.whl")
    install_and_repair(box, f"python -m venv env; env/bin/pip install -q --no-index {wheel}; prefix=$PWD/env")
    assert (home / "env/bin/gpurun").read_bytes().startswith(b"\x7fELF")

    target = re.search(r"manylinux_2_(\d+)", wheel)
    binaries = [
        home / "env/bin/gpurun",
        *(path for path in (home / "env/lib/gpurun").rglob("*") if path.is_file()),
    ]
    assert {"probe", "job-channel", "hang.so"} <= {path.name for path in binaries}
    for path in binaries:
        headers = subprocess.check_output(["objdump", "-p", path], text=True)
        assert all(
            re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", name)
            for name in re.findall(r"NEEDED +(\S+)", headers)
        )
        assert not target or max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= int(target[1])


def test_the_tarball(box, home):
    install_and_repair(box, f"tar xf {copy_package(home, '*.tar.gz')}; mv gpurun-*/ moved; prefix=$PWD/moved")


def test_the_deb(box, home):
    """An admin installs it, here into a root of its own."""
    (home / "system/var/lib/dpkg").mkdir(parents=True)
    assert (
        box.plain("dpkg", "--root=system", "--force-depends", "--install", copy_package(home, "*.deb")).status
        == 0
    )
    install_and_repair(box, "prefix=$PWD/system/usr")


@pytest.mark.skipif("TEST_PACKAGES" not in os.environ, reason="it compiles everything again")
def test_pip_builds_it_from_git(box, home):
    subprocess.run([TORCH / "bin/python", "-m", "venv", home / "env"], check=True)
    subprocess.run([home / "env/bin/pip", "install", "-q", f"git+file://{ROOT}"], check=True)
    install_and_repair(box, "prefix=$PWD/env")
    assert (home / "env/lib/gpurun/probe").exists()


@pytest.mark.skipif("TEST_PACKAGES" not in os.environ, reason="a native build needs this system's glibc")
def test_it_runs_on_the_oldest_glibc(box, home):
    """Each program is pointed at the loader and libraries of the sysroot that scripts/package fetched."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    (libraries,) = cache.glob("gpurun/toolchain-2.17/*/sysroot/lib64")
    shutil.copytree(libraries, home / "glibc", symlinks=True)
    install = f"""
        tar xf {copy_package(home, "*.tar.gz")}; prefix=$(echo $PWD/gpurun-*/)
        for program in $prefix/bin/gpurun $prefix/lib/gpurun/{{probe,job-channel}}; do
            patchelf --set-interpreter $PWD/glibc/ld-2.17.so $program
            patchelf --force-rpath --set-rpath $PWD/glibc $program
        done
        $prefix/bin/gpurun -- sh -c 'grep -q libc-2.17 /proc/$PPID/maps'
    """
    install_and_repair(box, install)
