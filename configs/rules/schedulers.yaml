# Slurm and other schedulers, and MPI's launchers.
version: 1
rules:
  - cause: scheduler.stopped
    role: stop
    bystander: true
    match: 'CANCELLED AT \S+ DUE TO TIME LIMIT|job killed: walltime \d+ exceeded limit|TERM_RUNLIMIT|has exceeded its time limit
      and its allocation has been revoked'
    summary: the job reached its time limit
    advice: ['ask for more time (--time), or resume from the last checkpoint; `sbatch --signal=USR1@120` gives notice in time to save one']
    explains: ['scheduler.stopped']
    matches: ['slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT ***']
    ignores: ['TimeLimit=04:00:00']

  - cause: scheduler.stopped
    role: stop
    bystander: true
    scope: warnings
    match: 'CANCELLED AT \S+ DUE TO (?:PREEMPTION|JOB REQUEUE)|this job is preempted|TERM_PREEMPT'
    summary: the scheduler preempted or requeued the job
    explains: ['scheduler.stopped']
    matches: ['slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 DUE TO PREEMPTION ***']
    ignores: ['PreemptMode=REQUEUE']

  - cause: scheduler.stopped
    role: stop
    bystander: true
    match: 'CANCELLED AT \S+ DUE TO NODE FAILURE|srun: error: Node failure on'
    summary: Slurm ended the job because one of its nodes failed
    advice: ['resume from the last checkpoint; `sinfo -R` names the node and the reason']
    explains: [scheduler.stopped, network.connection-lost, 'hang.collective?']
    matches:
      - 'slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***'
    ignores: ['srun: Nodes gpu07 are ready for job']

  - cause: scheduler.stopped
    role: stop
    bystander: true
    match: '\*\*\* (?:JOB|STEP) \S+ (?:ON \S+ )?CANCELLED AT \S+(?: DUE to SIGNAL \w+)? \*\*\*|TERM_OWNER: job killed|srun:
      forcing job termination|srun: sending Ctrl-C to'
    summary: the job was cancelled
    advice: ['`sacct -j JOB -o state%30` shows who cancelled it']
    matches: ['slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 ***']
    ignores: ['slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT ***']

  - cause: mpi.launch
    match: 'There are not enough slots available|All nodes which are allocated for this job are already filled|Your job failed to
      map|more processes than the ppr|more processes than cpus on a resource|Unable to create step for job \d+: (?:More
      processors|Requested node|Invalid generic|Memory required)|Requested more processes \(\d+\) than there are available
      slots|There are no allocated resources for the application|not included in the current allocation|A request was made to bind
      to that would result'
    summary: the launcher has no room for that many processes
    advice: ['ask for no more processes than the allocation has, list each host as HOST:SLOTS, or pass --oversubscribe to mpirun']
    matches: ['There are not enough slots available in the system to satisfy the 16']
    ignores: ['node1 slots=8']

  - cause: mpi.launch
    match: 'was unable to reliably start one or more daemons|daemon has unexpectedly failed after launch|[op]rted: command not
      found|[op]rted: not found|hydra_pmi_proxy: No such file|does not know how to route a message to the specified daemon|A
      daemon \(pid \w+\) died unexpectedly|unable to (?:launch|run) bstrap_proxy|plm_rsh_agent. was set to a path|SSH was not
      successful for host|Using hostfile at .* was not reachable via ssh|HYD\w+ .*: unable to (?:connect|create|launch)|horovod
      does not find an installed MPI'
    summary: the launcher could not start its daemon on another node
    advice: ['check that `ssh HOST which mpirun` works without a password for every host, and finds the same MPI']
    matches: ['ORTE was unable to reliably start one or more daemons.']
    ignores: ['Daemon was launched on node2 - beginning to initialize']

  - cause: mpi.launch
    match: 'An error occurred in MPI_Init|Fatal error in (?:P?MPI|internal)_Init|It looks like (?:MPI_INIT|\w+_init|MPI runtime
      init) failed for some reason|Local abort before MPI_INIT completed|OPAL ERROR: (?:Unreachable in file|Not initialized in
      file)|selected pml \w+, but peer|appears to have been direct launched using|PMI2?(?:_Init failed|_Init returned)|Couldn.t
      find the specified plugin name for mpi/|Invalid MPI (?:type|plugin name)|At least one pair of MPI processes are unable to
      reach each other|srun: error: .*[Tt]ask launch for .* failed'
    summary: MPI could not connect its processes
    advice:
      - 'start the job with the mpirun of the MPI that the program links; under srun, pass a type from `srun --mpi=list` that this MPI supports'
    matches: ['*** An error occurred in MPI_Init_thread']
    ignores: ['MPI_Init took 0.4 s']

  - cause: mpi.launch
    match: 'has detected an attempt to run as root'
    summary: Open MPI refuses to run as root
    advice: ['run as another user, or pass --allow-run-as-root inside a container']
    matches: ['mpirun has detected an attempt to run as root.']
    ignores: ['Running pip as the root user']

  - cause: mpi.launch
    match: 'was unable to (?:find the specified executable|launch the specified application|start the specified application)|Open
      RTE was unable to open the hostfile|Open MPI does not support recursive calls'
    summary: mpirun could not find or start the program or its host file
    advice: ['check that the path exists on every node, and that each option before the program is one of mpirun''s']
    matches: ['mpirun was unable to find the specified executable file, and therefore']
    ignores: ['launching the specified application']
