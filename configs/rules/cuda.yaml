# Faults in kernels, contexts and the hardware.
# HIP has CUDA's error strings, so `unless` leaves its lines to rocm.yaml.
version: 1
rules:
  - cause: cuda.illegal-access
    match: 'an illegal (?:memory access|instruction) was encountered|(?i:cuda|triton).*misaligned address|unspecified launch
      failure|cudaError(?:IllegalAddress|IllegalInstruction|MisalignedAddress|LaunchFailure)|CUDA_ERROR_(?:ILLEGAL_ADDRESS|ILLEGAL_INSTRUCTION|MISALIGNED_ADDRESS|LAUNCH_FAILED)|operation
      not supported on global/shared address space|invalid program counter|hardware stack error|Invalid
      __(?:global|shared)__ (?:read|write) of size|CUDA Exception: (?:Warp|Lane|Device) (?:Illegal|Misaligned|Out)|illegal memory
      access (?:was
      )?(?:detected|error)|cudaError(?:InvalidAddressSpace|InvalidPc|HardwareStackError)|CUDA_ERROR_(?:INVALID_ADDRESS_SPACE|INVALID_PC|HARDWARE_STACK_ERROR)|(?:Warp|Lane|Device) (?:Illegal
      Address|Illegal Instruction|Out-of-range Address|Misaligned Address)'
    unless: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*(?:illegal memory access|unspecified launch
      failure)|hipError(?:IllegalAddress|LaunchFailure)'
    summary: a kernel faulted on the GPU
    advice:
      - check that the current device is the tensor's (torch.cuda.set_device), since custom kernels run on the current one
      - then run with CUDA_LAUNCH_BLOCKING=1 to find the kernel
    source:
      - CUDA 13.0, libcudart.so
      - NVIDIA driver 550.163.01, libcuda.so
      - PyTorch 2.6.0, c10/cuda/CUDAException.cpp
      - CUDA 12.4, cuda-gdb
    matches:
      - 'RuntimeError: CUDA error: an illegal memory access was encountered'
      - 'RuntimeError: CUDA error: misaligned address'
      - 'Thread 1 received signal CUDA_EXCEPTION_14, Warp Illegal Address.'
      - 'Thread 1 received signal CUDA_EXCEPTION_4, Warp Illegal Instruction.'
    ignores:
      - 'For debugging consider passing CUDA_LAUNCH_BLOCKING=1'
      - 'RuntimeError: HIP error: an illegal memory access was encountered'

  - cause: cuda.device-assert
    match: 'device-side assert triggered|cudaErrorAssert\b|CUDA_ERROR_ASSERT\b'
    unless: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*device-side assert triggered|hipErrorAssert\b'
    summary: an assertion failed in a kernel
    source:
      - CUDA 13.0, libcudart.so
      - PyTorch 2.6.0, c10/cuda/CUDAException.cpp
    matches: ['RuntimeError: CUDA error: device-side assert triggered']
    ignores:
      - 'Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.'
      - 'RuntimeError: HIP error: device-side assert triggered'

  # Only a kernel prints this, so it counts whatever level a log collector gives the line.
  - cause: cuda.device-assert
    scope: warnings
    match: '\], thread: \[[\d,]+\]:? Assertion (?:failed: )?[`\x27]?(?P<condition>.*?)(?:[`\x27]? failed|`: )'
    summary: the assertion `{condition}` failed in a kernel
    explains: [cuda.device-assert, cuda.illegal-access]
    source:
      - NVIDIA driver 550.163.01, libcuda.so
      - PyTorch 2.16.0, torch/headeronly/macros/Macros.h
    matches:
      - 'Loss.cu:250: nll_loss_forward: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.'
      - '[CUDA_KERNEL_ASSERT] Indexing.cu:9: select: block: [1,0,0], thread: [3,0,0]: Assertion failed: `index < size`: index 7'
    ignores: ['main.cpp:12: Assertion `n > 0` failed.']

  - cause: cuda.context
    match: 'Cannot re-initialize CUDA in forked subprocess|(?:CUDA|[Cc]uda|\bcu[A-Z]\w+ failed).{0,40}[:(''] ?initialization
      error|cudaErrorInitializationError|CUDA initialized before forking|can.t create new processes if CUDA is already
      initialized|Failed setting context: CUDA_ERROR_NOT_INITIALIZED|CUDA has been initialized before the .notebook_launcher'
    unless: '[Ff]ailed call to cuInit|could not retrieve CUDA device count'
    summary: a forked process used CUDA, which its parent had already started
    advice:
      - 'start processes with "spawn" (multiprocessing.set_start_method, or the DataLoader''s multiprocessing_context), or use no CUDA before the fork'
    source:
      - PyTorch 2.16.0, torch/cuda/__init__.py
      - CUDA 13.0, libcudart.so
      - Accelerate 1.16.0, accelerate/launchers.py
      - Lightning 2.6.6, lightning_fabric/strategies/launchers/multiprocessing.py
      - numba-cuda 0.30.4, numba/cuda/cudadrv/driver.py
    matches:
      - 'RuntimeError: Cannot re-initialize CUDA in forked subprocess.'
      - 'RuntimeError: CUDA has been initialized before the `notebook_launcher` could create a forked subprocess.'
    ignores: ['The current process just got forked, after parallelism has already been used.']

  - cause: cuda.context
    match: 'CUDNN_STATUS_MAPPING_ERROR|CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH|invalid device context|context is
      destroyed|CUDA_ERROR_(?:INVALID_CONTEXT|CONTEXT_IS_DESTROYED)|cudaErrorContextIsDestroyed|incompatible driver context|invalid
      resource handle|no currently active context|cudaErrorInvalidResourceHandle|The context stack was not empty upon module
      cleanup|cudaErrorDeviceUninitialized|cudaErrorIncompatibleDriverContext|CUDA_ERROR_(?:INVALID_HANDLE|PRIMARY_CONTEXT_ACTIVE|CONTEXT_ALREADY_CURRENT)|cannot
      pop non-current context|explicit_context_dependent failed|cannot set while device is active in this process|Error Code \d+:
      Myelin \((?:CUDA [Ee]rror|Error) (?:709|201)\b'
    unless: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*(?:invalid device context|context is destroyed|invalid
      resource handle)'
    summary: a CUDA call ran in another context than the one that owns its data
    advice: &primary
      - 'use the primary context, as PyTorch does: in place of pycuda.autoinit or make_context, call pycuda.driver.Device(n).retain_primary_context().push()'
    source:
      - CUDA 13.0, libcudart.so
      - NVIDIA driver 550.163.01, libcuda.so
      - cuDNN 9.19, cudnn_graph.h
      - PyCUDA 2026.1, src/cpp/cuda.hpp
    matches:
      - 'RuntimeError: cuDNN error: CUDNN_STATUS_MAPPING_ERROR'
      - 'RuntimeError: CUDA error: invalid resource handle'
      - 'pycuda._driver.LogicError: context::pop failed: invalid device context - cannot pop non-current context'
    ignores:
      - 'there was no current CUDA context! Attempting to set the primary context...'
      - 'RuntimeError: HIP error: invalid resource handle'

  - cause: cuda.context
    role: clue
    scope: anywhere
    match: 'pycuda[./\\]autoinit|from pycuda import autoinit|PyCUDA WARNING: a clean-up operation failed'
    summary: pycuda made a second CUDA context beside PyTorch's, and a kernel used memory of the other
    advice: *primary
    explains: [cuda.illegal-access]
    source: PyCUDA 2026.1, src/cpp/cuda.hpp
    matches: ['    import pycuda.autoinit', 'PyCUDA WARNING: a clean-up operation failed (dead context maybe?)']
    ignores: ['    import pycuda.autoprimaryctx']

  # These follow an earlier fault, a full GPU or a wrong library alike, so alone they prove none of them.
  - cause: unknown
    role: vague
    match: 'CU(?:BLAS|DNN|SOLVER|SPARSE)_STATUS_(?:NOT_INITIALIZED|INTERNAL_ERROR|EXECUTION_FAILED)|Unable to find a valid cuDNN
      algorithm|was unable to find an engine to execute|Failed to get convolution algorithm|DNN library initialization
      failed|cuSolver internal error|Blas \w+ launch failed|Platform \(Cuda\) error'
    summary: cuBLAS or cuDNN failed without saying why
    advice:
      - 'see whether the GPU is nearly full, then run with CUDA_LAUNCH_BLOCKING=1 to find an earlier fault, and take other CUDA versions out of LD_LIBRARY_PATH'
    source:
      - cuBLAS 13.1, cublas_api.h
      - cuDNN 9.19, libcudnn_graph.so
      - PyTorch 2.16.0, libtorch_cuda.so
      - TensorFlow 1.15.5, _pywrap_tensorflow_internal.so
    matches:
      - 'RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(handle)`'
      - 'RuntimeError: GET was unable to find an engine to execute this computation'
      - 'InternalError: Blas SGEMM launch failed : m=4, n=4, k=4'
    ignores: ['cudnnFinalize Descriptor Failed cudnn_status: CUDNN_STATUS_NOT_SUPPORTED']

  - cause: unknown
    role: vague
    match: 'CUDA (?:driver )?error: unknown error|the launch timed out and was terminated|CUDA_ERROR_LAUNCH_TIMEOUT'
    unless: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*the launch timed out'
    summary: the driver ended the process's work on the GPU
    advice: ['look for an Xid in `dmesg`; a GPU that drives a display ends kernels that run for seconds']
    source:
      - NVIDIA driver 550.163.01, libcuda.so
      - PyTorch 2.6.0, c10/cuda/CUDAException.cpp
      - PyTorch 2.16.0, libc10_cuda.so
    matches: ['RuntimeError: CUDA error: unknown error', 'RuntimeError: CUDA driver error: unknown error']
    ignores: ['unknown error code', 'RuntimeError: HIP error: the launch timed out and was terminated']

  - cause: hardware.gpu
    match: 'uncorrectable ECC error encountered|cudaErrorECCUncorrectable|CUDA_ERROR_ECC_UNCORRECTABLE|uncorrectable double bit
      error|uncorrectable ECC error detected|Row Remapper Error|[Uu]ncorrectable ECC error (?:on|in) GPU'
    summary: a GPU's memory has an uncorrectable ECC error
    source:
      - NVIDIA driver 550.163.01, libcuda.so
      - NVIDIA open-gpu-kernel-modules 595.45.04, src/nvidia/src/kernel/gpu/arch/turing/kern_gpu_tu102.c
    matches:
      - 'RuntimeError: CUDA error: uncorrectable ECC error encountered'
      - 'An uncorrectable ECC error detected (possible firmware handling failure) DRAM:1, LTC:0'
    ignores: ['ECC: no uncorrected volatile errors across 8 ranks']

  - cause: hardware.gpu
    match: 'uncorrectable NVLink error|cudaErrorNvlinkUncorrectable|CUDA_ERROR_NVLINK_UNCORRECTABLE|Invalid access of peer GPU
      memory over nvlink or a hardware error|SXid \(PCI:.*, Fatal|CUDA_ERROR_CONTAINED|cudaErrorContained|NVLink: fatal error
      detected'
    summary: an NVLink failed
    source:
      - CUDA 13.0, libcudart.so
      - NVIDIA open-gpu-kernel-modules 595.45.04, src/common/nvswitch/kernel/inc/common_nvswitch.h
      - NVIDIA open-gpu-kernel-modules 595.45.04, src/common/nvswitch/kernel/inc/intr_nvswitch.h
    matches:
      - 'RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution'
      - 'nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 20034, Fatal, Link 03 LTSSM Fault Up'
    ignores: ['NVLink error counters: 0']

  - cause: hardware.gpu
    match: 'GPU is lost\. +Reboot the system|(?i:error: GPU is
      lost)|NVMLError_GpuIsLost|NVMLError_ResetRequired|ERROR_GPU_IS_LOST|ERROR_RESET_REQUIRED|(?:has|NVRM:|have) fallen off the
      bus|NVML: GPU is lost|GPU recovery action changed from .* to 0x[1-9]|rm_init_adapter failed|Unable to determine the device
      handle for GPU|GPU requires reset|RmInitAdapter failed'
    summary: a GPU no longer answers its driver
    advice: ['run on another node (sbatch --exclude), and ask the admins to reboot this one and check its power and cooling']
    explains: &faults [cuda.illegal-access, devices.none-visible, devices.busy, nccl.transport, unknown]
    source:
      - NVIDIA driver 550.163.01, nvidia-smi
      - NVIDIA open-gpu-kernel-modules 595.45.04, src/nvidia/arch/nvalloc/unix/src/osapi.c
      - NVIDIA open-gpu-kernel-modules 595.45.04, src/nvidia/arch/nvalloc/unix/src/osinit.c
      - NVIDIA open-gpu-kernel-modules 595.45.04, src/nvidia/src/kernel/gpu/gpu.c
    matches:
      - 'Unable to determine the device handle for GPU0000:07:00.0: GPU is lost.  Reboot the system to recover this GPU'
      - 'NVRM: fallen off the bus and is not responding to commands.'
    ignores: ['GPU is idle']

  - cause: cuda.context
    role: vague
    match: 'Cask \(Cask (?:convolution|Pooling Runner|Gemm) [Ee]xecut|Cask Error in [Cc]heckCaskExecError'
    summary: TensorRT could not launch a kernel, as when another context owns the engine or its buffers
    advice: *primary
    source:
      - NVIDIA/TensorRT issue 301
      - NVIDIA/TensorRT issue 4335
      - jkjung-avt/tensorrt_demos issue 68
    matches:
      - '[E] Error Code 1: Cask (Cask convolution execution)'
      - '[TensorRT] ERROR: cuda/caskConvolutionLayer.cpp (90) - Cask Error in CheckCaskExecError: 7'
    ignores: ['[V] Timing Runner: conv1 (CaskConvolution)']
