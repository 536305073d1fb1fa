# Faults in kernels, contexts and the hardware.
version: 1
rules:
  - cause: cuda.illegal-access
    match: 'an illegal (?:memory access|instruction) was encountered|(?i:cuda|hip|triton).*misaligned address|unspecified launch
      failure|cudaError(?:IllegalAddress|IllegalInstruction|MisalignedAddress|LaunchFailure)|CUDA_ERROR_(?:ILLEGAL_ADDRESS|ILLEGAL_INSTRUCTION|MISALIGNED_ADDRESS|LAUNCH_FAILED)|operation
      not supported on global/shared address space|invalid program counter|hardware stack error|Memory access fault by
      GPU|Invalid __(?:global|shared)__ (?:read|write) of size|CUDA
      Exception: (?:Warp|Lane|Device) (?:Illegal|Misaligned|Out)|illegal memory
      access (?:was )?(?:detected|error)|hipErrorIllegalAddress|HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION|cudaError(?:InvalidAddressSpace|InvalidPc|HardwareStackError)|CUDA_ERROR_(?:INVALID_ADDRESS_SPACE|INVALID_PC|HARDWARE_STACK_ERROR)|Warp (?:Illegal
      Address|Out-of-range Address|Misaligned Address)'
    summary: a kernel faulted on the GPU
    advice:
      - check that the current device is the tensor's (torch.cuda.set_device), since custom kernels run on the current one
      - then run with CUDA_LAUNCH_BLOCKING=1 to find the kernel
    matches:
      - 'RuntimeError: CUDA error: an illegal memory access was encountered'
      - 'RuntimeError: CUDA error: misaligned address'
      - 'Thread 1 received signal CUDA_EXCEPTION_14, Warp Illegal Address.'
    ignores: ['For debugging consider passing CUDA_LAUNCH_BLOCKING=1']

  - cause: cuda.device-assert
    match: 'device-side assert triggered|cudaErrorAssert\b|CUDA_ERROR_ASSERT\b'
    summary: an assertion failed in a kernel
    matches: ['RuntimeError: CUDA error: device-side assert triggered']
    ignores: ['Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.']

  # Only a kernel prints this, so it counts whatever level a log collector gives the line.
  - cause: cuda.device-assert
    scope: warnings
    match: '\], thread: \[[\d,]+\] Assertion [`\x27]?(?P<condition>.*?)[`\x27]? failed'
    summary: the assertion `{condition}` failed in a kernel
    explains: [cuda.device-assert, cuda.illegal-access]
    matches:
      - 'Loss.cu:250: nll_loss_forward: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.'
      - 'Indexing.cu:9: select: block: [1,0,0], thread: [3,0,0] Assertion index < size failed.'
    ignores: ['main.cpp:12: Assertion `n > 0` failed.']

  - cause: cuda.context
    match: 'Cannot re-initialize CUDA in forked subprocess|(?:CUDA|[Cc]uda|\bcu[A-Z]\w+ failed).{0,40}[:(''] ?initialization
      error|cudaErrorInitializationError|CUDA initialized before forking|can.t create new processes if CUDA is already
      initialized|Failed setting context: CUDA_ERROR_NOT_INITIALIZED|CUDA has been initialized before the .notebook_launcher'
    unless: '[Ff]ailed call to cuInit|could not retrieve CUDA device count'
    summary: a forked process used CUDA, which its parent had already started
    advice:
      - 'start processes with "spawn" (multiprocessing.set_start_method, or the DataLoader''s multiprocessing_context), or use no CUDA before the fork'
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
    summary: a CUDA call ran in another context than the one that owns its data
    advice: &primary
      - 'use the primary context, as PyTorch does: in place of pycuda.autoinit or make_context, call pycuda.driver.Device(n).retain_primary_context().push()'
    matches:
      - 'RuntimeError: cuDNN error: CUDNN_STATUS_MAPPING_ERROR'
      - 'LogicError: context::pop failed: cannot pop non-current context'
      - '[E] Error Code 1: Myelin (Error 709 destroying event)'
    ignores: ['there was no current CUDA context! Attempting to set the primary context...']

  - cause: cuda.context
    role: clue
    scope: anywhere
    match: 'pycuda[./\\]autoinit|from pycuda import autoinit|PyCUDA WARNING: a clean-up operation failed'
    summary: pycuda made a second CUDA context beside PyTorch's, and a kernel used memory of the other
    advice: *primary
    explains: [cuda.illegal-access]
    matches: ['    import pycuda.autoinit']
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
    matches:
      - 'RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(handle)`'
      - 'InternalError: Blas GEMM launch failed : m=4, n=4, k=4'
    ignores: ['cudnnFinalize Descriptor Failed cudnn_status: CUDNN_STATUS_NOT_SUPPORTED']

  - cause: unknown
    role: vague
    match: 'CUDA error: unknown error|the launch timed out and was terminated|CUDA_ERROR_LAUNCH_TIMEOUT'
    summary: the driver ended the process's work on the GPU
    advice: ['look for an Xid in `dmesg`; a GPU that drives a display ends kernels that run for seconds']
    matches: ['RuntimeError: CUDA error: unknown error']
    ignores: ['unknown error code']

  - cause: hardware.gpu
    match: 'uncorrectable ECC error encountered|cudaErrorECCUncorrectable|CUDA_ERROR_ECC_UNCORRECTABLE|uncorrectable double bit
      error|uncorrectable ECC error detected|Row Remapper Error|[Uu]ncorrectable ECC error (?:on|in) GPU'
    summary: a GPU's memory has an uncorrectable ECC error
    matches: ['RuntimeError: CUDA error: uncorrectable ECC error encountered', 'An uncorrectable ECC error detected on GPU 0']
    ignores: ['ECC: no uncorrected volatile errors across 8 ranks']

  - cause: hardware.gpu
    match: 'uncorrectable NVLink error|cudaErrorNvlinkUncorrectable|CUDA_ERROR_NVLINK_UNCORRECTABLE|Invalid access of peer GPU
      memory over nvlink or a hardware error|SXid \(PCI:.*, Fatal|CUDA_ERROR_CONTAINED|cudaErrorContained|NVLink: fatal error
      detected'
    summary: an NVLink failed
    matches:
      - 'RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution'
      - 'NVLink: fatal error detected on link 3'
    ignores: ['NVLink error counters: 0']

  - cause: hardware.gpu
    match: 'GPU is lost\. +Reboot the system|(?i:error: GPU is
      lost)|NVMLError_GpuIsLost|NVMLError_ResetRequired|ERROR_GPU_IS_LOST|ERROR_RESET_REQUIRED|(?:has|NVRM:|have) fallen off the
      bus|NVML: GPU is lost|GPU recovery action changed from .* to 0x[1-9]|Timeout (?:after \w+ of )?waiting for RPC from GPU\d*
      GSP|rm_init_adapter failed|Unable to determine the device handle for GPU|GPU requires reset|RmInitAdapter failed|HW Exception
      by GPU'
    summary: a GPU no longer answers its driver
    advice: ['run on another node (sbatch --exclude), and ask the admins to reboot this one and check its power and cooling']
    explains: &faults [cuda.illegal-access, devices.none-visible, devices.busy, nccl.transport, unknown]
    matches: ['Unable to determine the device handle for GPU 0000:07:00.0: GPU is lost.', 'NVRM: fallen off the bus and does not answer']
    ignores: ['GPU is idle']

  - cause: cuda.context
    role: vague
    match: 'Cask \(Cask (?:convolution|Pooling Runner|Gemm) [Ee]xecut|Cask Error in checkCaskExecError'
    summary: TensorRT could not launch a kernel, as when another context owns the engine or its buffers
    advice: *primary
    matches: ['[E] Error Code 1: Cask (Cask convolution execution)']
    ignores: ['[V] Timing Runner: conv1 (CaskConvolution)']
