"""A plain `cmake --install`."""

from harness import BUILD, ROOT


def test_a_moved_prefix_repairs_the_example(box):
    assert box.plain("cmake", "--install", BUILD, "--prefix", "first").status == 0
    gpurun = (box.folder / "first").rename(box.folder / "moved here") / "bin/gpurun"
    assert str(BUILD) not in box.plain(gpurun, "plugins").out
    job = f"torchrun --nproc_per_node=2 --master_port=$0 {ROOT}/examples/train.py"
    result = box.plain("python", ROOT / "examples/with_port_taken.py", gpurun, "sh", "-c", job, "{port}")
    assert result.status == 0 and "step 30" in result.out and "succeeded on attempt 2" in result.err
