# What the other ranks see when one dies or stays away. All of it yields to an error of that rank.
version: 1
rules:
  - cause: network.connection-lost
    role: consequence
    match: 'Connection closed by (?:remote )?peer|Connection reset by peer|ConnectionResetError: |Read
      error \[[^\]]*\]:\d+|(?:RuntimeError|DistNetworkError|DistStoreError|got error): (?:Broken pipe|Connection
      reset)|(?:DistStoreError|got error): (?:Connection refused|Connection timed out)|[Ff]ailed to recv, got 0 bytes|Connection
      was likely closed|gloo/transport/.*(?:Socket (?:unexpectedly )?closed|writev? .*: Broken pipe)|An existing connection was
      forcibly closed|retrieving ncclUniqueId from'
    unless: 'urllib3|requests\.exceptions|wandb|Connection aborted'
    summary: a rank lost its connection to another process
    matches:
      - 'ConnectionResetError: [Errno 104] Connection reset by peer'
      - 'RuntimeError: [pair.cc:534] Connection closed by peer [10.1.0.2]:4711'
      - 'RuntimeError: [pair.cc:525] Read error [10.1.0.2]:4711: Connection timed out'
    ignores: ['wandb: Network error (Connection reset by peer), entering retry loop.']

  - cause: network.connection-lost
    role: consequence
    match: '^BrokenPipeError: |^OSError: handle is closed|Terminating process because the JAX distributed service|RendezvousClosedError(?::|$)|remote process exited or there was a network
      error|ncclRemoteError: |Socket recv failed while polling|DistNetworkError: |Horovod has been shut
      down|UNAVAILABLE: .*(?:Socket closed|heartbeat timeout|failed to connect to all addresses)|lost communication with a remote daemon'
    summary: a process at the other end of a connection went away
    matches:
      - 'BrokenPipeError: [Errno 32] Broken pipe'
      - 'ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.'
    ignores: ['EOFError: Ran out of input']

  # Without frames there is nothing else to go by.
  - cause: network.connection-lost
    role: consequence
    match: '^EOFError\s*$'
    raised-in: '^$|(?:multiprocess\w*[/\\]|connection|socket|rpyc|managers)[^\n]*\n$'
    summary: a process at the other end of a connection went away
    matches: ['EOFError']
    ignores: ['EOFError: Ran out of input']

  - cause: hang.collective
    role: consequence
    bystander: true
    match: 'Watchdog caught collective operation timeout:
      WorkNCCL\((?:SeqNum=\d+, )?OpType=(?P<operation>\w+).*Timeout\(ms\)=(?P<milliseconds>\d+)'
    summary: ranks waited {milliseconds} ms in {operation} for one that never joined it
    explains: [network.connection-lost, 'hang.collective?', 'rendezvous.port-in-use?', 'rendezvous.timeout?', scheduler.stopped]
    matches:
      - '[Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=77, OpType=BROADCAST, NumelIn=4, NumelOut=4, Timeout(ms)=600000) ran for 600013 milliseconds before timing out.'
    ignores: ['ProcessGroupNCCL options: TIMEOUT(ms): 600000']

  - cause: hang.collective
    role: consequence
    bystander: true
    match: '[Cc]aught collective operation timeout|Timed out waiting \d+ms for (?:recv|send) operation|NCCL operations have failed
      or timed out|Timeout at NCCL work|watchdog got stuck for|Heartbeat monitor timed out|(?:Received|Observed) (?:a )?(?:flight
      recorder |global )?dump signal|NCCL communicator was aborted|Work WorkNCCL.* timed out in blocking wait|Application timeout
      caused pair closure|monitoredBarrier.* timed out|Operation timed out!|failure detected by watchdog at work
      sequence|TimeoutError: RPC call to \w+ timed out|Watchdog timeout \(self\.watchdog_timeout|has inconsistent 0
      params|Termination timeout for .* exceeded|Collective has timed out|DEADLINE_EXCEEDED: .*(?:[Cc]ollective|[Ss]hutdown
      barrier|Id: Shutdown::)|stalled for longer than \d+ seconds\. Will shutdown|ProcessGroupNCCL.s watchdog hang|DeepEP (?:error: CPU recv
      timeout|timeout check failed)|joined but didn.t finish collective|\(either an error or timeout\) detected by
      watchdog|successfully reached monitoredBarrier, but received errors'
    summary: ranks timed out in a collective that another never joined
    explains: [network.connection-lost]
    matches:
      - 'RuntimeError: [unbound_buffer.cc:81] Timed out waiting 20000ms for recv operation to complete'
      - 'DeadlineExceededError: Collective has timed out during execution.'
      - 'RuntimeError: Rank 3 successfully reached monitoredBarrier, but received errors while waiting'
    ignores: ['TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC: 480']

  - cause: hang.collective
    role: consequence
    match: 'Ranks? (?P<rank>\d+)[\d, ]* failed to pass monitoredBarrier in (?P<milliseconds>\d+) ms'
    summary: a rank did not reach the barrier within {milliseconds} ms
    explains: [network.connection-lost, hang.collective]
    matches: ['RuntimeError: [Rank 0]: Rank 2 failed to pass monitoredBarrier in 5000 ms']
    ignores: ['All ranks passed monitoredBarrier']

  - cause: hang.collective
    bystander: true
    match: 'Detected mismatch between collectives on ranks|op\.preamble\.length <= op\.nbytes|NCCL WARN .*(?:[Mm]essage
      truncated|collective mismatch)|Mismatched (?:ALLREDUCE|ALLGATHER|BROADCAST|collective operations)|Detected a disagreement on
      list|disagreement between rank0 and rank|DDP expects same model across all ranks|appears not to match (?:sizes|strides) of
      the same param in process 0|Collectives differ in the following aspects|Forward order differs across ranks'
    summary: the ranks called different collectives, or the same one with different sizes
    advice:
      - 'make every rank call the same collectives in the same order with equal shapes; TORCH_DISTRIBUTED_DEBUG=DETAIL names the first that differs'
    matches:
      - 'RuntimeError: Detected mismatch between collectives on ranks. Rank 2 is running collective: BROADCAST'
      - 'what():  [enforce fail at pair.cc:446] op.preamble.length <= op.nbytes. 64 vs 4'
      - 'RuntimeError: Forward order differs across ranks: rank 0 is all-gathering parameters'
    ignores: ['collectives on ranks 0-3 took 2 ms']

  - cause: hang.collective
    role: hint
    match: 'One or more tensors were submitted to be reduced, gathered or broadcasted by subset|This thread has been waiting
      for .* and may be stuck'
    summary: some ranks wait for a collective that the others have not started
    explains: [scheduler.stopped, network.connection-lost, unknown]
    matches:
      - 'One or more tensors were submitted to be reduced, gathered or broadcasted by subset of ranks and are waiting for remainder of ranks'
    ignores: ['3 tensors were submitted']

  # A JAX process that has raised goes to the shutdown barrier, while the others still wait for it in a collective.
  - cause: user.error
    role: clue
    scope: anywhere
    match: 'The first task at the barrier: (?:\S+/task:)?(?P<rank>\d+)'
    note: process {rank} was the first at JAX's shutdown barrier
    explains: [user.error, 'memory.*', 'storage.*', 'checkpoint.*', training.diverged]
    matches: ['The first task at the barrier: 1. Some timed out task names:']
    ignores: ['# of tasks that reached the barrier: 1/2.']

  # Whatever else c10d raises is not a bug in the user's program.
  - cause: unknown
    role: consequence
    match: 'DistBackendError: |DistStoreError: '
    summary: torch.distributed failed, and no known error says why
    advice: ['run with NCCL_DEBUG=WARN and TORCH_CPP_LOG_LEVEL=INFO, and pass the logs of all nodes to `gpurun diagnose`']
    matches: ['torch.distributed.DistBackendError: the communicator is in an unknown state']
    ignores: ['from torch.distributed import DistBackendError']
