# NCCL's own failures. It also warns of transports that it then does without, so only warnings that
# end a call are errors here; the others are hints that explain a later "unhandled system error".
# A warning starts `file:line NCCL WARN`, with `(function)` before that in 2.30 (src/debug.cc). PyTorch repeats the
# last one without any of this, after "Last error:".
version: 1
rules:
  - cause: nccl.transport
    role: vague
    match: 'rror: unhandled system error$|(?:NCCL [Ee]rror|NCCL Async Error|nccl hit async error).*(?:unhandled system error|internal error)|ncclSystemError: |ncclInternalError: |nccl\w+(?:\(.*\))?
      failed: (?:unhandled system error|internal error)|NCCL_ERROR_(?:SYSTEM|INTERNAL)_ERROR|(?:NCCL failure|Failed, NCCL
      error) .*.(?:unhandled system|internal) error|(?:Test NCCL failure|Failed, NCCL error) .*remote process exited|NCCL
      Error [23]: |NCCL operation .* failed: (?:unhandled system|internal) error|NcclError: NCCL_ERROR_REMOTE|NCCL: (?:unhandled
      system error|internal error)'
    summary: NCCL could not set up or use a connection between the GPUs
    source:
      - NCCL 2.30.7, src/init.cc
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/NCCLUtils.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/NCCLUtils.hpp
      - PyTorch 2.6.0, torch/csrc/cuda/nccl.cpp
      - PyTorch 2.16.0, torch/lib/libtorch_cuda.so
      - nccl-tests 2.19.6, src/common.h
      - Horovod 0.28.1, horovod/common/ops/nccl_operations.cc
      - TensorFlow 1.15.5, _pywrap_tensorflow_internal.so
    matches:
      - 'RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:911, unhandled system error, NCCL version 2.10.3'
      - 'node1: Test NCCL failure main.cu:90 ''remote process exited or there was a network error'''
      - 'UnknownError: Error invoking NCCL: unhandled system error'
      - 'Aborting process on rank 1 due to error - nccl hit async error: unhandled system error (run with NCCL_DEBUG=INFO for details)'
    ignores: ['NCCL INFO NET/IB : No device found.']

  - cause: nccl.transport
    role: vague
    match: '(?:NCCL|nccl).*unhandled cuda error|ncclUnhandledCudaError: |NCCL_ERROR_UNHANDLED_CUDA_ERROR'
    summary: a CUDA call failed inside NCCL
    advice: ['run with NCCL_DEBUG=WARN: its `Cuda failure` line names the error, most often a full GPU, an old driver or broken P2P']
    source:
      - NCCL 2.30.7, src/init.cc
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/NCCLUtils.cpp
      - PyTorch 2.6.0, torch/csrc/cuda/nccl.cpp
    matches: ['RuntimeError: NCCL Error 1: unhandled cuda error']
    ignores: ['NCCL INFO cudaDriverVersion 12040']

  - cause: unknown
    role: vague
    match: 'NCCL [Ee]rror.*(?:invalid usage|invalid argument)|ncclInvalid(?:Usage|Argument): '
    summary: NCCL rejected a call, and the log does not say why
    advice:
      - 'run with NCCL_DEBUG=WARN; the usual reason is two ranks on one GPU, so check that each calls torch.cuda.set_device with its LOCAL_RANK'
    source:
      - NCCL 2.30.7, src/init.cc
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/NCCLUtils.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/NCCLUtils.hpp
    matches: ['RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:911, invalid usage, NCCL version 2.10.3']
    ignores: ['invalid usage of --nccl']

  # The trace of a failed call ends this way; what NCCL recovers from never gets this far.
  - cause: nccl.transport
    role: consequence
    scope: warnings
    match: 'NCCL INFO \S+ (?:\(\w+\) )?-> [123] \[Async thread\]'
    summary: NCCL could not set up its communicator
    source:
      - NCCL 2.21.5, src/group.cc
      - NCCL 2.30.7, src/group.cc
    matches:
      - 'node1:7:9 [0] NCCL INFO group.cc:64 -> 2 [Async thread]'
      - 'node1:7:9 [0] NCCL INFO group.cc:78 (ncclAsyncJobMain) -> 2 [Async thread]'
    ignores: ['node1:7:9 [0] NCCL INFO misc/socket.cc:47 -> 3']

  - cause: nccl.transport
    role: hint
    match: '(?:NCCL WARN |^)Cuda failure (?:\d+ )?[''"](?P<reason>\w[\w ]*)'
    unless: 'driver shutting down|/hipify/'
    summary: 'a CUDA call failed inside NCCL: {reason}'
    advice:
      - 'check that the driver is new enough for this NCCL; NCCL_P2P_DISABLE=1, NCCL_SHM_DISABLE=1 or NCCL_CUMEM_ENABLE=0 shows which transport is at fault'
    explains: ['nccl.transport?']
    source:
      - NCCL 2.30.7, src/include/checks.h
      - NCCL 2.30.7, src/include/cudawrap.h
    matches: ['NCCL WARN Cuda failure 999 ''unknown error''']
    ignores: ['NCCL WARN Cuda failure ''driver shutting down''']

  - cause: nccl.transport
    role: clue
    match: 'NCCL version (?P<version>\d+\.\d+\.\d+)'
    note: NCCL {version}
    explains: [nccl.transport, arch.mismatch, driver.mismatch]
    source: NCCL 2.30.7, src/init.cc
    matches: ['NCCL version 2.18.1+cuda12.1']
    ignores: ['NCCL version unknown']

  - cause: nccl.transport
    role: clue
    match: 'NCCL version [\d.]+\+cuda(?P<version>[\d.]*\d)'
    note: NCCL was built for CUDA {version}
    explains: [arch.mismatch, driver.mismatch]
    source: NCCL 2.30.7, src/init.cc
    matches: ['NCCL version 2.18.1+cuda12.1']
    ignores: ['NCCL version 2.18.1']

  - cause: nccl.transport
    match: 'no socket interface found|NET/Socket : no interface found|No usable listening interface found'
    summary: NCCL found no network interface to use
    advice:
      - 'set NCCL_SOCKET_IFNAME to an interface that `ip -br addr` lists with an address on every node (lo on a single node), or unset it'
    source:
      - NCCL 2.30.7, src/bootstrap.cc
      - NCCL 2.30.7, src/transport/net_socket.cc
    matches: ['NCCL WARN Bootstrap : no socket interface found']
    ignores: ['NCCL INFO Bootstrap : Using eth0:10.1.0.2<0>']

  - cause: nccl.transport
    match: '(?:ocket(?:Start|Poll)Connect: [Cc]onnect to |ocketPollConnect to |Net : Connect
      to )(?P<address>[\w.:%-]+)<\d+> (?:failed|returned)'
    unless: 'retrying'
    summary: NCCL could not connect to {address}
    advice: ['set NCCL_SOCKET_IFNAME to the interface that all nodes share, and allow connections between them on all ports']
    source:
      - NCCL 2.14.3, src/misc/socket.cc
      - NCCL 2.21.5, src/misc/socket.cc
      - NCCL 2.30.7, src/os/linux.cc
    matches:
      - 'socketStartConnect: Connect to 172.17.0.1<40001> failed : Software caused connection abort'
      - 'ncclOsSocketPollConnect: connect to 10.1.0.2<40001> returned Connection refused, exceeded error retry count after 35 attempts'
    ignores:
      - 'NCCL INFO socketPollConnect: connect to 10.1.0.2<40001> returned Connection refused, retrying (1/34) after sleep for 100 msec'

  - cause: nccl.transport
    match: 'socket(?:Start|Poll)Connect: (?:[Cc]onnect returned|exceeded)|socketPollConnect poll\(\) (?:returned|failed)|NCCL WARN
      Call to (?:connect|bind|listen) (?:failed|timeout)|ncclSocketInit: connecting to address|WARN (?:Net : )?Socket creation
      failed|NCCL WARN .*(?:socketFinalizeAccept(?: from \S+)?: wrong type|[Ss]ocket(?:Try)?Accept.*(?:exceeded|failed)|Invalid
      NCCL_COMM_ID|No usable listening|Connect to \S+ failed|error encountered when getting address info|No route to host|Network is
      unreachable)'
    unless: 'retrying|Too many open files|ocket(?:Start|Poll)Connect: [Cc]onnect to '
    summary: NCCL could not open a socket between the nodes
    advice: ['set NCCL_SOCKET_IFNAME to the interface that all nodes share, and allow connections between them on all ports']
    source:
      - NCCL 2.3.7, src/include/core.h
      - NCCL 2.21.5, src/misc/socket.cc
      - NCCL 2.24.3, src/misc/socket.cc
      - NCCL 2.27.7, src/misc/socket.cc
      - NCCL 2.30.7, src/os/linux.cc
      - NCCL 2.30.7, src/bootstrap.cc
    matches:
      - 'socketPollConnect: connect returned No route to host, exceeded error retry count (35)'
      - 'socketStartConnect: connect returned Connection refused, exceeded error retry count (35)'
      - 'socketPollConnect: exceeded retries (20000)'
      - 'NCCL WARN socketPollConnect poll() failed with error Bad file descriptor'
      - 'NCCL WARN socketFinalizeAccept: wrong type 2 != 1'
      - 'NCCL WARN socketFinalizeAccept from 10.1.0.2<40001>: wrong type 2 != 1'
      - 'NCCL WARN ncclOsSocketTryAccept: Accept failed: Invalid argument'
    ignores:
      - 'NCCL INFO Call to connect returned Connection refused, retrying'
      - 'NCCL INFO socketPollConnect: connect returned Connection refused, retrying (1/34) after sleep for 100 msec'

  - cause: nccl.transport
    match: 'Got completion (?:from peer \S+ )?with (?:error |status=)(?:12\b|IBV_WC_RETRY_EXC_ERR)'
    summary: an InfiniBand or RoCE peer did not answer (completion error 12)
    advice: ['raise NCCL_IB_TIMEOUT; if it happens at once, check the link with ib_write_bw, and NCCL_IB_HCA']
    correction:
      - {id: nccl-ib-timeout, class: neutral, env: {NCCL_IB_TIMEOUT: '22'}}
      - &no-ib {id: nccl-no-ib, class: slower, env: {NCCL_IB_DISABLE: '1'}}
    # 2.30 first warns of the entry, without its status (src/transport/net_ib/p2p.cc).
    explains: [nccl.transport]
    source:
      - NCCL 2.14.3, src/transport/net_ib.cc
      - NCCL 2.21.5, src/transport/net_ib.cc
      - NCCL 2.30.7, src/transport/net_ib/p2p.cc
    matches:
      - 'NCCL WARN NET/IB : Got completion from peer 10.1.0.2<4711> with error 12, opcode 0, len 0, vendor err 129'
      - 'NCCL WARN NET/IB : Got completion from peer 10.1.0.2<4711> with status=12 opcode=0 len=0 vendor err 129 (Send)'
      - 'NCCL WARN NET/IB: Got completion from peer 10.1.0.2<4711> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0)'
    ignores: ['NCCL WARN NET/IB : Got completion with error 4, opcode 0, len 0, vendor err 81']

  - cause: nccl.transport
    match: 'NET/IB(?:/GIN)? ?: .*(?:Got completion (?:from peer|with error)|Got CQE with error)|communicator encountered a fatal
      error|NET/IB ?: .*async fatal event|NET/IB ?: .*(?:Remote \w+ device is incompatible|Attempted to connect incompatible
      devices)|Transport retry count exceeded on|UCX +ERROR ibv_\w+\(.*failed'
    summary: an InfiniBand or RoCE transfer failed
    advice: ['check the links with ibstat and ib_write_bw; error 4 often means that PCI ACS is on, which breaks GPU Direct RDMA']
    correction: *no-ib
    source:
      - NCCL 2.7.8, src/transport/net_ib.cc
      - NCCL 2.30.7, src/transport/net_ib/p2p.cc
      - NCCL 2.30.7, src/transport/net_ib/gin.cc
      - NCCL 2.30.7, src/transport/net_ib/common.cc
      - NCCL 2.30.7, src/transport/net_ib/connect.cc
      - UCX 1.22.0, src/uct/ib/mlx5/ib_mlx5_log.c
    matches:
      - 'NCCL WARN NET/IB : Got completion with error 4, opcode 0, len 0, vendor err 81'
      - 'ib_mlx5_log.c:171 Transport retry count exceeded on mlx5_0:1/IB (synd 0x15)'
      - 'NCCL WARN NET/IB/GIN: Got completion from peer 10.1.0.2<4711> with status=5 opcode=0 len=0 vendor err 249 (Send)'
    ignores:
      - 'NCCL WARN NET/IB : Got async event : client reregistration'
      - 'NET/IB: ncclIbTest: Got completion for a send request (req=0x1, comm=0x2, id=3, devIndex=0, qp_num=4)'

  - cause: nccl.transport
    match: 'Call to (?P<call>ibv_reg_mr\w*|ibv_create_qp|ibv_create_cq|ibv_alloc_pd|ibv_reg_dmabuf_mr) failed'
    summary: InfiniBand could not pin memory ({call})
    advice: ['raise the memlock limit: `ulimit -l unlimited`, or `docker run --ulimit memlock=-1`']
    correction: *no-ib
    source:
      - NCCL 2.18.6, src/misc/ibvwrap.cc
      - NCCL 2.30.7, src/misc/ibvwrap.cc
    matches: ['NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory']
    ignores: ['NCCL WARN Call to ibv_open_device failed']

  - cause: nccl.transport
    match: 'Call to ibv_modify_qp failed with (?:error |22 )Invalid argument'
    unless: 'retrying'
    summary: InfiniBand rejected the connection's address (ibv_modify_qp)
    advice: ['unset NCCL_IB_GID_INDEX, since NCCL 2.21 and later choose it; with an older NCCL, take the RoCE v2 index from show_gids']
    correction:
      - {id: nccl-gid-index, class: neutral, env: {NCCL_IB_GID_INDEX: null}}
      - *no-ib
    source:
      - NCCL 2.18.6, src/misc/ibvwrap.cc
      - NCCL 2.30.7, src/misc/ibvwrap.cc
    matches:
      - 'NCCL WARN Call to ibv_modify_qp failed with error Invalid argument'
      - 'NCCL WARN Call to ibv_modify_qp failed with 22 Invalid argument, on dev mlx5_0:1'
    ignores: ['NCCL WARN Call to ibv_modify_qp failed with error Connection timed out']

  - cause: nccl.transport
    match: 'Call to ibv_modify_qp failed'
    unless: 'retrying'
    summary: InfiniBand could not connect two adapters (ibv_modify_qp)
    advice: ['set NCCL_IB_HCA to adapters that reach each other, and check NCCL_IB_GID_INDEX against show_gids']
    correction: *no-ib
    source:
      - NCCL 2.18.6, src/misc/ibvwrap.cc
      - NCCL 2.30.7, src/misc/ibvwrap.cc
    matches: ['NCCL WARN Call to ibv_modify_qp failed with error No such device']
    ignores:
      - 'NCCL INFO Call to ibv_query_ece not supported'
      - 'NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_0:1, retrying 1/34 after 100 msec of sleep'

  - cause: nccl.transport
    match: 'NET/OFI (?:CM: )?Unable to (?:register memory|post|read|insert)|NET/OFI (?:Request (?:\S+ ){0,2}|Remote write )completed
      with error|NET/OFI Couldn.t (?:open AV|open CQ|allocate endpoint|enable endpoint)|NET/OFI Creating new endpoint .*
      failed|Error: network \S+ not found|Failed to initialize any NET plugin|Detected mixed local Net device counts.*Set NCCL'
    unless: 'Trying again until success'
    summary: NCCL's network plugin failed
    advice: ['check the plugin (`fi_info -p efa` for EFA), NCCL_NET and the memlock limit on every node; NCCL_NET=Socket avoids the plugin']
    correction: {id: nccl-sockets, class: slower, env: {NCCL_NET: Socket}}
    source:
      - NCCL 2.21.5, src/net.cc
      - NCCL 2.30.7, src/plugin/net.cc
      - NCCL 2.30.7, src/init.cc
      - aws-ofi-nccl 1.21.1, include/nccl_ofi_platform.h
      - aws-ofi-nccl 1.21.1, src/nccl_ofi_ofiutils.cpp
      - aws-ofi-nccl 1.21.1, src/cm/nccl_ofi_cm_resources.cpp
      - aws-ofi-nccl 1.7.4, src/nccl_ofi_rdma.c
    matches:
      - 'NCCL WARN Error: network IB not found.'
      - 'NCCL WARN NET/OFI Request 0x7f00 (send) completed with error: err: 103, flags: 0, prov_errno: 15'
      - 'NCCL WARN NET/OFI Remote write completed with error. RC: 5. Flags: 0.'
      - 'NCCL WARN NET/OFI CM: Unable to register memory. RC: -12, Error: Cannot allocate memory'
    ignores:
      - 'NCCL WARN NET/OFI Only EFA provider is supported'
      - 'NCCL WARN NET/OFI Unable to post receive of connect message for dev 0. Trying again until success.'

  - cause: nccl.transport
    match: 'failed to open CUDA IPC handle|peer access is not supported between these two devices|peer mapping resources
      exhausted|NCCL WARN .*failed to peer with device|transport/p2p\.cc:\d+ (?:\(\w+\) )?NCCL WARN Cuda failure (?:\d+ )?.(?:invalid
      argument|invalid device context|mapping of buffer|operation not|invalid resource)|NCCL WARN .*(?:failed to get CUDA IPC
      handle|Cuda failure.*cudaIpcOpenMemHandle|UDS: Sending data over socket .*
      failed)|cudaErrorPeerAccessUnsupported|CUDA_ERROR_PEER_ACCESS_UNSUPPORTED|cudaErrorTooManyPeers'
    summary: the GPUs could not map each other's memory (P2P)
    advice:
      - 'let every rank see all of the node''s GPUs, share the IPC namespace between containers, and turn off PCI ACS; NCCL_P2P_DISABLE=1 avoids P2P'
    correction: {id: nccl-no-p2p, class: slower, env: {NCCL_P2P_DISABLE: '1'}}
    source:
      - NVIDIA driver 550.163.01, libcuda.so
      - NCCL 2.30.7, src/include/cudawrap.h
      - NCCL 2.30.7, src/transport/net.cc
      - NCCL 2.30.7, src/os/linux_ipcsocket.cc
    matches: ['NCCL WARN Cuda failure 217 ''peer access is not supported between these two devices''']
    ignores: ['NCCL INFO P2P is disabled between connected GPUs 1 and 0.']

  - cause: nccl.transport
    match: 'Failed to bind NVLink SHARP|transport/nvls\.cc:\d+ (?:\(\w+\) )?NCCL WARN Cuda failure (?:\d+ )?.(?:invalid arg|the operation
      cannot|operation not|system not|unknown error)'
    summary: NCCL could not set up NVLink SHARP
    advice: ['have the admins restart Fabric Manager; NCCL_NVLS_ENABLE=0 avoids it']
    correction: {id: nccl-no-nvls, class: slower, env: {NCCL_NVLS_ENABLE: '0'}}
    source: NCCL 2.30.7, src/transport/nvls.cc
    matches: ['NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 1']
    ignores: ['NCCL INFO NVLS multicast support is not available on dev 0']

  - cause: nccl.transport
    match: 'MNNVL \(cliqueSize \d+\) is available but not (?:working|supported)'
    summary: multi-node NVLink is present but does not work
    advice: ['have the admins check the IMEX service (nvidia-imex-ctl -N); NCCL_MNNVL_ENABLE=0 avoids it']
    correction: {id: nccl-no-mnnvl, class: slower, env: {NCCL_MNNVL_ENABLE: '0'}}
    source:
      - NCCL 2.25.1, src/mnnvl.cc
      - NCCL 2.30.7, src/mnnvl.cc
    matches: ['NCCL WARN MNNVL (cliqueSize 8) is available but not working on this system.']
    ignores: ['NCCL INFO MNNVL busId 0x7000 fabric UUID 0.0 cliqueId 0x0 state 3']

  # Before 2.26.5 NCCL does not fall back when cuMem host allocations fail, as they do without NUMA support.
  # The host's allocator is in the first hundred lines of alloc.h, and the device's below.
  - cause: nccl.transport
    match: '(?:alloc\.h:\d\d|alloc\.h:\d+ \(ncclCuMemHost\w+\)|transport/shm\.cc:\d+(?: \(\w+\))?) NCCL WARN Cuda failure (?:\d+ )?.(?:invalid argument|operation
      not (?:supported|permitted))'
    summary: NCCL could not allocate host memory through cuMem
    advice: ['set NCCL_CUMEM_HOST_ENABLE=0, upgrade NCCL to 2.26.5 or later, or give the container --cap-add SYS_NICE']
    correction: {id: nccl-no-cumem-host, class: neutral, env: {NCCL_CUMEM_HOST_ENABLE: '0'}}
    source:
      - NCCL 2.30.7, src/include/alloc.h
      - NCCL 2.30.7, src/include/cudawrap.h
    matches: ['node1:7:9 [0] include/alloc.h:60 NCCL WARN Cuda failure 1 ''invalid argument''']
    ignores: ['node1:7:9 [0] include/alloc.h:60 NCCL WARN Cuda failure 2 ''out of memory''']

  - cause: nccl.transport
    role: hint
    match: 'WARN Could not find (?:real path of|NET with id|any local path)|NCCL WARN Attribute \w+ of node \w+ not found|WARN
      Error : ring \d+ does not|No transport found for rank'
    summary: NCCL could not work out how the node's GPUs and adapters are connected
    advice: ['mount the real /sys in the container, and check NCCL_TOPO_FILE if it is set']
    explains: ['nccl.transport?']
    source:
      - NCCL 2.30.7, src/os/linux.cc
      - NCCL 2.30.7, src/graph/topo.h
      - NCCL 2.30.7, src/graph/topo.cc
      - NCCL 2.30.7, src/graph/xml.h
      - NCCL 2.30.7, src/graph/rings.cc
      - NCCL 2.30.7, src/transport.cc
    matches: ['NCCL WARN Could not find real path of /sys/class/pci_bus/0000:07']
    ignores: ['NCCL INFO Could not find a path for pattern 4, falling back to simple order']

  - cause: nccl.transport
    match: 'doesn.t support faster communication (?:broad)?band via P2P or IB'
    summary: Accelerate refuses P2P and InfiniBand on these GPUs
    advice: ['set NCCL_P2P_DISABLE=1 and NCCL_IB_DISABLE=1, or start the script with `accelerate launch`']
    correction: {id: nccl-no-p2p, class: slower, env: {NCCL_P2P_DISABLE: '1', NCCL_IB_DISABLE: '1'}}
    source: Accelerate 1.16.0, accelerate/state.py
    matches: ['NotImplementedError: Using RTX 4000 series doesn''t support faster communication broadband via P2P or IB.']
    ignores: ['NCCL INFO Channel 00 : 0[0] -> 1[1] via P2P/IPC']

  # The proxy thread fails in the same way when a peer has died.
  - cause: nccl.transport
    role: consequence
    match: 'NCCL WARN .*(?:Failed to execute operation (?:Init|Setup|Connect|SharedInit) from rank \d+, retcode [123]|Proxy Call to
      rank \d+ failed|Error encountered progressing operation=\w+, res=[23]|Call to recv (?:from \S+ )?failed|Call to send to \S+
      failed|Call to write failed)|NCCL INFO \S+ (?:\(\w+\) )?-> 2 \[(?:Proxy Thread|Progress
      Thread)\]|efa_rdm_\w+_handle_error\(\).* err: \d'
    summary: NCCL could not set up or use a connection between the GPUs
    source:
      - NCCL 2.14.3, src/proxy.cc
      - NCCL 2.30.7, src/proxy.cc
      - NCCL 2.30.7, src/os/linux.cc
      - libfabric 2.1.0, prov/efa/src/rdm/efa_rdm_ope.c
    matches:
      - 'NCCL WARN [Proxy Service 2] Failed to execute operation Setup from rank 2, retcode 2'
      - 'libfabric:42::efa:cq:efa_rdm_txe_handle_error():737<warn> err: 103, message: Unresponsive receiver'
      - 'NCCL WARN ncclOsSocketProgressOpt: Call to send to 10.1.0.2<4711> failed : Connection timed out'
      - 'NCCL INFO proxy.cc:983 (ncclProxyProgress) -> 2 [Progress Thread]'
    ignores:
      - 'NCCL WARN [Service thread] Accept failed Resource temporarily unavailable'
      - 'NCCL WARN [Proxy Service 2] Failed to execute operation Close from rank 2, retcode 3'

  - cause: nccl.transport
    match: '(?P<call>ibv_(?:reg_mr|create_qp|create_cq))\(.*\) failed: Cannot allocate memory'
    summary: InfiniBand could not pin memory ({call})
    advice: ['raise the memlock limit: `ulimit -l unlimited`, or `docker run --ulimit memlock=-1`']
    source:
      - UCX 1.22.0, src/uct/ib/base/ib_iface.c
      - UCX 1.22.0, src/uct/ib/base/ib_md.c
    matches: ['UCX  ERROR mlx5_0: ibv_create_cq(cqe=4096) failed: Cannot allocate memory']
    ignores: ['mmap() failed: Cannot allocate memory']

  # Each of these ends in "unhandled system error".
  - cause: user.error
    match: '[Ss]ocketTryAccept: Accept failed: Too many open files'
    summary: NCCL ran out of file descriptors
    advice: ['raise `ulimit -n`; NCCL holds sockets for each peer']
    source:
      - NCCL 2.21.5, src/misc/socket.cc
      - NCCL 2.30.7, src/os/linux.cc
    matches:
      - 'NCCL WARN ncclOsSocketTryAccept: Accept failed: Too many open files'
      - 'NCCL WARN socketTryAccept: Accept failed: Too many open files'
    ignores: ['NCCL WARN ncclOsSocketTryAccept: Accept failed: Connection aborted']

  - cause: memory.shm
    match: 'Error: failed to create shared memory file'
    summary: NCCL could not create a file in /dev/shm
    advice: ['check that /dev/shm exists, may be written and has room (--shm-size or --ipc=host); NCCL_SHM_DISABLE=1 avoids it']
    correction: {id: nccl-no-shm, class: slower, env: {NCCL_SHM_DISABLE: '1'}}
    source: NCCL 2.30.7, src/os/linux.cc
    matches: ['NCCL WARN Error: failed to create shared memory file /dev/shm/nccl-a1, error Permission denied (13)']
    ignores: ['NCCL INFO Allocated 9637892 bytes of shared memory in /dev/shm/nccl-a1']

  - cause: library.mismatch
    role: hint
    match: 'Failed to open libnvidia-ml\.so\.1'
    summary: NCCL could not load the driver's libnvidia-ml.so.1
    advice: ['give the container the driver''s utility libraries (NVIDIA_DRIVER_CAPABILITIES=compute,utility, or `apptainer --nv`)']
    explains: ['nccl.transport?']
    source: NCCL 2.30.7, src/os/linux.cc
    matches: ['NCCL WARN Failed to open libnvidia-ml.so.1: cannot open shared object file']
    ignores: ['NCCL WARN Failed to open libibverbs.so[.1]']

  - cause: hardware.gpu
    role: hint
    match: 'nvmlDeviceGetHandleByIndex\((?P<device>\d+)\) failed: (?:Unknown Error|GPU is lost)'
    summary: the driver lists GPU {device} but can't open it, and NCCL opens every GPU of the node
    explains: ['nccl.transport?']
    source: NCCL 2.30.7, src/misc/nvmlwrap.cc
    matches: ['NCCL WARN nvmlDeviceGetHandleByIndex(3) failed: Unknown Error']
    ignores: ['NCCL WARN nvmlDeviceGetHandleByIndex(3) failed: Insufficient Permissions']
