# AMD GPUs: HIP, RCCL and rocBLAS. HIP has CUDA's error strings, so a line counts here if it also names HIP, or the
# `hipify` folder that RCCL is compiled in. AMD_LOG_LEVEL=3 traces failed calls that the program handles, as `: Returned hip…`.
# Each rule keeps one piece of advice free of Python's terms: without one, a native program would get the cause's, for CUDA.
version: 1
rules:
  - cause: devices.none-visible
    match: 'No HIP GPUs are available|no ROCm-capable device is detected|hipErrorNoDevice|Could not initialize Tensile host: No
      devices found'
    unless: 'ggml_cuda_init|Search for .hipError|: Returned hip'
    summary: the job sees no AMD GPU
    advice: &none
      - 'check that rocminfo shows a GPU inside the job, and that HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES do not hide it'
      - 'a container needs `--device /dev/kfd --device /dev/dri`, and the user needs the group that owns /dev/kfd'
    source:
      - ROCm clr 6.2.2, hipamd/src/hip_error.cpp
      - PyTorch 2.6.0, c10/cuda/CUDAFunctions.cpp
      - PyTorch 2.6.0, torch/utils/hipify/cuda_to_hip_mappings.py
      - rocBLAS 6.2.2, library/src/tensile_host.cpp
    matches:
      - 'RuntimeError: No HIP GPUs are available'
      - 'RuntimeError: HIP error: no ROCm-capable device is detected'
      - 'rocBLAS error: Could not initialize Tensile host: No devices found'
    ignores: ['ggml_cuda_init: failed to initialize ROCm: no ROCm-capable device is detected']

  - cause: devices.none-visible
    match: 'Unable to open /dev/kfd read-write: Permission denied'
    summary: the user may not open /dev/kfd, which ROCm reaches its GPUs through
    advice:
      - 'join the group that `ls -l /dev/kfd` shows (render or video) and log in again; in a container, pass that group with --group-add'
    explains: [devices.none-visible]
    source: rocminfo 6.2.0, rocminfo.cc
    matches: ['Unable to open /dev/kfd read-write: Permission denied']
    ignores: ['ROCk module is loaded']

  # Scripts also run rocminfo to learn which kind of GPU a node has.
  - cause: devices.none-visible
    role: hint
    match: 'Unable to open /dev/kfd read-write: (?:No such|Operation not permitted)|ROCk module is NOT (?:loaded|live)'
    summary: the amdgpu driver is not loaded, or the job was not given /dev/kfd
    advice: ['run on a node with an AMD GPU and its driver; start a container with `--device /dev/kfd --device /dev/dri`']
    explains: [devices.none-visible]
    source: rocminfo 6.2.0, rocminfo.cc
    matches: ['Unable to open /dev/kfd read-write: No such file or directory', 'ROCk module is NOT loaded, possibly no GPU devices']
    ignores: ['ROCk module version 6.8.5 is loaded']

  - cause: devices.bad-list
    match: 'HIP_VISIBLE_DEVICES contains more devices than ROCR_VISIBLE_DEVICES'
    summary: HIP_VISIBLE_DEVICES lists more GPUs than ROCR_VISIBLE_DEVICES leaves
    advice: ['set only one of the two: HIP_VISIBLE_DEVICES counts from 0 inside ROCR_VISIBLE_DEVICES']
    source:
      - PyTorch 2.6.0, torch/cuda/__init__.py
      - PyTorch 2.16.0, torch/cuda/__init__.py
    matches: ['RuntimeError: HIP_VISIBLE_DEVICES contains more devices than ROCR_VISIBLE_DEVICES']
    ignores: ['HIP_VISIBLE_DEVICES=0,1 ROCR_VISIBLE_DEVICES=2,3']

  - cause: devices.invalid-ordinal
    match: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*invalid device ordinal|hipErrorInvalidDevice\b'
    unless: &handled 'Search for .hipError|: Returned hip'
    summary: a rank asked for an AMD GPU that it does not see
    advice:
      - 'start at most one rank per visible GPU: devices count from 0 inside HIP_VISIBLE_DEVICES, and that inside ROCR_VISIBLE_DEVICES'
      - 'use LOCAL_RANK as the device'
    source:
      - ROCm clr 6.2.2, hipamd/src/hip_error.cpp
      - PyTorch 2.6.0, c10/cuda/CUDAException.cpp
      - PyTorch 2.6.0, torch/utils/hipify/cuda_to_hip_mappings.py
    matches: ['RuntimeError: HIP error: invalid device ordinal']
    ignores: ['RuntimeError: CUDA error: invalid device ordinal', 'hipSetDevice: Returned hipErrorInvalidDevice : ']

  # RCCL keeps NCCL's words, "CUDA device" included.
  - cause: devices.duplicate
    match: '/hipify/.*(?:Duplicate GPU detected|Multiple Ranks are using)'
    summary: two ranks use the same AMD GPU
    advice:
      - 'give each rank a GPU of its own among those that HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES leave'
      - 'call torch.cuda.set_device(int(os.environ["LOCAL_RANK"])) before the first collective'
    source:
      - RCCL 6.2.2, src/init.cc
      - RCCL 6.2.2, CMakeLists.txt
    matches:
      - 'node1:7:9 [0] /build/hipify/src/init.cc:1100 NCCL WARN Duplicate GPU detected : rank 1 and rank 0 both on CUDA device c1000'
    ignores: ['node1:7:9 [0] init.cc:1100 NCCL WARN Duplicate GPU detected : rank 1 and rank 0 both on CUDA device c1000']

  - cause: arch.mismatch
    match: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*(?:no kernel image is available|invalid device
      function)|hipError(?:NoBinaryForGpu|InvalidDeviceFunction)'
    unless: *handled
    summary: this ROCm build, or one of its extensions, has no code for this GPU's gfx architecture
    advice: &arch
      - 'install or make a build for the gfx architecture that rocminfo shows, and check HSA_OVERRIDE_GFX_VERSION if it is set'
      - 'PyTorch and its extensions are built for the architectures in PYTORCH_ROCM_ARCH'
    source:
      - ROCm clr 6.2.2, hipamd/src/hip_error.cpp
      - ROCm clr 6.2.2, hipamd/src/hip_code_object.cpp
      - RCCL 6.2.2, src/include/checks.h
      - Triton 3.9.0, triton/backends/amd/driver.c
    matches:
      - 'RuntimeError: HIP error: invalid device function'
      - 'hipErrorNoBinaryForGpu: Unable to find code object for all current devices!'
      - 'node1:7:7 [0] /build/hipify/src/enqueue.cc:100 NCCL WARN Cuda failure ''invalid device function'''
      - 'RuntimeError: Triton Error [HIP]:  Code: 209, Messsage: no kernel image is available for execution on the device'
    ignores: ['RuntimeError: CUDA error: invalid device function']

  - cause: arch.mismatch
    role: vague
    match: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*(?:device kernel image is invalid|invalid kernel file)'
    summary: HIP can't load a kernel, as when it was built for another gfx architecture
    advice: *arch
    source:
      - ROCm clr 6.2.2, hipamd/src/hip_error.cpp
      - ROCm clr 6.2.2, hipamd/src/hip_fatbin.cpp
    matches: ['RuntimeError: HIP error: invalid kernel file']
    ignores: ['RuntimeError: CUDA error: device kernel image is invalid']

  - cause: arch.mismatch
    match: 'Cannot read \S*TensileLibrary.* for GPU arch ?: (?P<arch>gfx\w+)'
    summary: rocBLAS has no Tensile library for {arch}
    advice:
      - 'install a build whose rocBLAS supports {arch}; if rocBLAS lists no library at all, point ROCBLAS_TENSILE_LIBPATH at its rocblas/library folder'
    source: rocBLAS 6.2.2, library/src/tensile_host.cpp
    matches:
      - 'rocBLAS error: Cannot read /opt/rocm/lib/rocblas/library/TensileLibrary.dat: No such file or directory for GPU arch : gfx1103'
    ignores: [' List of available TensileLibrary Files : ']

  - cause: arch.mismatch
    match: 'rocBLAS error: Cannot read \S*TensileLibrary'
    unless: 'for GPU arch ?: gfx'
    summary: rocBLAS has no Tensile library for this GPU
    advice:
      - 'install a build whose rocBLAS supports the gfx architecture that rocminfo shows, and check ROCBLAS_TENSILE_LIBPATH if it is set'
    source: rocBLAS 5.4.3, library/src/tensile_host.cpp
    matches: ['rocBLAS error: Cannot read /opt/rocm/lib/rocblas/library/TensileLibrary.dat: No such file or directory']
    ignores: ['rocblaslt error: Cannot read /opt/rocm/lib/hipblaslt/library/TensileLibrary.dat: No such file or directory']

  # No correction: PyTorch 2.6 for ROCm suggests expandable segments, and does not support them.
  - cause: memory.gpu-oom
    match: 'HIP out of memory\. Tried to allocate (?P<size>[\d.]+ \w+)'
    summary: a rank ran out of GPU memory asking for {size}
    advice: &memory
      - 'lower the batch size or sequence length, or use activation checkpointing or sharding'
      - 'check `rocm-smi --showpids` for other processes, or spread the work over more GPUs'
    source:
      - PyTorch 2.6.0, c10/cuda/CUDACachingAllocator.cpp
      - PyTorch 2.6.0, torch/utils/hipify/cuda_to_hip_mappings.py
    matches: ['torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 63.98 GiB']
    ignores: ['torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.']

  - cause: memory.gpu-oom
    match: 'HIP out of memory|(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*[:''"()] {0,2}out of
      memory|hipErrorOutOfMemory|HIP[A-Z]+_STATUS_ALLOC_FAILED|(?:unable|failed) to allocate ROCm\d* buffer'
    unless: 'Search for .hipError|: Returned hip|memory\. Tried to allocate \d|hipHost(?:Malloc|Alloc|Register)|(?i:if you|in case|to
      avoid|to prevent).*out of memory|(?:driver|executor)\.cc:\d+\] [Ff]ailed to alloc'
    summary: a rank ran out of GPU memory
    advice: *memory
    source:
      - ROCm clr 6.2.2, hipamd/src/hip_error.cpp
      - PyTorch 2.6.0, torch/utils/hipify/cuda_to_hip_mappings.py
      - RCCL 5.4.3, src/include/checks.h
      - llama.cpp b9222, libllama.so
    matches:
      - 'RuntimeError: HIP error: out of memory'
      - 'NCCL WARN HIP failure ''out of memory'''
      - 'RuntimeError: CUDA error: HIPBLAS_STATUS_ALLOC_FAILED when calling `hipblasCreate(handle)`'
      - 'error loading model: unable to allocate ROCm0 buffer'
    ignores: ['RuntimeError: CUDA error: out of memory', 'hipMalloc: Returned hipErrorOutOfMemory : ']

  - cause: memory.gpu-oom
    role: vague
    match: 'HSA_STATUS_ERROR_OUT_OF_RESOURCES.*Available Free mem : (?P<free>\d+) MB'
    summary: ROCm could not allocate what a kernel needs, with {free} MB of GPU memory free
    advice: *memory
    source:
      - ROCm clr 6.2.2, rocclr/device/rocm/rocvirtual.cpp
      - ROCR-Runtime 6.2.4, src/core/runtime/hsa.cpp
    matches:
      - 'Callback: Queue 0x7f00 Aborting with error : HSA_STATUS_ERROR_OUT_OF_RESOURCES: The runtime failed to allocate the necessary resources. Code: 0x1008 Available Free mem : 12 MB'
    ignores: ['Available Free mem : 12 MB']

  - cause: cuda.illegal-access
    match: 'Memory access fault by GPU|(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*(?:illegal memory access|unspecified
      launch
      failure)|hipError(?:IllegalAddress|LaunchFailure)|HSA_STATUS_ERROR_(?:MEMORY_APERTURE_VIOLATION|MEMORY_FAULT|ILLEGAL_INSTRUCTION)'
    unless: 'Search for .hipError|: Returned hip|RAM ECC failure'
    summary: a kernel faulted on the GPU
    advice: &fault
      - 'check that the current device is the tensor''s (torch.cuda.set_device), since custom kernels run on the current one'
      - 'run with AMD_SERIALIZE_KERNEL=3 and AMD_LOG_LEVEL=3 to find the kernel'
    source:
      - ROCR-Runtime 6.2.4, src/core/runtime/runtime.cpp
      - ROCR-Runtime 6.2.4, src/core/runtime/hsa.cpp
      - ROCm clr 6.2.2, hipamd/src/hip_error.cpp
      - ROCm clr 6.2.2, rocclr/device/rocm/rocvirtual.cpp
    matches:
      - 'Memory access fault by GPU node-2 (Agent handle: 0x5600) on address 0x7f00. Reason: Page not present or supervisor privilege.'
      - 'RuntimeError: HIP error: an illegal memory access was encountered'
      - 'Callback: Queue 0x7f00 aborting with error : HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: The agent attempted to access memory beyond the largest legal address. code: 0x29'
    ignores:
      - 'For debugging consider passing AMD_SERIALIZE_KERNEL=3'
      - 'Memory access fault by GPU node-2 (Agent handle: 0x5600) on address 0x7f00. Reason: DRAM ECC failure.'

  - cause: cuda.device-assert
    match: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*device-side assert triggered|hipErrorAssert\b'
    unless: *handled
    summary: an assertion failed in a kernel
    advice: &assert
      - 'check labels and indices against their tables; the same batch on the CPU, or AMD_SERIALIZE_KERNEL=3, shows the line'
    source: ROCm clr 6.2.2, hipamd/src/hip_error.cpp
    matches: ['RuntimeError: HIP error: device-side assert triggered']
    ignores: ['Compile with `TORCH_USE_HIP_DSA` to enable device-side assertions.']

  - cause: cuda.device-assert
    scope: warnings
    match: 'Device-side assertion `(?P<condition>.*)\x27 failed'
    summary: the assertion `{condition}` failed in a kernel
    advice: *assert
    explains: [cuda.device-assert, cuda.illegal-access]
    source: ROCm clr 6.2.2, hipamd/include/hip/amd_detail/hip_assert.h
    matches: ['Loss.hip:250: nll_loss_forward: Device-side assertion `t >= 0 && t < n_classes'' failed.']
    ignores: ['main.cpp:12: main: Assertion `n > 0'' failed.']

  # On ROCm, PyTorch's kernel assertions abort without a message by default.
  - cause: cuda.device-assert
    role: vague
    match: 'HSA_STATUS_ERROR_EXCEPTION: An HSAIL operation'
    summary: a kernel aborted, as when an assertion in it fails
    advice: *assert
    source:
      - ROCR-Runtime 6.2.4, src/core/runtime/hsa.cpp
      - ROCm clr 6.2.2, rocclr/device/rocm/rocvirtual.cpp
      - PyTorch 2.16.0, torch/headeronly/macros/Macros.h
    matches:
      - 'Callback: Queue 0x7f00 aborting with error : HSA_STATUS_ERROR_EXCEPTION: An HSAIL operation resulted in a hardware exception. code: 0x1016'
    ignores: ['HSA_STATUS_SUCCESS']

  - cause: cuda.context
    match: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*(?:invalid device context|context is destroyed|invalid resource
      handle)'
    summary: a HIP call was given a stream, event or context that is not valid for it
    advice: ['use each stream and event on the device, and in the process, that made it; AMD_LOG_LEVEL=3 shows the call']
    source: ROCm clr 6.2.2, hipamd/src/hip_error.cpp
    matches: ['RuntimeError: HIP error: invalid resource handle']
    ignores: ['RuntimeError: CUDA error: invalid resource handle']

  - cause: unknown
    role: vague
    match: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*the launch timed out'
    summary: the driver ended the process's work on the GPU
    advice: ['look for amdgpu''s messages in `dmesg`']
    source: ROCm clr 6.2.2, hipamd/src/hip_error.cpp
    matches: ['RuntimeError: HIP error: the launch timed out and was terminated']
    ignores: ['RuntimeError: CUDA error: the launch timed out and was terminated']

  - cause: hardware.gpu
    match: 'HW Exception by GPU node-.* reason :ECC|Memory access fault by GPU node-.*RAM ECC failure'
    summary: a GPU's memory has an uncorrectable ECC error
    source: ROCR-Runtime 6.2.4, src/core/runtime/runtime.cpp
    matches:
      - 'HW Exception by GPU node-2 (Agent handle: 0x5600) reason :ECC'
      - 'Memory access fault by GPU node-2 (Agent handle: 0x5600) on address 0x7f00. Reason: DRAM ECC failure.'
    ignores: ['HW Exception by GPU node-2 (Agent handle: 0x5600) reason :GPU Hang']

  - cause: hardware.gpu
    match: 'HW Exception by GPU'
    unless: 'reason :ECC'
    summary: a GPU hung, and its driver reset it
    advice:
      - 'run on another node (sbatch --exclude), and send amdgpu''s messages in `dmesg` to the admins; if it hangs there too, AMD_SERIALIZE_KERNEL=3 finds the kernel'
    explains: [cuda.illegal-access, devices.none-visible, devices.busy, nccl.transport, unknown]
    source: ROCR-Runtime 6.2.4, src/core/runtime/runtime.cpp
    matches: ['HW Exception by GPU node-2 (Agent handle: 0x5600) reason :GPU Hang']
    ignores: ['HW Exception by GPU node-2 (Agent handle: 0x5600) reason :ECC']

  - cause: nccl.transport
    role: hint
    match: '(?:(?:NCCL WARN |ERROR\]: |^)HIP failure:?|/hipify/.*NCCL WARN Cuda failure(?: \d+)?) \x27(?P<reason>\w[\w ]*)'
    summary: 'a HIP call failed inside RCCL: {reason}'
    advice:
      - 'check that RCCL, ROCm and the amdgpu driver are of one release; NCCL_P2P_DISABLE=1 or NCCL_SHM_DISABLE=1 shows which transport is at fault'
    explains: ['nccl.transport?']
    source:
      - RCCL 5.4.3, src/include/checks.h
      - RCCL 6.2.2, src/include/checks.h
    matches:
      - 'NCCL WARN HIP failure ''invalid argument'''
      - 'node1:7:9 [0] /build/hipify/src/init.cc:90 NCCL WARN Cuda failure ''unknown error'''
    ignores: ['node1:7:9 [0] init.cc:90 NCCL WARN Cuda failure ''unknown error''']

  - cause: nccl.transport
    role: clue
    match: 'RCCL version (?:: )?(?P<version>\d+\.\d+\.\d+)'
    note: RCCL {version}
    explains: [nccl.transport, arch.mismatch, devices.duplicate]
    source:
      - RCCL 6.2.2, src/init.cc
      - ROCm/rccl issue 1454
    matches: ['RCCL version 2.20.5+hip6.2', 'RCCL version : 2.27.7-HEAD:0123abc']
    ignores: ['RCCL version unknown']

  # The newest PyTorch says "CUDA error" on ROCm too. Only its next line names HIP.
  - cause: devices.none-visible
    role: clue
    match: 'Search for .hipErrorNoDevice'
    summary: the job sees no AMD GPU
    advice: *none
    explains: [devices.none-visible]
    source: PyTorch 10305fa, c10/cuda/CUDAMiscFunctions.cpp
    matches: ['Search for `hipErrorNoDevice'' in https://rocm.docs.amd.com/projects/HIP/en/latest/index.html for more information.']
    ignores: ['Search for `cudaErrorNoDevice''']

  - cause: arch.mismatch
    role: clue
    match: 'Search for .hipError(?:NoBinaryForGpu|InvalidDeviceFunction)'
    summary: this ROCm build, or one of its extensions, has no code for this GPU's gfx architecture
    advice: *arch
    explains: [arch.mismatch]
    source: PyTorch 10305fa, c10/cuda/CUDAMiscFunctions.cpp
    matches:
      - 'Search for `hipErrorNoBinaryForGpu'' in https://rocm.docs.amd.com/projects/HIP/en/latest/index.html for more information.'
    ignores: ['Search for `cudaErrorInvalidDeviceFunction''']

  - cause: memory.gpu-oom
    role: clue
    match: 'Search for .hipErrorOutOfMemory'
    summary: a rank ran out of GPU memory
    advice: *memory
    explains: [memory.gpu-oom]
    source: PyTorch 10305fa, c10/cuda/CUDAMiscFunctions.cpp
    matches:
      - 'Search for `hipErrorOutOfMemory'' in https://rocm.docs.amd.com/projects/HIP/en/latest/index.html for more information.'
    ignores: ['Search for `cudaErrorMemoryAllocation''']

  - cause: cuda.illegal-access
    role: clue
    match: 'Search for .hipError(?:IllegalAddress|LaunchFailure)'
    summary: a kernel faulted on the GPU
    advice: *fault
    explains: [cuda.illegal-access]
    source: PyTorch 10305fa, c10/cuda/CUDAMiscFunctions.cpp
    matches:
      - 'Search for `hipErrorIllegalAddress'' in https://rocm.docs.amd.com/projects/HIP/en/latest/index.html for more information.'
    ignores: ['Search for `cudaErrorIllegalAddress''']
