# Slurm and other schedulers, and MPI's launchers.
version: 1
rules:
  - cause: scheduler.stopped
    role: stop
    bystander: true
    match: 'CANCELLED AT \S+ DUE TO TIME LIMIT|job killed: walltime \d+ exceeded limit|TERM_RUNLIMIT|has exceeded its time limit and
      its allocation has been revoked|has timed-out and |job is timed-out|Job has timed out\. Ran|DUE TO TIME LIMIT \*\*\*|Job was
      active longer than specified deadline|Job not requeued because: timed-out'
    summary: the job reached its time limit
    advice: ['ask for more time (--time), or resume from the last checkpoint; `sbatch --signal=USR1@120` gives notice in time to save one']
    explains: ['scheduler.stopped']
    source:
      - Slurm 26.05.3, src/slurmd/slurmstepd/req.c
      - Slurm 26.05.3, src/salloc/salloc.c
      - OpenPBS 23.06.06, src/resmom/mom_main.c
      - submitit 1.5.4, submitit/core/job_environment.py
      - IBM Spectrum LSF, Termination reasons displayed by bacct, bhist, and bjobs
    matches:
      - 'slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT ***'
      - 'Caught signal SIGUSR2 on gpu07: this job is timed-out.'
      - 'UncompletedJobError: Job not requeued because: timed-out and not checkpointable.'
    ignores: ['TimeLimit=04:00:00']

  - cause: scheduler.stopped
    role: stop
    bystander: true
    scope: warnings
    match: 'CANCELLED AT \S+ DUE TO (?:PREEMPTION|JOB REQUEUE)|this job is preempted|TERM_PREEMPT|Exiting gracefully after
      preemption|[Hh]andling auto-requeue signal|Requeued SLURM job|Preempted in order to admit'
    summary: the scheduler preempted or requeued the job
    explains: ['scheduler.stopped']
    source:
      - Slurm 26.05.3, src/slurmd/slurmstepd/req.c
      - submitit 1.5.4, submitit/core/job_environment.py
      - Lightning 2.6.6, pytorch_lightning/trainer/connectors/signal_connector.py
      - IBM Spectrum LSF, Termination reasons displayed by bacct, bhist, and bjobs
    matches: ['slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 DUE TO PREEMPTION ***', 'Requeued SLURM job: 77']
    ignores: ['PreemptMode=REQUEUE']

  - cause: node.lost
    role: stop
    bystander: true
    match: 'CANCELLED AT \S+ DUE TO NODE FAILURE|srun: error: Node failure on'
    summary: Slurm ended the job because one of its nodes failed
    advice: ['resume from the last checkpoint; `sinfo -R` names the node and the reason']
    explains: [scheduler.stopped, network.connection-lost, 'hang.collective?']
    source:
      - Slurm 26.05.3, src/slurmd/slurmstepd/req.c
      - Slurm 26.05.3, src/api/step_launch.c
    matches:
      - 'slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***'
    ignores: ['srun: Nodes gpu07 are ready for job']

  - cause: scheduler.stopped
    role: stop
    bystander: true
    match: '\*\*\* (?:JOB|STEP) \S+ (?:ON \S+ )?CANCELLED AT \S+(?: DUE to SIGNAL \w+)? \*\*\*|TERM_OWNER: job killed|srun: forcing
      job termination|srun: sending Ctrl-C to|TERM_(?:FORCE_)?ADMIN: job killed'
    summary: the job was cancelled
    advice: ['`sacct -j JOB -o state%30` shows who cancelled it']
    source:
      - Slurm 26.05.3, src/slurmd/slurmstepd/req.c
      - Slurm 26.05.3, src/srun/signals.c
      - IBM Spectrum LSF, Termination reasons displayed by bacct, bhist, and bjobs
    matches:
      - 'slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 ***'
      - 'TERM_ADMIN: job killed by root or LSF administrator.'
    ignores: ['slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT ***']

  - cause: mpi.launch
    match: 'are not enough slots available|All nodes which are allocated for this job are already filled|Your job failed to map|more
      processes than the ppr|Requested more processes \(\d+\) than there are available slots|There are no allocated resources for the
      application|not included in the current allocation|A request was made to bind that would require|A request was made to bind
      to|requested more processes than|No nodes are available for this
      job|hostfile was provided that contains at least one node not|The rankfile that was used claimed that a host|An invalid
      physical processor (?:ID|id) was returned'
    unless: 'at least one node does NOT'
    summary: the launcher has no room for that many processes
    advice: ['ask for no more processes than the allocation has, list each host as HOST:SLOTS, or pass --oversubscribe to mpirun']
    source:
      - Open MPI 4.1.8, orte/mca/rmaps/base/help-orte-rmaps-base.txt
      - PRRTE 4.1.0, src/mca/rmaps/base/help-prte-rmaps-base.txt
      - PRRTE 4.1.0, src/util/hostfile/help-hostfile.txt
      - Horovod 0.28.1, horovod/runner/common/util/hosts.py
    matches:
      - 'There are not enough slots available in the system to satisfy the 16'
      - 'A request was made to bind that would require binding'
      - 'An invalid physical processor id was returned when attempting to set'
    ignores: ['node1 slots=8']

  - cause: mpi.launch
    match: '(?:Unable to create step for job \d+|Unable to allocate resources): (?P<reason>\S.*)'
    unless: 'Invalid generic resource'
    summary: 'Slurm refused to start it: {reason}'
    advice: ['compare srun''s options with what the job was given (`scontrol show job`) and what the partition offers (`sinfo`)']
    source: Slurm 26.05.3, src/srun/launch.c
    matches:
      - 'srun: error: Unable to create step for job 77: More processors requested than permitted'
      - 'srun: error: Unable to create step for job 77: Job/step already completing or completed'
      - 'srun: error: Unable to allocate resources: Invalid partition name specified'
    ignores: ['srun: Job 77 step creation temporarily disabled, retrying']

  - cause: mpi.launch
    match: 'was unable to reliably start one or more daemons|daemon has unexpectedly failed after launch|[op]rted: command not
      found|[op]rted: not found|hydra_pmi_proxy: No such file|does not know how to route a message to the specified daemon|A
      daemon (?:\(pid \w+\) )?died unexpectedly|unable to (?:launch|run) bstrap.proxy|plm_(?:rsh|ssh)_agent. was set to a path|ssh
      not successful for host|could not connect to some hosts via ssh|Using hostfile at .* was not reachable via
      ssh|HYD\w+ .*: unable to (?:connect|create|launch)|horovod does not find an installed MPI|Launching horovod\w* task function
      was not successful|(?:ORTE|PRTE) has lost communication with its daemon|failed to complete a TCP connection|unable to complete
      a TCP connection|FORCE-TERMINATE AT |unable to find a valid launcher|[Ee]rror setting up
      the (?:bootstrap|boostrap) proxies|launcher .\w+. not installed|\): unrecognized
      launcher|pdsh@.*(?:rcmd: socket|connect: Connection refused|No such rcmd module)|HYDU_sock_connect .*unable to|unable to
      connect to server \S+ at port \d+ \(check for firewalls|CalledProcessError: Command .{1,3}ssh\W.*exit status 255'
    summary: the launcher could not start its daemon on another node
    advice: ['check that `ssh HOST which mpirun` works without a password for every host, and finds the same MPI']
    source:
      - Open MPI 4.1.8, orte/mca/errmgr/base/help-errmgr-base.txt
      - PRRTE 4.1.0, src/mca/errmgr/base/help-errmgr-base.txt
      - PRRTE 4.1.0, src/mca/plm/ssh/help-plm-ssh.txt
      - MPICH 5.0.1, src/pm/hydra/proxy/pmip.c
      - Intel MPI 2021.19.3, mpiexec
      - Horovod 0.28.1, horovod/runner/launch.py
      - Horovod 0.28.1, horovod/runner/driver/driver_service.py
      - DeepSpeed 0.19.5, deepspeed/launcher/runner.py
      - pdsh 2.34, pdsh.bin
    matches:
      - 'ORTE was unable to reliably start one or more daemons.'
      - 'Launching horovod task function was not successful:'
      - 'CalledProcessError: Command ''ssh node2 hostname'' returned non-zero exit status 255.'
      - 'The value of the MCA parameter "plm_ssh_agent" was set to a path'
      - 'ssh not successful for host node2:'
      - 'RuntimeError: could not connect to some hosts via ssh'
      - '[mpiexec@node1] main (mpiexec.c:17): unable to launch bstrap proxy'
      - '[mpiexec@node1] main (mpiexec.c:17): unable to find a valid launcher'
      - '[mpiexec@node1] HYDT_bsci_init (bsci_init.c:17): unrecognized launcher: shh'
    ignores: ['Daemon was launched on node2 - beginning to initialize']

  - cause: mpi.launch
    match: 'An error occurred in MPI_Init|Fatal error in (?:P?MPI|internal)_Init|It looks like (?:MPI_INIT|\w+_init|MPI runtime
      init) failed for some reason|Local abort before MPI_INIT completed|OPAL ERROR: (?:Unreachable in file|Not initialized in
      file)|selected pml \w+, but peer|appears to have been direct launched using|PMI2?(?:_Init failed|_Init returned)|Couldn.t find
      the specified plugin name for mpi/|Invalid MPI (?:type|plugin name)|At least one pair of MPI processes are unable to reach each
      other|srun: error: .*[Tt]ask launch for .* failed|srun: error: (?:timeout waiting for task launch|Application launch
      failed)|aborted before step completely launched|Cannot create context for mpi/|can not load PMIx
      library|error: * mpi/pmi\w+: .*(?:failed|[Cc]annot|Unable|timeout|invalid|unexpected)|PMI[Xx]_Init returned|PMIx_Init failed
      for the
      following|(?:ompi_mpi_init|ompi_rte_init|orte_ess_init|orte_init|opal_init|prte_init).* failed|MPIR_Init_thread\(\d+\)|No
      components were able to be opened in the \w+ framework|PML add procs failed|MPI_Init(?:_thread)?\(\) failed|was called before
      MPI_INIT was invoked|Attempting to use an MPI routine .*before
      initializing|help-\w+-\w+\.txt / mpi_init:startup:internal-failure|Unable to start a daemon on the local node'
    summary: MPI could not connect its processes
    advice:
      - 'start the job with the mpirun of the MPI that the program links; under srun, pass a type from `srun --mpi=list` that this MPI supports'
    source:
      - Open MPI 5.0.10, ompi/errhandler/errhandler_predefined.c
      - Open MPI 5.0.10, ompi/runtime/help-mpi-runtime.txt
      - Open MPI 4.1.8, orte/mca/ess/base/help-ess-base.txt
      - MPICH 5.0.1, src/mpi/errhan/errutil.c
      - MPICH 5.0.1, src/pmi/errnames.txt
      - Slurm 26.05.3, src/api/step_launch.c
      - Slurm 26.05.3, src/plugins/mpi/pmi2/agent.c
    matches:
      - '*** An error occurred in MPI_Init_thread'
      - '  orte_ess_init failed'
      - 'slurmstepd: error: mpi/pmi2: invalid PMI1 init command'
      - 'PMIx_Init failed for the following reason:'
      - 'PMIX_Init returned -25'
    ignores: ['MPI_Init took 0.4 s']

  - cause: mpi.launch
    match: '\[mpiexec@\S+ .*(?:error parsing (?:parameters|input array)|unrecognized argument)|(?:mpirun|mpiexec|prterun): Error:
      unknown option|unrecognized option was included on the \w+ command line'
    summary: the launcher does not understand its command line
    advice: ['Open MPI, MPICH and Intel MPI take different options: `mpirun --version` shows which this is, and `--help` what it takes']
    source:
      - MPICH 5.0.1, src/pm/hydra/mpiexec/mpiexec.c
      - Open MPI 4.1.8, opal/util/cmd_line.c
      - PRRTE 3.0.14, src/docs/show-help-files/help-cli.txt
    matches: ['[mpiexec@node1] main (mpiexec.c:17): error parsing parameters', 'mpirun: Error: unknown option "-ppn"']
    ignores: ['[mpiexec@node1] Launch arguments: /usr/bin/hydra_pmi_proxy']

  - cause: mpi.launch
    match: 'srun: error: task (?P<rank>\d+) launch failed'
    summary: Slurm could not start task {rank}
    advice: ['slurmstepd may say why in a line nearby; if not, ask an admin for the slurmd log of that node']
    explains: [mpi.launch]
    source: Slurm 26.05.3, src/api/step_launch.c
    matches: ['srun: error: task 3 launch failed: Unspecified error']
    ignores: ['srun: launching task 3']

  - cause: mpi.launch
    match: 'has detected an attempt to run as root'
    summary: Open MPI refuses to run as root
    advice: ['run as another user, or pass --allow-run-as-root inside a container']
    source:
      - Open MPI 4.1.8, orte/orted/orted_submit.c
      - PRRTE 4.1.0, src/mca/schizo/base/schizo_base_stubs.c
    matches: ['mpirun has detected an attempt to run as root.']
    ignores: ['Running pip as the root user']

  - cause: mpi.launch
    match: 'was unable to start the specified application|(?:Open RTE|PRTE) was unable to open the hostfile|(?:Open
      MPI|mpirun|mpiexec|orterun) does not support recursive calls|\[mpiexec@\S+ .*unable to open host file'
    summary: mpirun could not start the program, or read its host file
    advice: ['check that the path exists on every node, and that each option before the program is one of mpirun''s']
    source:
      - Open MPI 4.1.8, orte/tools/orterun/help-orterun.txt
      - Open MPI 4.1.8, orte/util/hostfile/help-hostfile.txt
      - Open MPI 4.1.8, orte/orted/orted_submit.c
      - PRRTE 4.1.0, src/util/hostfile/help-hostfile.txt
      - MPICH 5.0.1, src/pm/hydra/lib/utils/args.c
    matches:
      - 'Open RTE was unable to open the hostfile:'
      - 'PRTE was unable to open the hostfile:'
      - 'mpirun does not support recursive calls'
    ignores: ['launching the specified application']

  - cause: user.error
    role: exception
    match: 'was unable to (?:find the specified executable|launch the specified application)|HYDU_create_process .*execvp error'
    summary: mpirun could not find or run the program
    advice: ['check that it was built, that the path exists on every node, and that each option before it is one of mpirun''s']
    source:
      - Open MPI 4.1.8, orte/tools/orterun/help-orterun.txt
      - PRRTE 4.1.0, src/mca/schizo/prte/help-prun.txt
      - MPICH 5.0.1, src/pm/hydra/lib/utils/launch.c
    matches: ['mpirun was unable to find the specified executable file, and therefore']
    ignores: ['launching the specified application']

  # The next two follow a line that says only that the launch failed.
  - cause: mpi.launch
    match: '(?:error|fatal): .*Invalid generic resource \(gres\) specification'
    summary: Slurm has no such GPUs for this job or step
    advice: ['`sinfo -o "%P %G"` shows the types and counts; a step can ask only for what its job was given']
    explains: [mpi.launch]
    source: Slurm 26.05.3, src/common/slurm_errno.c
    matches: ['srun: error: Unable to create step for job 77: Invalid generic resource (gres) specification']
    ignores: ['GRES=gpu:a100:4']

  - cause: mpi.launch
    match: '(?:error|fatal): .*Unable to satisfy cpu bind request'
    summary: the step's CPU binding does not fit the job's CPUs
    advice: ['pass --cpu-bind=none to srun; a job submitted from inside another inherits its SLURM_CPU_BIND variables, so unset those']
    explains: [mpi.launch]
    source: Slurm 26.05.3, src/common/slurm_errno.c
    matches: ['srun: error: Task launch for StepId=77.0 failed on node gpu07: Unable to satisfy cpu bind request']
    ignores: ['cpu-bind=MASK - gpu07, task 0 0 [4242]: mask 0xf set']

  - cause: mpi.launch
    match: 'fatal: (?P<option>\S+) set by two different environment variables'
    summary: srun got two different values for {option} from its environment
    advice: ['unset one of the two variables that the message names; a job submitted from inside another inherits them']
    source: Slurm 26.05.3, src/common/slurm_opt.c
    matches: ['srun: fatal: cpus-per-task set by two different environment variables SLURM_CPUS_PER_TASK=4 != SLURM_TRES_PER_TASK=cpu=8']
    ignores: ['SLURM_CPUS_PER_TASK=4']
