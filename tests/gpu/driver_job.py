"""A small job on the CUDA driver API, for a real driver or the stand-in. It prints the GPU that it ran on."""

import argparse
import ctypes
import mmap
import os
import subprocess
import time
import uuid
from pathlib import Path


def call(name, *arguments):
    cuda = ctypes.CDLL("libcuda.so.1")
    if result := getattr(cuda, name)(*arguments):
        text = ctypes.c_char_p()
        cuda.cuGetErrorString(result, ctypes.byref(text))
        raise RuntimeError(f"CUDA error: {text.value.decode()}")


def set_device(ordinal):
    """Returns the GPU's UUID."""
    device, context, raw = ctypes.c_int(), ctypes.c_void_p(), ctypes.create_string_buffer(16)
    call("cuInit", 0)
    try:
        call("cuDeviceGet", ctypes.byref(device), ordinal)
    except RuntimeError as error:
        raise RuntimeError(f"{error} (cuda:{ordinal})") from None
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuDeviceGetUuid", raw, device)
    return f"GPU-{uuid.UUID(bytes=raw.raw)}"


def compile_kernel(path, *targets):
    """A target is sm_NN for SASS, or compute_NN for PTX."""
    flags = [f"-gencode=arch=compute_{target.split('_')[1]},code={target}" for target in targets]
    subprocess.run(
        ["nvcc", "--fatbin", *flags, "-o", path, Path(__file__).with_name("kernel.cu")], check=True
    )
    return path


def cached_extension():
    """Built once and kept, as PyTorch does with its extensions."""
    path = Path(
        os.environ.get("TORCH_EXTENSIONS_DIR", Path.home() / ".cache/torch_extensions"), "kernel.fatbin"
    )
    if not path.exists():
        path.parent.mkdir(parents=True)
        compile_kernel(
            path, *("sm_" + arch.replace(".", "") for arch in os.environ["TORCH_CUDA_ARCH_LIST"].split(";"))
        )
    return path


def launch(image, address):
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    call("cuModuleLoadData", ctypes.byref(module), image[:])
    call("cuModuleGetFunction", ctypes.byref(function), module, b"store")
    call(
        "cuLaunchKernel",
        function,
        1,
        1,
        1,
        1,
        1,
        1,
        0,
        None,
        (ctypes.c_void_p * 1)(ctypes.addressof(address)),
        None,
    )
    call("cuCtxSynchronize")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", type=int, default=os.environ.get("LOCAL_RANK", 0))
    parser.add_argument("--kernel", help="a fatbin, or `extension`")
    parser.add_argument("--bytes", type=int, default=4, help="0 gives the kernel a null pointer")
    parser.add_argument("--hold", type=float, default=0, help="seconds to keep the GPU")
    options = parser.parse_args()
    gpu = set_device(options.device)
    address = ctypes.c_uint64()
    if options.bytes:
        call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(options.bytes))
    if options.kernel:
        with open(cached_extension() if options.kernel == "extension" else options.kernel, "rb") as file:
            launch(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), address)
    os.write(1, f"RAN {gpu}\n".encode())
    time.sleep(options.hold)


if __name__ == "__main__":
    main()
