# Which GPUs a process sees, and may use. rocm.yaml has HIP's lines.
version: 1
rules:
  - cause: devices.invalid-ordinal
    match: 'invalid device ordinal|cudaErrorInvalidDevice\b|CUDA_ERROR_INVALID_DEVICE\b|(?:Error|Exception): Invalid device
      id|device >= 0 && device < num_gpus|Invalid device argument \d+: did you call init|.visible_device_list. listed an
      invalid|Invalid CUDA device ordinal|(?:Device ordinal|device_id) \S+ is out of range|DP adjusted local rank \d+ is out of
      bounds|Invalid device ordinal value|Invalid CUDA device id|device < num_gpus INTERNAL ASSERT|device=\d+, num_gpus=|Device id
      must be less than GPU count.*GPU count is: [1-9]|Device \d+ is not recognized, available devices
      are|(?:MisconfigurationException|ValueError): You requested .* but (?:your|this) machine only has|Device index value \S+ is
      out of index range|idx >= 0 && idx < num_gpus'
    unless: '(?:\bHIP\b|\bhip[A-Z]|\b(?:[Hh]ip|ROCm) error|/hipify/).*invalid device ordinal|hipErrorInvalidDevice\b'
    summary: a rank asked for a GPU that it does not see
    source:
      - CUDA 13.0, libcudart.so
      - PyTorch 2.6.0, torch/cuda/__init__.py
      - PyTorch 2.16.0, libc10_cuda.so
      - PyTorch 2.16.0, libtorch_cuda.so
      - PyTorch 2.16.0, torch/distributed/distributed_c10d.py
      - TensorFlow 2.22.1, libtensorflow_cc.so
      - Lightning 2.6.6, lightning_fabric/accelerators/cuda.py
      - vLLM 0.36.0, vllm/v1/worker/gpu_worker.py
      - PaddlePaddle 05296e1, paddle/phi/backends/gpu/cuda/cuda_info.cc
    matches:
      - 'RuntimeError: CUDA error: invalid device ordinal'
      - 'AssertionError: Invalid device id'
      - 'InvalidArgumentError: Invalid device ordinal value (2). Valid range is [0, 1].'
      - 'RuntimeError: Device index value 4 is out of index range [0, 2)'
      - 'RuntimeError: Expected idx >= 0 && idx < num_gpus to be true, but got false.'
      - 'ValueError: You requested to find 4 devices but this machine only has 2 GPUs.'
      - 'ValueError: (InvalidArgument) Device id must be less than GPU count, but received id is: 4. GPU count is: 2.'
    ignores: ['cudaErrorInvalidDeviceFunction', 'RuntimeError: HIP error: invalid device ordinal']

  - cause: devices.invalid-ordinal
    match: 'Attempting to deserialize object on CUDA device (?P<device>\d+) but torch\.cuda\.device_count\(\) is (?P<count>[1-9]\d*)'
    summary: the checkpoint was saved from GPU {device}, but the job sees {count}
    advice: ['pass map_location="cpu" to torch.load']
    source:
      - PyTorch 1.13.1, torch/serialization.py
      - PyTorch 2.16.0, torch/serialization.py
    matches: ['RuntimeError: Attempting to deserialize object on CUDA device 5 but torch.cuda.device_count() is 2.']
    ignores: ['RuntimeError: Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is False.']

  - cause: devices.invalid-ordinal
    match: 'But your machine only has: \[\d|However this machine only has: .*gpu:|number of required GPUs exceeds the total number
      of available|is larger than the number of available GPUs|No slot .\d+. specified on host'
    summary: the job asks for more GPUs than it sees
    advice: ['ask for no more GPUs than are visible, numbered from 0 inside CUDA_VISIBLE_DEVICES']
    explains: ['devices.invalid-ordinal?']
    source:
      - Lightning 2.6.6, lightning_fabric/utilities/device_parser.py
      - vLLM 0.36.0, vllm/config/parallel.py
      - vLLM 0.36.0, vllm/v1/executor/ray_utils.py
      - DeepSpeed 0.19.5, deepspeed/launcher/runner.py
      - TensorFlow 1.15.5, python/keras/utils/multi_gpu_utils.py
    matches: [' But your machine only has: [0, 1]']
    ignores: [' But your machine only has: []']

  # Lightning lists the GPUs that it found on the next line.
  - cause: devices.invalid-ordinal
    role: vague
    match: 'MisconfigurationException: You requested (?:gpu|GPUs): \['
    summary: the job asks for GPUs that it does not see
    source: Lightning 2.6.6, lightning_fabric/utilities/device_parser.py
    matches: ['MisconfigurationException: You requested gpu: [0, 1, 2]']
    ignores: ['You requested 4 workers']

  # Mostly programs' own words.
  - cause: devices.invalid-ordinal
    role: vague
    match: '(?:Error|Exception)\b.*(?i:invalid cuda .(?:--)?device|less than total desired gpus|gpus requested.{0,12}
      exceeds|invalid gpu (?:id|index|device)|invalid device (?:index|id)|(?:gpu|device) (?:id|index).{0,12} out of range|but
      only \d+ (?:gpus are|gpus available|devices are)|not enough gpus|(?:gpu|device|local.rank)\W{0,3}\d+\W{0,3} (?:does not
      exist|is out of range|exceeds the number)|(?:exceeds|greater than|larger than|more than) (?:the )?(?:total )?(?:number
      of )?(?:available gpus|visible gpus|available cuda devices|visible devices|gpus available|gpu count|device count)|more gpus
      than|only \d+ (?:gpu available|gpu is available|gpu\(s\) available|gpu\(s\) are available|gpus available|gpus are
      available|cuda device))'
    summary: the job asks for a GPU that it does not see
    source:
      - PyTorch 1.13.1, caffe2/core/net_parallel.cc
      - PyTorch 2.16.0, libtorch_cuda.so
      - vLLM 0.36.0, vllm/config/parallel.py
    matches:
      - 'RuntimeError: Invalid GPU id: 4'
      - 'RuntimeError: invalid device index 4'
      - 'ValueError: World size (8) is larger than the number of available GPUs (2) in this node.'
    ignores: ['GPU id 4']

  - cause: devices.bad-list
    match: '(?:Invalid|invalid|[Dd]uplicate|[Mm]alformed)[^:]{0,40}
      CUDA_VISIBLE_DEVICES|CUDA_VISIBLE_DEVICES (?:contains (?:duplicate|an invalid)|is (?:invalid|malformed))'
    summary: CUDA_VISIBLE_DEVICES is not a list of distinct devices
    explains: [devices.none-visible, devices.invalid-ordinal]
    source: no one project; scripts that check the variable themselves
    matches: ['ValueError: Invalid CUDA_VISIBLE_DEVICES value: [0,1]', 'ERROR: CUDA_VISIBLE_DEVICES contains duplicates']
    ignores: ['CUDA_VISIBLE_DEVICES=0,1']

  - cause: devices.duplicate
    match: 'Duplicate GPU detected ?: rank (?P<first>\d+) and rank (?P<second>\d+) both on CUDA device'
    unless: '/hipify/'
    summary: ranks {first} and {second} use the same GPU
    source: NCCL 2.27.7, src/init.cc
    matches: ['NCCL WARN Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 7000']
    ignores: ['NCCL INFO rank 1 and rank 0 are connected']

  - cause: devices.duplicate
    match: 'Duplicate GPU detected|Multiple [Rr]anks are using the same GPU|(?:Error|Exception): .*(?i:duplicate (?:gpu|device)
      ids?|multiple (?:ranks|processes) (?:are )?(?:mapped to|assigned to|on) the same (?:gpu|device))|Device ID.s \(GPU\) must be
      unique'
    unless: '/hipify/.*(?:Duplicate GPU detected|Multiple Ranks are using)'
    summary: two ranks use the same GPU
    source:
      - NCCL 2.30.7, src/init.cc
      - Lightning 2.6.6, lightning_fabric/utilities/device_parser.py
      - SGLang 1.0.1, sglang/multimodal_gen/runtime/utils/common.py
    matches: ['NCCL WARN Multiple Ranks are using the same GPU/Partition.', 'MisconfigurationException: Device ID''s (GPU) must be unique.']
    ignores: ['Rank 1 is using GPU 1']

  - cause: devices.none-visible
    match: 'Torch not compiled with CUDA enabled|PyTorch is not linked with support for cuda|Cannot initialize CUDA without
      ATen_cuda|has no attribute ._cuda_(?:setDevice|getDevice\w*).|with arguments from the .CUDA. backend.*only available for
      these backends: \[CPU, (?:Meta|Mkldnn|Quantized)|Cannot get CUDA generator without
      ATen_cuda|(?:Error|Exception): .*(?:(?:CPU-only build of|CPU-only version of))|Cannot use GPU in CPU-only|Compile with
      USE_CUDA=1 to enable GPU|Cannot use (?:CUDAPlace|GPU) (?:in|because you have installed) CPU'
    summary: the script uses CUDA, but this PyTorch is a CPU build
    advice: ['install a CUDA build of PyTorch (torch.version.cuda must not be None), or keep the model and its data on the CPU']
    source:
      - PyTorch 2.6.0, torch/csrc/tensor/python_tensor.cpp
      - PyTorch 2.6.0, c10/core/impl/DeviceGuardImplInterface.h
      - PyTorch 2.6.0, aten/src/ATen/core/dispatch/OperatorEntry.cpp
      - PyTorch 2.16.0, libtorch_cpu.so
      - Caffe 1.0, include/caffe/util/device_alternate.hpp
      - MXNet 1.9.1, libmxnet.so
      - PaddlePaddle 3.3.1, libpaddle.so
    matches:
      - 'AssertionError: Torch not compiled with CUDA enabled'
      - 'AttributeError: module ''torch._C'' has no attribute ''_cuda_setDevice'''
      - 'F0301 10:00:00.000000 4242 common.cpp:66] Cannot use GPU in CPU-only Caffe: check mode.'
    ignores: ['PyTorch compiled with CUDA 12.4']

  - cause: devices.none-visible
    match: 'Found no NVIDIA driver on your system|NVIDIA-SMI has failed because it couldn.t
      communicate|NVML_?Error_?(?:DriverNotLoaded|LibraryNotFound)|Failed to initialize NVML: Driver Not Loaded|could not select
      device driver .* with capabilities|nvml error: driver not loaded|nvidia-container-cli: (?:initialization error|device
      error|detection error)|NVIDIA-SMI couldn.t find libnvidia-ml|NVML Shared Library Not Found|CUDA driver library cannot be
      found|unresolvable CDI devices nvidia|unknown or invalid runtime name: nvidia'
    unless: 'version mismatch'
    summary: no NVIDIA driver is loaded, or the container does not have it
    advice: ['run on a node with a GPU and its driver; start a container with `docker run --gpus all` or `apptainer --nv`']
    source:
      - PyTorch 2.6.0, c10/cuda/CUDAFunctions.cpp
      - NVIDIA driver 550.163.01, nvidia-smi
      - nvidia-ml-py 13.620.70, pynvml.py
      - Docker 26.1.5, dockerd
      - numba-cuda 0.30.4, numba/cuda/cudadrv/driver.py
    matches:
      - 'RuntimeError: Found no NVIDIA driver on your system.'
      - 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
    ignores: ['Found NVIDIA driver 550.54']

  - cause: devices.none-visible
    match: 'Failed to initialize NVML: (?:Unknown Error|Insufficient Permissions|GPU access blocked)'
    summary: the process has no access to the GPU's device files
    advice: ['restart the container: a systemd reload on the host can take its GPUs away; otherwise check the permissions of /dev/nvidia*']
    source: NVIDIA driver 550.163.01, nvidia-smi
    matches: ['Failed to initialize NVML: Unknown Error']
    ignores: ['Failed to initialize NVML: Driver/library version mismatch']

  # TensorFlow and JAX log a failed cuInit on import and go on.
  - cause: devices.none-visible
    match: 'No CUDA GPUs are available|no CUDA-capable device is detected|cudaErrorNoDevice|CUDA_ERROR_NO_DEVICE|But your machine
      only has: \[\]|However this machine only has: \[./cpu:0.\]|No supported gpu backend found|Accelerator`? can not run on your
      system|GPUs? requested,? but none are available|on a CUDA device but torch\.cuda\.is_available\(\) is
      False|torch\.cuda\.device_count\(\) is 0|No visible GPU devices|no platforms that are instances of gpu|Failed to infer device
      type|^No devices were found|No CUDA devices? (?:found|available|detected).*(?:[Ee]xit|[Aa]bort)|Unknown
      backend:? .?(?:gpu|cuda)\b|Backend .cuda. is not in the list of known backends|cuInit failed: no device|does not allocate any
      GPUs on the driver node|Current node has no GPU available|Device id must be less than GPU count.*GPU count is: 0'
    unless: '[Ff]ailed call to cuInit|ProcessGroupNCCL|ggml_cuda_init'
    summary: the job sees no GPU
    source:
      - CUDA 13.0, libcudart.so
      - PyTorch 2.6.0, c10/cuda/CUDAFunctions.cpp
      - PyTorch 2.16.0, torch/serialization.py
      - Lightning 2.6.6, lightning_fabric/connector.py
      - JAX 0.10.2, jax/_src/xla_bridge.py
      - vLLM 0.6.3, vllm/executor/ray_utils.py
      - NVIDIA driver 550.163.01, nvidia-smi
      - PaddlePaddle 05296e1, paddle/phi/backends/gpu/cuda/cuda_info.cc
    matches:
      - 'RuntimeError: No CUDA GPUs are available'
      - 'ValueError: Current node has no GPU available.'
      - 'RuntimeError: No supported gpu backend found!'
      - 'RuntimeError: Unknown backend cuda. Available backends are [''cpu'']'
      - 'ValueError: (InvalidArgument) Device id must be less than GPU count, but received id is: 0. GPU count is: 0.'
    ignores: ['E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected']

  # Programs say this in their own words, and also when they go on with the CPU, so the line must be an error's.
  - cause: devices.none-visible
    role: vague
    match: '(?:Error\b|Exception\b|ERROR|FATAL|^[EF]\d{4} ).*(?i:cuda is not available|cuda not available|cuda is unavailable|cuda
      unavailable|gpu is not available|gpu not available|gpu not found|no gpu (?:found|available|detected|is
      available|device|resources)|no gpus (?:found|available|detected|were found)|no cuda (?:device|gpu)|no
      supported (?:device|gpu)|no nvidia gpu|no available gpu|requires a cuda (?:device|gpu)|not able to use gpu|cannot find
      any (?:torch accelerator|gpu)|is_available\(\) should be true|gpu device not found|no gpus (?:are
      available|visible|present)|no gpu (?:was found|was detected|is detected|is visible)|(?:no compatible|no usable|no visible|no
      suitable|no valid) (?:gpu|cuda)|(?:could not|couldn.t|unable to|failed
      to|cannot) (?:find|detect) (?:a |an |any )?(?:cuda.capable|cuda device|gpu device|nvidia gpu|available gpu)|cuda device not
      found|requires a gpu(?:\.?$| \(not)|found 0 gpus|can only be used on cuda|(?:requires|needs) (?:at least one gpu|an nvidia
      gpu\.?$)|gpu is required|cuda is required|no accelerator|0 active drivers|only works on nvidia and amd|cuda is not enabled)'
    unless: '(?i)ProcessGroupNCCL|(?:use|using|on|to) (?:the )?cpu|\bwarning\b'
    summary: the job sees no GPU
    source:
      - Triton 3.9.0, triton/runtime/driver.py
      - Accelerate 0.25.0, accelerate/accelerator.py
      - DeepSpeed 0.19.5, deepspeed/launcher/runner.py
      - Transformers 4.36.2, transformers/trainer_utils.py
    matches:
      - 'AssertionError: CUDA is not available'
      - 'RuntimeError: 0 active drivers ([]). There should only be one.'
      - 'RuntimeError: Unable to proceed, no GPU resources available'
      - 'ValueError: No available GPU device found!'
      - 'ValueError: fp16 mixed precision requires a GPU'
    ignores: ['CUDA is not available', 'ERROR: no GPU found, using the CPU']

  - cause: devices.none-visible
    role: vague
    match: 'CUDA unknown error - this may be due to an incorrectly set up environment|CUDA driver initialization failed|Error:
      Unable to initialize backend .(?:cuda|gpu)|Unexpected error from cudaGetDeviceCount|Error at driver init|Call to cuInit
      results in|Error: cuInit failed'
    summary: CUDA could not start
    advice:
      - 'check nvidia-smi inside the job, and set CUDA_VISIBLE_DEVICES before the program starts; after a suspend, reload the nvidia_uvm module'
    source:
      - PyTorch 2.16.0, libc10_cuda.so
      - JAX 0.4.23, jax/_src/xla_bridge.py
      - numba-cuda 0.30.4, numba/cuda/cudadrv/driver.py
    matches:
      - 'RuntimeError: CUDA unknown error - this may be due to an incorrectly set up environment'
      - 'numba.cuda.cudadrv.error.CudaSupportError: Error at driver init:'
      - 'Call to cuInit results in CUDA_ERROR_UNKNOWN'
    ignores: ['Unable to initialize backend ''tpu''']

  - cause: devices.none-visible
    role: clue
    scope: anywhere
    match: '(?i)jetpack|jetson |jetson-|jetson_|@jetson|/jetson|-gnu/tegra|-tegra |nv_tegra|l4t-pytorch|NvRmMem|NvRmGpu'
    summary: PyTorch finds no GPU on this Jetson
    advice: ['the PyTorch build must match the JetPack release: install NVIDIA''s wheel for the release in /etc/nv_tegra_release']
    explains: [devices.none-visible]
    source:
      - dusty-nv/jetson-containers issue 384
      - dusty-nv/jetson-containers issue 1495
    matches: ['NvRmMemInitNvmap failed with Permission denied', 'Linux orin 5.10.120-tegra aarch64']
    ignores: ['running the integration tests']

  - cause: devices.busy
    match: 'CUDA-capable devices?(?:\(s\))? (?:is/)?are busy or
      unavailable|cudaErrorDevicesUnavailable|CUDA_ERROR_DEVICE_UNAVAILABLE|exclusive-thread device already in
      use|CUDA_ERROR_CONTEXT_ALREADY_IN_USE|(?i:cuda).*(?:is|are) busy or
      unavailable|cudaErrorDeviceAlreadyInUse|(?:cuDevicePrimaryCtxRetain|cuCtxCreate).*device (?:is )?(?:busy|unavailable)'
    summary: a rank was refused its GPU, which another process holds
    source:
      - CUDA 13.0, libcudart.so
      - NVIDIA driver 550.163.01, libcuda.so
    matches: ['RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable']
    ignores: ['4 CUDA-capable devices are available']

  - cause: devices.busy
    match: 'MPS client failed to connect to|MPS server is not ready to accept|required to create MPS client have been
      exhausted|between the MPS server and the MPS client failed|device doesn.t have valid Grid license'
    summary: the GPU's MPS server or licence refused the process
    advice:
      - 'check that nvidia-cuda-mps-control runs for this user and has room for another client; on a virtual GPU, check the licence with `nvidia-smi -q`'
    source: NVIDIA driver 550.163.01, libcuda.so
    matches: ['Error 805: MPS client failed to connect to the MPS control daemon or the MPS server']
    ignores: ['MPS available: False']

  - cause: devices.none-visible
    role: vague
    match: 'explicitly assigned to \S*GPU:0 but available devices are|Could not satisfy explicit device specification .\S*GPU:0.
      because no devices matching|Error: CPU training is not (?:allowed|supported)'
    unless: 'available devices are.*/device:GPU:'
    summary: the job sees no GPU
    source: TensorFlow 2.22.1, libtensorflow_framework.so
    matches: ['InvalidArgumentError: node w was explicitly assigned to /device:GPU:0 but available devices are [ /device:CPU:0 ]']
    ignores:
      - 'InvalidArgumentError: node w was explicitly assigned to /device:GPU:0 but available devices are [ /device:CPU:0, /task:0/device:GPU:0 ]'

  - cause: devices.invalid-ordinal
    role: vague
    match: 'explicitly assigned to \S*GPU:[1-9]\d* but available devices are|Could not satisfy explicit device
      specification .\S*GPU:[1-9]\d*. because no devices matching'
    summary: the job asks for a GPU that it does not see
    source: TensorFlow 2.22.1, libtensorflow_framework.so
    matches: ['InvalidArgumentError: node w was explicitly assigned to /device:GPU:3 but available devices are [ /device:GPU:0 ]']
    ignores: ['node w was assigned to /device:GPU:3']
