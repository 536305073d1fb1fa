# c10d's stores, torchrun's rendezvous and Gloo's first connections.
version: 1
rules:
  - cause: rendezvous.port-in-use
    match: 'server socket has failed to (?:listen|bind).*?(?:port: |\]:|\d:)(?P<port>\d+)\b.*(?:ddress already in
      use|EADDRINUSE|Only one usage of each socket|(?:errno|system error): (?:98|48|10048|10013))'
    unless: 'socket\.cpp:\d+\]'
    summary: another process already listens on port {port}
    advice:
      - choose a free port with --master-port or MASTER_PORT; on one node, `torchrun --standalone` picks one
      - '`ss -ltnp sport = :{port}` shows who holds it, often what is left of an earlier run'
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/TCPStoreLibUvBackend.cpp
    matches:
      - 'DistNetworkError: The server socket has failed to listen on any local network address. port: 29612, useIpv6: false, code: -98, name: EADDRINUSE, message: address already in use'
      - 'RuntimeError: The server socket has failed to listen on any local network address. The server socket has failed to bind to [::]:23456 (errno: 98 - Address already in use).'
    ignores: ['[W socket.cpp:426] [c10d] The server socket has failed to bind to [::]:23456 (errno: 98 - Address already in use).']

  - cause: rendezvous.port-in-use
    match: 'Tried to launch distributed communication on port .(?P<port>\d+)., but another process'
    summary: another process already listens on port {port}
    advice: ['choose a free port with --main_process_port; on one node, 0 picks one']
    source: Accelerate 1.16.0, accelerate/utils/launch.py
    matches: ['ConnectionError: Tried to launch distributed communication on port `29500`, but another process is utilizing it.']
    ignores: ['Launching distributed communication on port 29500']

  # Python's own sockets raise OSError, so a web server's port never gets here.
  - cause: rendezvous.port-in-use
    match: '(?:RuntimeError|DistNetworkError): (?:Address already in use|Only one usage of each socket address|The server socket
      has failed to listen)|name: EADDRINUSE|(?:gloo/transport/|what\(\): ).*Address already in use|ZMQError: Address already in
      use|(?:Could not start gRPC server|Failed to add port to server)|NCCL WARN .*bind.*Address already in use'
    unless: 'socket\.cpp:\d+\]'
    summary: another process already listens on the store's port
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/TCPStoreLibUvBackend.cpp
      - TensorFlow 2.22.1, tensorflow/libtensorflow_cc.so.2
      - jaxlib 0.10.2, jaxlib/libjax_common.so
      - PyZMQ 27.3.0, zmq/error.py
      - NCCL 2.30.7, src/include/checks.h
    matches:
      - 'RuntimeError: Address already in use'
      - 'DistNetworkError: The server socket has failed to listen on any local network address. useIpv6: 0, code: -98'
      - 'zmq.error.ZMQError: Address already in use (addr=tcp://10.1.0.2:4711)'
    ignores: ['OSError: [Errno 98] Address already in use']

  # With the c10d rendezvous every launcher on a host tries to bind, and all but one carry on as clients.
  # So the logged form counts only when the job neither goes on nor shows another error.
  - cause: rendezvous.port-in-use
    role: consequence
    match: '\[c10d\] The server socket has failed to listen on any local network address'
    summary: the store could not listen on its port
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
    matches: ['[E socket.cpp:462] [c10d] The server socket has failed to listen on any local network address.']
    ignores: ['[I socket.cpp:462] [c10d] The server socket has started to listen on [::]:23456.']

  - cause: rendezvous.port-in-use
    role: hint
    match: '\[c10d\] The server socket has failed to (?:bind to|listen on) \S*:(?P<port>\d+) \((?:errno|system error): (?:98|48|10048)'
    summary: another process already listens on port {port}
    explains: ['rendezvous.port-in-use?']
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
    matches: ['[W socket.cpp:426] [c10d] The server socket has failed to bind to 0.0.0.0:23456 (errno: 98 - Address already in use).']
    ignores:
      - '[W socket.cpp:426] [c10d] The server socket cannot be initialized on [::]:23456 (errno: 97 - Address family not supported by protocol).'

  - cause: rendezvous.timeout
    bystander: true
    match: 'Timed out after (?P<seconds>\d+) seconds waiting for clients\. (?P<joined>\d+)/(?P<world>\d+) clients joined'
    summary: only {joined} of {world} members reached the store in {seconds} s
    advice: ['start all {world} with the same address and port, and check that each node can reach that port']
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/TCPStore.cpp
    matches: ['torch.distributed.DistStoreError: Timed out after 301 seconds waiting for clients. 3/4 clients joined.']
    ignores: ['4/4 clients joined']

  - cause: rendezvous.timeout
    bystander: true
    match: 'Timed out initializing process group in store based barrier'
    summary: not all ranks reached the barrier that ends init_process_group or new_group
    advice:
      - make every rank call init_process_group and each new_group, in the same order and with the same world size
      - if worker_count is above world_size, ranks of another or an earlier job use the same store; choose another port
    source:
      - PyTorch 1.13.1, torch/distributed/distributed_c10d.py
      - PyTorch 2.16.0, torch/distributed/distributed_c10d.py
    matches:
      - 'RuntimeError: Timed out initializing process group in store based barrier on rank: 2, for key: store_based_barrier_key:1 (world_size=4, worker_count=3, timeout=0:05:00)'
    ignores: ['Rank 2: Completed store-based barrier for key:store_based_barrier_key:1 with 4 nodes.']

  - cause: rendezvous.timeout
    bystander: true
    match: 'client socket has timed out after (?P<waited>\w+) while trying to connect to \(?(?P<address>[^\s,)]+)'
    summary: nothing answered at {address} within {waited}
    advice: ['check that the node at {address} started its part of the job, that it is node rank 0, and that no firewall blocks the port']
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
    matches: ['DistNetworkError: The client socket has timed out after 900s while trying to connect to (node7, 29500).']
    ignores: ['[W socket.cpp:200] [c10d] The client socket has timed out after 9s while trying to connect to']

  - cause: rendezvous.timeout
    bystander: true
    role: consequence
    match: 'retrieving ncclUniqueId from \[(?P<root>\d+)\].*(?:Socket Timeout|wait timeout|[Tt]imed out)'
    summary: rank {root} did not reach the group's first collective in time
    advice:
      - 'see what rank {root} does before its first collective; if that work is meant to take long, raise `timeout` in init_process_group'
    explains: [network.connection-lost, hang.collective]
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp
    matches:
      - 'DistBackendError: [3] is setting up NCCL communicator and retrieving ncclUniqueId from [0] via c10d key-value store by key ''0'', but store->get(''0'') got error: Socket Timeout'
    ignores:
      - '[3] is setting up NCCL communicator and retrieving ncclUniqueId from [0], but store->get(''0'') got error: Connection reset by peer'

  - cause: rendezvous.timeout
    bystander: true
    role: vague
    match: 'RendezvousTimeoutError(?::|$)|(?:Error|what\(\)): +(?:Socket Timeout|connect\(\) timed out|[Ww]ait timeout)|wait timeout
      after \d+ms, keys|Timed out waiting for all ranks to join|Timeout waiting for key|Rendezvous timed
      out|DistStoreError: .*(?:[Tt]imed out|[Tt]imeout)|Timed out waiting for (?:all ranks|rendezvous|engines to send|engine core
      processes)|Rendezvous\w*: .*timed out waiting|rendezvous join timed out|Did not receive response from front-end process|Wait
      timeout for key|Timed out waiting for \w+ to (?:join|connect)'
    unless: 'retrieving ncclUniqueId|exit barrier|waiting for clients|store based barrier'
    summary: not all ranks or nodes reached the store in time
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/rendezvous/api.py
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/Utils.hpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/TCPStore.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/FileStore.cpp
      - vLLM 0.36.0, vllm/v1/engine/core_client.py
      - vLLM 0.36.0, vllm/v1/engine/core.py
    matches:
      - 'torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError'
      - 'RuntimeError: Socket Timeout'
      - 'DistStoreError: wait timeout after 60000ms, keys: /default_pg/0//cpu//0/1'
      - 'TimeoutError: Timed out waiting for engine core processes to start.'
    ignores: ['except RendezvousTimeoutError as error:', 'TimeoutError: Timed out waiting for connection from pool']

  - cause: rendezvous.timeout
    bystander: true
    role: vague
    match: 'The connection to (?:the C10d store|etcd) has failed|The client socket has failed to connect to any network address'
    summary: a node could not reach the rendezvous store
    advice:
      - 'check that the host of --rdzv-endpoint or MASTER_ADDR runs its part of the job, knows itself by that name, and can be reached on that port'
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/rendezvous/c10d_rendezvous_backend.py
      - PyTorch 2.16.0, torch/distributed/elastic/rendezvous/etcd_rendezvous_backend.py
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
    matches:
      - 'RendezvousConnectionError: The connection to the C10d store has failed. See inner exception for details.'
      - 'RendezvousConnectionError: The connection to etcd has failed. See inner exception for details.'
    ignores: ['[c10d] The client socket has connected to [node1]:29400']

  - cause: rendezvous.timeout
    bystander: true
    match: 'DEADLINE_EXCEEDED: (?:Barrier timed out|.*(?:RegisterTask|[Cc]oordinat))|Timed out waiting for processes to
      start|Horovod.* timed out waiting for|Timed out waiting for all hosts|Cannot provide a placement group of|worker group startup
      timed out|DEADLINE_EXCEEDED: .*(?:Connect\(\) timed out|GetKeyValue\(\) timed out|Topology exchange)|Timed out waiting
      for (?:(?:Spark )?tasks to start|minimum number of slots|all tasks)|Placement group creation timed out|Timed out waiting
      for \d+ (?:nodes|workers|hosts)|JAX controller: waited too long for some tasks|Getting local topologies failed: .*timed out'
    unless: 'Id: Shutdown::|[Ss]hutdown barrier'
    summary: not all processes joined the job in time
    advice:
      - 'start every process with the same coordinator address and process count, and check that the cluster has the GPUs that they ask for'
    source:
      - jaxlib 0.4.30, jaxlib/xla_extension.so
      - jaxlib 0.10.2, jaxlib/libjax_common.so
      - Horovod 0.28.1, horovod/runner/common/service/driver_service.py
      - Horovod 0.28.1, horovod/runner/elastic/driver.py
      - vLLM 0.36.0, vllm/v1/executor/ray_utils.py
      - Ray 2.61.0, ray/train/v2/_internal/exceptions.py
      - Ray 2.61.0, ray/train/_internal/backend_executor.py
    matches:
      - 'XlaRuntimeError: DEADLINE_EXCEEDED: Barrier timed out. Barrier_id: PjRT_Client_Connect'
      - 'Failed to connect to distributed JAX controller: waited too long for some tasks to show up.'
      - 'Getting local topologies failed: GetKeyValue() timed out with key: cuda:local_topology/1 and duration: 2m'
      - 'Timed out waiting for Spark tasks to start.'
      - 'Timed out waiting for minimum number of slots to become available.'
    ignores: ['DEADLINE_EXCEEDED: the bucket did not answer']

  - cause: rendezvous.bad-address
    match: 'Unable to find address for: (?P<name>[\w.:-]*)'
    summary: Gloo found no address for `{name}`
    advice: ['set GLOO_SOCKET_IFNAME to an interface that `ip -br addr` lists with an address on every node (lo on a single node)']
    source: Gloo 70dc360, gloo/transport/tcp/device.cc
    matches: ['RuntimeError: [enforce fail at device.cc:84] ifa != nullptr. Unable to find address for: eth9']
    ignores: ['Unable to resolve hostname to a (local) address. Using the loopback address as fallback.']

  - cause: rendezvous.bad-address
    match: '(?P<loopback>(?:Connection refused|timed out connecting).*remote=\[(?:127\.\d+\.\d+\.\d+|::1)\]|connect
      \[127\.\d+\.\d+\.\d+\]:\d+: Connection refused)'
    summary: a host offered its peers a loopback address, which they can't reach
    advice: ['set GLOO_SOCKET_IFNAME to the interface that the nodes share, or take the host''s own name off the 127.x line of /etc/hosts']
    explains: ['rendezvous.bad-address?', rendezvous.timeout]
    source:
      - Gloo 5b14351, gloo/transport/tcp/pair.cc
      - Gloo 70dc360, gloo/transport/tcp/helpers.h
      - Gloo 70dc360, gloo/transport/tcp/error.cc
    matches:
      - 'RuntimeError: [pair.cc:799] connect [127.0.1.1]:4711: Connection refused'
      - 'timed out connecting: SO_ERROR: Connection refused, remote=[127.0.1.1]:4711'
    ignores: ['Connection closed by peer [127.0.1.1]:4711']

  - cause: rendezvous.bad-address
    role: vague
    match: 'Gloo connectFullMesh failed|gloo/transport/.*\] connect \[[^\]]+\]:\d+: |ss1\.ss_family == ss2\.ss_family|Unable to find
      interface for|unsupported gloo device|interface or hostname can.t be empty|Unable to find a set of common
      task-to-task|gloo/transport/.*(?:Cannot assign requested address|Network is unreachable|No route to host|Invalid
      argument|[Cc]onnect timeout|timed out connecting|address family)|makeDeviceFor(?:Hostname|Interface)\(\)'
    unless: 'Connection (?:closed|reset) by peer|Address already in use'
    summary: the ranks reached the store, but Gloo could not connect them to each other at the addresses that they offered
    advice: ['set GLOO_SOCKET_IFNAME on every node to the interface that the nodes share, and allow connections between them on all ports']
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/ProcessGroupGloo.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/GlooDeviceFactory.cpp
      - Gloo 70dc360, gloo/transport/tcp/device.cc
      - Gloo 70dc360, gloo/transport/tcp/socket.cc
      - Horovod 0.28.1, horovod/runner/driver/driver_service.py
    matches:
      - 'RuntimeError: Gloo connectFullMesh failed with [pair.cc:144] no error'
      - 'RuntimeError: makeDeviceForHostname(): unsupported gloo device'
      - 'RuntimeError: [gloo/transport/tcp/pair.cc:211] bind: Cannot assign requested address'
    ignores: ['[Gloo] Rank 0 is connected to 3 peer ranks. Expected number of connected peer ranks is : 3']

  # A node without IPv6 logs this for IPv6 only and is healthy.
  - cause: rendezvous.bad-address
    role: hint
    match: 'The IPv4 network addresses of \((?P<address>[^,]*), \d+\) cannot be retrieved'
    summary: the store's host name `{address}` does not resolve
    advice: ['set MASTER_ADDR or --rdzv-endpoint to a name or an IP address that every node resolves; check with `getent hosts {address}`']
    explains: [rendezvous.timeout, 'rendezvous.bad-address?', 'scheduler.stopped', unknown]
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
    matches:
      - '[W socket.cpp:663] [c10d] The IPv4 network addresses of (head0, 29500) cannot be retrieved (gai error: -2 - Name or service not known).'
    ignores:
      - '[W socket.cpp:663] [c10d] The IPv6 network addresses of (head0, 29500) cannot be retrieved (gai error: -2 - Name or service not known).'

  - cause: rendezvous.bad-address
    match: '(?:RuntimeError|ValueError|DistNetworkError): .*(?:host not found: |network addresses of .* cannot be
      retrieved)|(?:RuntimeError|DistNetworkError): (?:Name or service not known|No route to host|Network is unreachable|Cannot
      assign requested address|Temporary failure in name resolution|nodename nor
      servname)|(?:RuntimeError|DistNetworkError): (?:getaddrinfo failed|The requested address is not valid|Address family not
      supported)|ZMQError: (?:Cannot assign requested address|No such device)'
    summary: the store's address does not resolve, or leads nowhere from this node
    advice: ['set MASTER_ADDR or --rdzv-endpoint to a name or an IP address that every node reaches (127.0.0.1 on a single node)']
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
      - PyTorch 1.8.1, torch/lib/libtorch_python.dylib
      - PyZMQ 27.3.0, zmq/error.py
    matches:
      - 'ValueError: host not found: Name or service not known'
      - 'RuntimeError: No route to host'
      - 'zmq.error.ZMQError: Cannot assign requested address'
    ignores: ['requests.exceptions.ConnectionError: [Errno -2] Name or service not known']

  - cause: rendezvous.bad-address
    role: hint
    match: 'client socket has failed to connect to (?P<address>\S+) \(errno: 113 - No route to host'
    summary: this node has no route to the store at {address}, or a firewall rejects it
    advice: ['set MASTER_ADDR or --rdzv-endpoint to an address on a network that the nodes share, and open that port']
    explains: [rendezvous.timeout]
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
    matches: ['[W socket.cpp:663] [c10d] The client socket has failed to connect to head0:29500 (errno: 113 - No route to host).']
    ignores: ['[W socket.cpp:663] [c10d] The client socket has failed to connect to head0:29500 (errno: 111 - Connection refused).']

  # A download fails with the same exception, so only a frame of the launcher's makes it the store's.
  - cause: rendezvous.bad-address
    role: clue
    scope: anywhere
    match: 'in _matches_machine_hostname|in _get_fq_hostname|socket\.gethostbyname\((?:socket\.gethostname|\w*(?:host_?name|master))'
    summary: the launcher could not resolve its own host name or the store's
    advice: ['add the name to /etc/hosts, or give --rdzv-endpoint and --local-addr as IP addresses']
    explains: [user.error]
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/rendezvous/utils.py
      - PyTorch 2.16.0, torch/distributed/elastic/agent/server/api.py
    matches:
      - '  File "/env/torch/distributed/elastic/rendezvous/utils.py", line 160, in _matches_machine_hostname'
      - '    address = socket.gethostbyname(socket.gethostname())'
    ignores: ['  File "/env/urllib3/util/connection.py", line 60, in create_connection']

  - cause: rendezvous.bad-address
    match: 'of the rendezvous endpoint .* must be|No rendezvous handler for \w*://|Error initializing torch\.distributed
      using \w+:// rendezvous: (?:port number|path) missing|port must have value from 0 to 65535|Error: Port out of range 0-65535'
    summary: the rendezvous address is malformed
    advice: ['give the address as HOST:PORT, tcp://HOST:PORT or env://, and check that the variables in it are set on every node']
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/rendezvous/utils.py
      - PyTorch 2.16.0, torch/distributed/rendezvous.py
      - CPython 3.11.7, Lib/urllib/parse.py
    matches:
      - 'ValueError: The hostname of the rendezvous endpoint '':29500'' must be a dot-separated list of labels'
      - 'RuntimeError: No rendezvous handler for ://'
      - 'ValueError: Port out of range 0-65535'
    ignores: ['rdzv_endpoint    : node1:29500']

  - cause: rendezvous.missing-env
    match: '[Ee]nvironment variable (?P<variable>\w+) expected, but not set'
    summary: '{variable} is not set'
    advice: ['start the script with torchrun, or set RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT for each process']
    source:
      - PyTorch 2.16.0, torch/distributed/rendezvous.py
      - PyTorch 2.16.0, torch/distributed/elastic/utils/api.py
    matches:
      - 'ValueError: Error initializing torch.distributed using env:// rendezvous: environment variable RANK expected, but not set'
      - 'ValueError: Environment variable LOCAL_RANK expected, but not set'
    ignores: ['environment variable RANK is 3']

  - cause: rendezvous.missing-env
    match: 'KeyError: .(?P<variable>(?:LOCAL_|GROUP_|NODE_)?RANK|(?:LOCAL_)?WORLD_SIZE|MASTER_(?:ADDR|PORT)|SLURM_(?:PROCID|LOCALID|NTASKS\w*|NODEID|NNODES|\w*NODELIST)|PMI_(?:RANK|SIZE)|OMPI_COMM_WORLD_\w+).\s*$'
    summary: the script reads {variable}, which is not set
    advice: ['start the script with the launcher that sets {variable}: torchrun, or srun and mpirun for the SLURM_ and OMPI_ variables']
    source: CPython 3.11.7, Lib/os.py
    matches: ['KeyError: ''LOCAL_RANK''', 'KeyError: ''SLURM_JOB_NODELIST''']
    ignores: ['KeyError: ''LORA_RANK''']

  - cause: rendezvous.missing-env
    match: 'unrecognized arguments:.* (?P<flag>--local[-_]rank)|(?:not used by the HfArgumentParser|[Nn]o such option|Unknown
      command line flag).*local[-_]rank|(?:Error parsing override|Could not consume
      arg|LexerNoViableAltException).{0,20}--local[-_]rank'
    summary: the launcher passes the local rank as a flag that the script does not take
    advice:
      - 'start the script with torchrun and read LOCAL_RANK from the environment, or accept both spellings: add_argument("--local-rank", "--local_rank", type=int)'
    # A script that knows no such flag may not be distributed at all. The plugin sees when it only needs respelling.
    correction:
      id: local-rank-flag
      class: changes-results
      description: the local rank's flag dropped (a script that is not distributed then runs once for each rank)
    source:
      - CPython 3.11.7, Lib/argparse.py
      - Transformers 5.27.1, transformers/hf_argparser.py
      - Click 8.5.1, click/exceptions.py
      - absl-py 2.5.1, absl/flags/_exceptions.py
      - Hydra 1.3.8, hydra/core/override_parser/overrides_parser.py
      - Fire 0.7.1, fire/core.py
    matches:
      - 'main.py: error: unrecognized arguments: --local-rank=3'
      - 'main.py: error: unrecognized arguments: --local_rank=3'
      - 'ERROR: Could not consume arg: --local_rank=0'
    ignores: ['main.py: error: unrecognized arguments: --lora-rank=3']

  - cause: rendezvous.missing-env
    match: 'rendezvous: (?:rank|world size) parameter missing|Error: .*(?:LOCAL_RANK is not set|LOCAL_RANK not found|LOCAL_RANK
      environment
      variable)|(?:Error|Exception): .*(?:\b(?:LOCAL_RANK|LOCAL_WORLD_SIZE|MASTER_ADDR|MASTER_PORT|WORLD_SIZE)\b.{0,50}(?i:not
      set|not found|not defined|must be set|missing|required)|(?i:missing|please set|must
      set|requires?).{0,50}\b(?:LOCAL_RANK|MASTER_ADDR|MASTER_PORT|WORLD_SIZE)\b)|coordinator_address should be defined|Number of
      processes must be defined|process id of the current process must be defined|MASTER_ADDR not set in environment, cannot|Could
      not find .(?:LOCAL_)?(?:RANK|WORLD_SIZE|MASTER_\w+). in the \w+ environment|is not set but it is required for
      env://|Error: .*(?:environment variable .?RANK\b|\bRANK.? environment variable)'
    summary: the process was not told its rank or the world size
    advice: ['pass rank= and world_size= to init_process_group, or use env:// under torchrun']
    source:
      - PyTorch 2.16.0, torch/distributed/rendezvous.py
      - JAX 0.10.2, jax/_src/distributed.py
      - DeepSpeed 0.19.5, deepspeed/runtime/engine.py
      - Accelerate 1.16.0, accelerate/state.py
      - MMEngine 0.10.7, mmengine/dist/utils.py
    matches:
      - 'ValueError: Error initializing torch.distributed using tcp:// rendezvous: rank parameter missing'
      - 'KeyError: ''The environment variable MASTER_ADDR is not set'''
      - 'ValueError: coordinator_address should be defined.'
    ignores: ['LOCAL_RANK: 0 - CUDA_VISIBLE_DEVICES: [0,1]']

  - cause: rendezvous.libuv
    match: 'use_libuv was requested|PyTorch was buil[dt] without libuv'
    summary: this PyTorch was built without libuv, which its store uses by default
    advice: ['set USE_LIBUV=0']
    correction: {id: libuv, class: neutral, env: {USE_LIBUV: '0'}}
    source:
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/TCPStore.cpp
      - PyTorch 2.10.0, torch/lib/libtorch_cpu.dylib
    matches: ['DistStoreError: use_libuv was requested but PyTorch was built without libuv support, run with USE_LIBUV=0 to disable it.']
    ignores: ['[c10d - debug] The server socket will use libuv']

  - cause: rendezvous.bad-rank
    match: '\] rank < size|\] rank >= 0\. |Invalid rank requested|rank must be (?:less than|in the range)|[Ii]nvalid rank -?\d+, rank
      should be in the interval|new group.s (?:rank should be within|world size should be less or equal)|Error: .*rank.{0,12} (?:out
      of range for|must be (?:less|smaller) than) (?:the )?world.size|Rank -?\d+ is out of range\. Valid ranks are'
    summary: a process was given a rank outside the world
    source:
      - Gloo 70dc360, gloo/context.cc
      - NCCL 2.30.7, src/init.cc
      - PyTorch 2.16.0, torch/utils/data/distributed.py
      - PyTorch 2.6.0, torch/distributed/distributed_c10d.py
      - PyTorch 2.16.0, torch/distributed/distributed_c10d.py
    matches:
      - 'RuntimeError: [enforce fail at context.cc:27] rank < size. 4 vs 2'
      - 'NCCL WARN Invalid rank requested : 4/2'
      - 'ValueError: Rank 4 is out of range. Valid ranks are 0 to 3 (world_size=4)'
    ignores: ['rank 3 of world size 4']

  - cause: rendezvous.bad-rank
    match: 'mismatch in (?:rank count|info) from procs|rank \d+ of \d+ ranks has already checked in|You set `(?:devices|num_nodes)=\d+` in
      Lightning, but the number of'
    summary: the processes disagree on the world size, or two of them claim one rank
    source:
      - NCCL 2.21.5, src/bootstrap.cc
      - NCCL 2.30.7, src/bootstrap.cc
      - Lightning 2.6.6, lightning_fabric/plugins/environments/slurm.py
    matches:
      - 'NCCL WARN Bootstrap Root : rank 1 of 4 ranks has already checked in'
      - 'NCCL WARN Bootstrap Root : mismatch in rank count from procs 4 : 8'
    ignores: ['NCCL INFO comm 0x1 rank 1 nranks 4']

  - cause: rendezvous.unshared-file
    match: '(?:RuntimeError|DistStoreError): flock: (?:Function not implemented|No locks available)|DistStoreError: (?:Function not
      implemented|No locks available)'
    summary: the store's file is on a file system without locks
    advice: ['use a tcp:// address, or a path on a shared file system that supports flock']
    source:
      - PyTorch 1.13.1, torch/csrc/distributed/c10d/FileStore.cpp
      - PyTorch 2.6.0, torch/csrc/distributed/c10d/FileStore.cpp
    matches: ['RuntimeError: flock: Function not implemented', 'torch.distributed.DistStoreError: No locks available']
    ignores: ['filelock: lock acquired']

  - cause: rendezvous.timeout
    role: hint
    match: 'TCP client failed to connect/validate to host'
    summary: not all ranks or nodes reached the store in time
    bystander: true
    explains: [unknown]
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/TCPStore.cpp
    matches: ['[W TCPStore.cpp:343] [c10d] TCP client failed to connect/validate to host node1:29500']
    ignores: ['[I TCPStore.cpp:330] [c10d] TCP client connected to host node1:29500']

  # Gloo names its source file, so the bare message is from the store's connect().
  - cause: rendezvous.timeout
    role: consequence
    match: '(?:RuntimeError|DistNetworkError): (?:Connection timed out|Connection refused)\s*$'
    summary: a node could not reach the rendezvous store
    bystander: true
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/Utils.hpp
    matches: ['RuntimeError: Connection timed out']
    ignores: ['RuntimeError: [pair.cc:525] Read error [10.1.0.2]:4711: Connection timed out']

  # int(None) raises a TypeError that names no variable; the quoted source does.
  - cause: rendezvous.missing-env
    role: clue
    match: '\bint\(os\.(?:environ\.get|getenv)\(.(?P<variable>LOCAL_RANK|WORLD_SIZE|MASTER_PORT).\)\)'
    summary: the script reads {variable}, which is not set
    advice: ['start the script with torchrun, which sets {variable}']
    scope: anywhere
    explains: [user.error]
    source: CPython 3.11.7, Lib/traceback.py
    matches: ['    local_rank = int(os.environ.get("LOCAL_RANK"))']
    ignores: ['    local_rank = int(os.environ.get("LOCAL_RANK", 0))']

  # The store logs this as a warning and then throws.
  - cause: rendezvous.timeout
    role: consequence
    match: 'waitForInput: socket .* timed out after (?P<waited>\w+)'
    summary: a rank waited {waited} at the store for the others
    scope: warnings
    bystander: true
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/socket.cpp
    matches: ['[W socket.cpp:487] [c10d] waitForInput: socket SocketImpl(fd=9) timed out after 60000ms']
    ignores: ['[W socket.cpp:487] [c10d] waitForInput: poll for socket returned 0']

  - cause: rendezvous.bad-rank
    match: 'unexpectedly tried to connect with a different incarnation'
    summary: two JAX processes have the same number, or one was started again alone
    advice: ['give every process its own process_id in jax.distributed.initialize, and start or restart all of them together']
    source: jaxlib 0.10.2, jaxlib/libjax_common.so
    matches: ['/job:jax_worker/replica:0/task:1 unexpectedly tried to connect with a different incarnation.']
    ignores: ['/job:jax_worker/replica:0/task:1 has connected to coordination service. Incarnation: 7']
