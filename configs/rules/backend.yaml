# torch.distributed's backends: missing ones, and what each can't do.
version: 1
rules:
  - cause: backend.unavailable
    match: 'Distributed package doesn.t have (?P<backend>NCCL) built.in'
    summary: the script asks for NCCL, but this PyTorch was built without it
    advice: ['pass "gloo" to init_process_group; NCCL exists only in the CUDA builds of PyTorch for Linux']
    source: PyTorch 2.16.0, torch/distributed/distributed_c10d.py
    matches: ['RuntimeError: Distributed package doesn''t have NCCL built in']
    ignores: ['distributed_backend=nccl']

  - cause: backend.unavailable
    match: 'Distributed package doesn.t have (?P<backend>MPI|UCC|XCCL|HCCL|CCL|G[Ll][Oo][Oo]) built.in'
    summary: the script asks for {backend}, but this PyTorch was built without it
    advice:
      - 'pass "nccl" (GPUs) or "gloo" to init_process_group, which also work under mpirun, or build PyTorch from source with {backend}'
    source: PyTorch 2.16.0, torch/distributed/distributed_c10d.py
    matches:
      - 'RuntimeError: Distributed package doesn''t have MPI built in.'
      - 'RuntimeError: Distributed package doesn''t have Gloo built in'
    ignores: ['Distributed package has MPI built in']

  - cause: backend.unavailable
    match: '(?:Unknown backend type|Unknown c10d backend type|Invalid backend:|Unsupported distributed backend:?|ValueError:
      Unknown backend:) [''"]?(?P<backend>[\w:,]+)'
    unless: '_dynamo|list_backends|matplotlib'
    summary: this PyTorch has no backend named `{backend}`
    advice: ['pass "nccl" (GPUs) or "gloo" to init_process_group, or import the package that registers `{backend}` first']
    source:
      - PyTorch 2.16.0, torch/distributed/distributed_c10d.py
      - PyTorch 1.13.1, torch/distributed/distributed_c10d.py
    matches:
      - 'AssertionError: Unknown backend type tcp'
      - 'AssertionError: Unknown c10d backend type UCC'
      - 'ValueError: Invalid backend: ''ncll'''
    ignores: ['torch._dynamo.exc.InvalidBackend: Invalid backend: ''inducter'', see `torch._dynamo.list_backends()`']

  - cause: backend.unavailable
    match: '(?P<backend>TCP) backend has been deprecated'
    summary: PyTorch no longer has the TCP backend
    advice: ['pass "gloo" to init_process_group; tcp:// remains valid as init_method']
    source: PyTorch 1.13.1, torch/distributed/distributed_c10d.py
    matches: ['ValueError: TCP backend has been deprecated. Please use Gloo or MPI backend for collective operations on CPU tensors.']
    ignores: ['torch.distributed.launch has been deprecated']

  - cause: backend.unavailable
    match: '(?P<backend>NCCL|nccl)(?: is only supported with GPUs|\d? requires at least one CUDA device)'
    summary: the script asks for NCCL, but no GPU is visible
    advice:
      - 'give the job a GPU (check nvidia-smi and CUDA_VISIBLE_DEVICES inside it), or pass "gloo" to init_process_group to run on the CPU'
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
      - PyTorch 2.16.0, torch/distributed/distributed_c10d.py
    matches:
      - 'ValueError: ProcessGroupNCCL is only supported with GPUs, no GPUs found!'
      - 'RuntimeError: nccl2 requires at least one CUDA device'
    ignores: ['ProcessGroupNCCL initialization options: size: 2']

  - cause: backend.unavailable
    match: 'module .torch\.distributed. has no
      attribute .(?:init_process_group|is_initialized|ReduceOp|ProcessGroup|group|get_rank|get_world_size|barrier|all_reduce|all_gather|broadcast|reduce_op|Backend|Store|destroy_process_group).|No
      module named .torch\._C\._distributed_c10d|torch\.distributed is not available|PyTorch (?:was )?built without distributed
      support|has no attribute ._dist_init_process_group|has no attribute ._c10d_init|cannot import
      name .(?:init_process_group|ProcessGroup|ReduceOp|TCPStore|Store). from .torch\.distributed.(?: |$)'
    summary: this PyTorch was built without torch.distributed
    advice: ['install a build with USE_DISTRIBUTED=1, or guard the distributed code with torch.distributed.is_available()']
    source:
      - PyTorch 2.16.0, torch/distributed/__init__.py
      - Lightning 2.6.6, lightning_fabric/utilities/distributed.py
    matches:
      - 'AttributeError: module ''torch.distributed'' has no attribute ''init_process_group'''
      - 'ImportError: cannot import name ''ReduceOp'' from ''torch.distributed'' (/env/torch/distributed/__init__.py)'
    ignores: ['AttributeError: module ''torch.distributed'' has no attribute ''init_proces''']

  - cause: backend.unavailable
    match: 'Horovod has not been built with|(?:MPI|Gloo|NCCL) support has not been built|Neither MPI nor Gloo support has been
      built|Error: .*NCCL is not (?:available|enabled|supported)|cannot import name .ProcessGroupNCCL|has no
      attribute .ProcessGroupNCCL|Extension horovod\.\w+ has not been built|(?:not compiled|not built)
      with (?:NCCL|MPI|Gloo|distributed) support|(?:Gloo|NCCL|MPI) backend (?:is not built|has not been built)|the distributed NCCL
      backend is not available|NCCL is not enabled, please|cannot load MPI library|No OpKernel was registered to support Op .Nccl'
    unless: 'Warning'
    summary: the framework was built without the backend that the job asks for
    advice: ['choose a backend that this build has, or reinstall the framework with that backend enabled']
    source:
      - Horovod 0.28.1, horovod/runner/launch.py
      - Horovod 0.28.1, horovod/common/util.py
      - Ray 2.61.0, ray/util/collective/collective_group/nccl_collective_group.py
      - mpi4py 4.1.2, mpi4py/_mpiabi.py
      - TensorFlow 2.22.1, tensorflow/libtensorflow_framework.so.2
    matches:
      - 'ValueError: MPI support has not been built.'
      - 'ImportError: cannot import name ''ProcessGroupNCCL'' from ''torch.distributed'''
      - 'InvalidArgumentError: No OpKernel was registered to support Op ''NcclReduce'''
      - 'RuntimeError: cannot load MPI library'
    ignores: ['NCCL is available']

  - cause: backend.unavailable
    role: vague
    match: '(?:Error|Exception): .*(?i:(?:nccl|gloo|mpi|ucc|distributed).{0,20}(?:backend is
      not (?:available|supported|compiled)|backend not available|backend is unavailable)|distributed module initialization
      failed|distributed package is not available)'
    summary: the backend that the script asks for is not available here
    source: vLLM 0.36.0, vllm/distributed/parallel_state.py
    matches: ['AssertionError: Fallback Gloo backend is not available.']
    ignores: ['RuntimeError: the audio backend is not available']

  - cause: backend.unavailable
    role: clue
    scope: anywhere
    match: '\\site-packages\\torch\\distributed|Redirects are currently not supported in (?:Windows
      or )?MacOs|/opt/homebrew/|/Library/Frameworks/Python|File "/Users/'
    note: 'NCCL does not exist for macOS or Windows: Gloo is the backend there'
    explains: [backend.unavailable]
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/multiprocessing/redirects.py
      - PyTorch 2.6.0, torch/distributed/elastic/multiprocessing/redirects.py
    matches:
      - '  File "C:\env\Lib\site-packages\torch\distributed\c10d_logger.py", line 9, in wrapper'
      - 'NOTE: Redirects are currently not supported in MacOs.'
    ignores: ['  File "/env/lib/site-packages/torch/distributed/c10d_logger.py", line 9, in wrapper']

  - cause: backend.device-mismatch
    match: 'Tensors must be CUDA and dense|No backend type associated with device type cpu|Only CUDA dense tensor is supported for
      NCCL|Tensors must be on distinct GPU devices|Tensor must be CUDA and dense|(?:input|output|All) tensors? (?:must|need
      to) be (?:CUDA|on (?:the )?(?:GPU|CUDA)).*(?:NCCL|nccl)|NCCL only (?:supports|works with) (?:CUDA|GPU) tensors|this nccl
      communicator is created to work on|ProcessGroupNCCL requires CUDA tensors|Expected tensor on cuda\S* but found tensor on cpu'
    summary: a rank gave NCCL a tensor that is not a dense tensor on its GPU
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroup.cpp
      - PyTorch 2.16.0, torch/lib/libtorch_cuda.so
      - vLLM 0.36.0, vllm/distributed/device_communicators/pynccl.py
    matches:
      - 'RuntimeError: Tensors must be CUDA and dense'
      - 'RuntimeError: No backend type associated with device type cpu'
      - 'RuntimeError: NCCL only supports CUDA tensors, but got a tensor on cpu'
      - 'RuntimeError: ProcessGroupNCCL requires CUDA tensors/devices'
      - 'RuntimeError: Expected tensor on cuda:1 but found tensor on cpu'
    ignores: ['Tensors must have same number of dimensions']

  - cause: backend.device-mismatch
    match: 'No backend type associated with device
      type (?P<device>cuda|mps|xpu|npu|meta|xla|hpu|\w\w\w\w+)|ProcessGroupGloo::\w+: (?:unsupported|invalid) (?:device
      type|tensor (?:type|layout))|CUDA tensor detected and the MPI used doesn.t have CUDA-aware|The operator .c10d::\w+. is not
      currently implemented|Could not run .c10d::\w+. with arguments from|ProcessGroupGloo::\w+: .*(?:only supports|does not
      support|unsupported)|Error: (?:Gloo|gloo|GLOO) (?:backend )?(?:does not support|doesn.t support|only
      supports)|gloo/transport/.*\] writev? \S+ Bad address'
    summary: the process group's backend can't take tensors on this device
    advice: ['move the tensor to the CPU for the collective, or choose a backend for its device, such as "cpu:gloo,cuda:nccl"']
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupGloo.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroup.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupMPI.cpp
      - Gloo 70dc360, gloo/transport/tcp/pair.cc
    matches:
      - 'RuntimeError: ProcessGroupGloo::allgather: unsupported device type mps'
      - 'RuntimeError: [gloo/transport/tcp/pair.cc:378] writev [10.1.0.2]:4711: Bad address'
      - 'RuntimeError: No backend type associated with device type cuda'
    ignores: ['Using backend gloo for device type cpu']

  - cause: backend.device-mismatch
    match: '(?:ProcessGroup ?(?:NCCL|nccl|Gloo|gloo|MPI|mpi|UCC|ucc)|Backend (?:nccl2?|gloo|mpi|ucc|xccl)) ?(?:does not support |does
      not yet support )(?P<operation>[\w ]+)'
    summary: the backend does not support {operation}
    advice: ['run {operation} in a group with another backend (new_group(backend=...)), or upgrade PyTorch, whose backends gain operations']
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupGloo.cpp
      - PyTorch 1.13.1, torch/csrc/distributed/c10d/Backend.hpp
      - PyTorch 2.16.0, torch/include/torch/csrc/distributed/c10d/Backend.hpp
    matches:
      - 'RuntimeError: ProcessGroupGloo does not support reduce_scatter'
      - 'RuntimeError: Backend gloo does not support alltoall'
      - 'RuntimeError: Backend gloodoes not support alltoall'
      - 'RuntimeError: Backend nccl2 does not support recvAnysource'
    ignores: ['the tokenizer does not support padding']

  - cause: backend.device-mismatch
    match: 'Cannot use ReduceOp\.\w+ with (?:Gloo|NCCL|boolean inputs|non-integral dtype)|(?:data type|dtype) is not supported for
      NCCL|Unsupported (?:tensor )?data type for NCCL|Unconvertible NCCL type|no support for _\w+ in Gloo|monitored_barrier (?:is
      only implemented for GLOO|requires a group with a CPU)|RuntimeError: Invalid scalar type\s*$|NCCL does not
      support .*sparse|Error: Tensors must be contiguous\.?\s*$|Tensors must be non-overlapping and dense|(?:input|output) tensor has
      to be (?:dense|contiguous)|unsupported reduction op.*(?:NCCL|Gloo)|Unsupported Float[48] type for NCCL|ProcessGroupNCCL only
      supports|MPI process group only supports'
    summary: the backend does not support this operation, reduction or kind of tensor
    advice:
      - 'convert the tensor (a contiguous float32 always works) or use SUM and divide, or run the operation in a group with another backend'
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupGloo.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupMPI.cpp
      - PyTorch 2.16.0, torch/lib/libtorch_cuda.so
      - PyTorch 2.16.0, torch/distributed/distributed_c10d.py
    matches:
      - 'RuntimeError: Cannot use ReduceOp.AVG with Gloo'
      - 'TypeError: Input tensor data type is not supported for NCCL process group: Short'
      - 'ValueError: Tensors must be contiguous'
      - 'TypeError: Cannot use ReduceOp.AVG with boolean inputs'
      - 'RuntimeError: Cannot use ReduceOp.BAND with non-integral dtype'
      - 'RuntimeError: Unsupported tensor data type for NCCL'
      - 'RuntimeError: Unsupported Float4 type for NCCL reduction'
      - 'RuntimeError: MPI process group only supports a single tensor op'
      - 'ValueError: monitored_barrier requires a group with a CPU-capable backend (e.g. GLOO).'
    ignores: ['all_reduce with ReduceOp.AVG took 3 ms']

  - cause: backend.device-mismatch
    match: 'collective on tensor not on device passed to init_process_group|Tensor found on device \S+ but backend constrained
      to|ProcessGroupNCCL is bound to device \S+ but an operation|Expected tensor on cuda:\d+ but found tensor on cuda:'
    summary: a tensor is on another device than the one that its process group is bound to
    advice: ['use one GPU for both: call torch.cuda.set_device(local_rank), and pass device_id=torch.device("cuda", local_rank)']
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
      - PyTorch 2.16.0, torch/lib/libtorch_cuda.so
    matches:
      - 'DistBackendError: Attempt to perform collective on tensor not on device passed to init_process_group'
      - 'RuntimeError: ProcessGroupNCCL is bound to device cuda:1 but an operation was issued on cuda:0'
      - 'RuntimeError: Expected tensor on cuda:1 but found tensor on cuda:0'
    ignores: ['init_process_group got device_id=cuda:1']
