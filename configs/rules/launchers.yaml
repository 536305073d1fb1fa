# What launchers and shells say about a process that has ended. torchrun's report is read by gpurun itself.
version: 1
rules:
  - cause: unknown
    role: outcome
    bystander: true
    match: 'ChildFailedError(?::|$)|ProcessRaisedException(?::|$)|CalledProcessError:
      Command .*(?:python|torchrun|deepspeed|mpirun|srun|accelerate).* returned non-zero exit status|exits with return
      code = [1-9]|Worker group failed|Horovod detected that one or more processes exited|mpirun failed with exit code'
    unless: '\[.(?:ninja|which|git|\S*(?:gcc|g\+\+|nvcc|ptxas)).,'
    summary: the job failed, and no known error says why
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/multiprocessing/errors/__init__.py
      - PyTorch 2.16.0, torch/multiprocessing/spawn.py
      - CPython 3.11.7, Lib/subprocess.py
      - DeepSpeed 0.19.5, deepspeed/launcher/launch.py
      - Horovod 0.28.1, horovod/runner/gloo_run.py
    matches:
      - 'torch.distributed.elastic.multiprocessing.errors.ChildFailedError: '
      - '[ERROR] [launch.py:321:sigkill_handler] [''python'', ''main.py''] exits with return code = 1'
    ignores: ['[INFO] [launch.py:347:main] Process 4242 exits successfully.']

  - cause: unknown
    role: outcome
    bystander: true
    match: 'detected that one or more processes exited with non-zero status|Primary job +terminated normally, but|BAD TERMINATION
      OF ONE OF YOUR APPLICATION|Test CUDA failure \S+:\d|pid \d+: Test failure |srun: Job step aborted|srun: Force Terminated'
    summary: the job failed, and no known error says why
    source:
      - Open MPI 4.1.8, orte/tools/orterun/help-orterun.txt
      - PRRTE 4.1.0, src/mca/schizo/prte/help-prun.txt
      - MPICH 5.0.1, src/pm/hydra/mpiexec/pmiserv_cb.c
      - nccl-tests 2.19.6, src/common.h
      - Slurm 26.05.3, src/api/step_launch.c
    matches:
      - 'mpirun detected that one or more processes exited with non-zero status, thus causing'
      - ' .. node1 pid 4242: Test failure main.cu:90'
      - 'srun: Job step aborted: Waiting up to 32 seconds for job step to finish.'
    ignores: ['srun: job 77 has been allocated resources']

  # Outcomes that name a rank or a host. The first of them names the process for an error that shows neither.
  # DeepSpeed's "exits with return code" is not among them: it shows the command of its last rank, whichever failed.
  - cause: unknown
    role: outcome
    match: 'srun: error: (?P<host>[\w.-]+): tasks? (?P<rank>\d+)[\d,-]*: Exited with exit code (?P<status>[1-9]\d*)'
    summary: task {rank} exited with status {status} and no known error
    source: Slurm 26.05.3, src/srun/launch.c
    matches: ['srun: error: gpu07: tasks 0-3: Exited with exit code 1']
    ignores: ['srun: gpu07: tasks 0-3: Completed']

  - cause: unknown
    role: outcome
    match: '(?:Process name: +\[(?:\[\d+,\d+\]|\S+@\d+),|MPI_ABORT was invoked on rank |application called MPI_Abort\(.*\) -
      process |\*\*\* reported by process \[\d+,)(?P<rank>\d+)'
    summary: a rank failed, and no known error says why
    source:
      - Open MPI 4.1.8, orte/tools/orterun/help-orterun.txt
      - Open MPI 5.0.10, ompi/mpi/help-mpi-api.txt
      - Open MPI 5.0.10, ompi/errhandler/help-mpi-errors.txt
      - MPICH 5.0.1, src/mpi/init/init_impl.c
    matches:
      - '  Process name: [[4711,1],3]'
      - 'MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD'
      - 'application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3'
    ignores: ['Process name: python']

  - cause: unknown
    role: outcome
    match: 'has exited due to process rank (?P<rank>\d+) with PID'
    summary: a rank exited without MPI_Finalize, and no known error says why
    source:
      - Open MPI 4.1.8, orte/tools/orterun/help-orterun.txt
      - PRRTE 4.1.0, src/mca/schizo/prte/help-prun.txt
    matches: ['mpirun has exited due to process rank 3 with PID 0 on']
    ignores: ['process rank 3 with PID 4242 has started']

  # Open MPI 5 breaks this line in two.
  - cause: unknown
    role: outcome
    match: 'noticed that process rank (?P<rank>\d+) with PID \d+ on node (?P<host>\S+) exited on\s*$'
    summary: a rank died of a signal
    source: PRRTE 4.1.0, src/mca/schizo/prte/help-prun.txt
    matches: ['prterun noticed that process rank 3 with PID 4242 on node gpu07 exited on']
    ignores: ['mpirun noticed that process rank 3 with PID 0 on node gpu07 exited on signal 9 (Killed).']

  - cause: process.crashed
    role: crash
    match: '^signal (?P<signal>(?:9|11|7|4|8|6) \([^)]*\))\.$'
    summary: a rank died of signal {signal}
    source: PRRTE 4.1.0, src/mca/schizo/prte/help-prun.txt
    matches: ['signal 9 (Killed).']
    ignores: ['signal 9 (Killed) is not handled']

  - cause: unknown
    role: outcome
    bystander: true
    match: 'CANCELLED AT \S+ DUE TO TASK FAILURE|ON \S+ FAILED \(non-zero exit code'
    summary: a task failed, and no known error says why
    source: Slurm 26.05.3, src/slurmd/slurmstepd/req.c
    matches: ['slurmstepd: error: *** STEP 77.0 ON gpu07 CANCELLED AT 2026-01-02T03:04:05 DUE TO TASK FAILURE ***']
    ignores: ['slurmstepd: error: *** JOB 77 ON gpu07 CANCELLED AT 2026-01-02T03:04:05 ***']

  # Intel MPI lists every rank, and MPICH one process.
  - cause: unknown
    role: outcome
    match: '= +(?:RANK (?P<rank>\d+) )?PID \d+ RUNNING AT (?P<host>[\w.-]+)'
    summary: a process failed, and no known error says why
    source:
      - MPICH 5.0.1, src/pm/hydra/mpiexec/pmiserv_cb.c
      - Intel MPI 2021.19.3, hydra_pmi_proxy
    matches: ['=   RANK 3 PID 4242 RUNNING AT gpu07', '=   PID 4242 RUNNING AT gpu07']
    ignores: ['PID 4242 is running at nice 5']

  - cause: unknown
    role: outcome
    match: 'pdsh@\S+ (?P<host>[\w.-]+): ssh exited with exit code'
    summary: the job failed on {host}, and no known error says why
    source: pdsh 2.34, pdsh.bin
    matches: ['pdsh@login1: gpu07: ssh exited with exit code 1']
    ignores: ['pdsh@login1: gpu07: connected']

  - cause: process.crashed
    role: crash
    match: 'KILLED BY SIGNAL: (?:4|6|7|8|11) \((?P<signal>[^)]*)\)'
    summary: 'a rank died of a signal: {signal}'
    # The launcher then kills the others, and may list them first.
    explains: [process.crashed]
    source: Intel MPI 2021.19.3, hydra_pmi_proxy
    matches: ['=   KILLED BY SIGNAL: 11 (Segmentation fault)']
    ignores: ['=   KILLED BY SIGNAL: 9 (Killed)']

  - cause: unknown
    role: outcome
    match: '[Pp]rocess (?P<rank>\d+) terminated with exit code (?P<status>[1-9]\d*)'
    summary: a rank exited with status {status} and no known error
    source: PyTorch 2.16.0, torch/multiprocessing/spawn.py
    matches: ['torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with exit code 3']
    ignores: ['process 1 terminated with exit code 0']

  # Wrappers that a parent raises after a worker's own error.
  - cause: unknown
    role: outcome
    bystander: true
    match: 'Engine core initialization failed|EngineDeadError(?::|$)|Engine process failed to
      start|AsyncEngineDeadError: |MQEngineDeadError: |WorkerProc initialization failed|Engine core proc(?:ess)? \S+ died
      unexpectedly|Worker proc \S+ died unexpectedly|TrainingFailedError: |Error: Training failed due to (?:worker errors|controller
      error)|TuneError: \(.Trials did not complete'
    summary: a worker process failed, and no known error says why
    advice: ['the worker''s own error is printed before this one; pass the whole log, or the workers'' logs, to `gpurun diagnose`']
    source:
      - vLLM 0.36.0, vllm/v1/engine/utils.py
      - vLLM 0.36.0, vllm/v1/executor/multiproc_executor.py
      - vLLM 0.36.0, vllm/v1/utils.py
      - vLLM 0.6.6, vllm/entrypoints/openai/api_server.py
      - Ray 2.61.0, ray/train/v2/api/exceptions.py
      - Ray 2.61.0, ray/tune/tune.py
    matches:
      - 'RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}'
      - 'RuntimeError: Engine core process EngineCore_DP1 died unexpectedly.'
      - 'WorkerGroupError: Training failed due to worker errors:'
      - 'ControllerError: Training failed due to controller error:'
    ignores: ['Initializing a V1 LLM engine with config']

  - cause: process.crashed
    role: abort
    match: 'noticed that process rank (?P<rank>\d+) with PID \d+ on node (?P<host>\S+) exited on signal 6 '
    summary: a rank aborted in native code
    source: Open MPI 4.1.8, orte/tools/orterun/help-orterun.txt
    matches: ['mpirun noticed that process rank 3 with PID 0 on node gpu07 exited on signal 6 (Aborted).']
    ignores: ['mpirun noticed that process rank 3 with PID 0 on node gpu07 exited on signal 15 (Terminated).']

  - cause: process.crashed
    role: abort
    match: 'srun: error: (?P<host>[\w.-]+): tasks? (?P<tasks>(?P<rank>\d+)[\d,-]*): Aborted'
    summary: task {tasks} aborted in native code
    source:
      - Slurm 26.05.3, src/srun/launch.c
      - glibc 2.36, sysdeps/generic/siglist.h
    matches: ['srun: error: gpu07: task 2: Aborted (core dumped)']
    ignores: ['srun: Job step aborted']

  - cause: process.crashed
    role: consequence
    bystander: true
    match: 'A worker died or was killed while executing|BrokenProcessPool: |DataLoader worker \(pid\(s\) [\d, ]+\) exited
      unexpectedly|One of the subprocesses has abruptly died'
    summary: a worker process died without an error of its own
    advice: ['see `dmesg` for a kill or a fault; running the work in the main process (num_workers=0) shows its error']
    source:
      - PyTorch 2.16.0, torch/utils/data/dataloader.py
      - CPython 3.11.7, Lib/concurrent/futures/process.py
      - Ray 2.9.3, ray/core/src/ray/raylet/raylet
      - Datasets 5.2.0, datasets/utils/py_utils.py
    matches: ['RuntimeError: DataLoader worker (pid(s) 311, 312) exited unexpectedly']
    ignores: ['DataLoader worker 3 started']

  - cause: process.crashed
    role: crash
    bystander: true
    match: 'The actor died unexpectedly before finishing|ActorUnavailableError: The actor|The worker died unexpectedly while executing'
    summary: a Ray worker died without an error of its own
    advice: ['see the worker''s log in Ray''s log folder, and `dmesg` on its node for a kill or a fault']
    source: Ray 2.61.0, ray/exceptions.py
    matches: ['ray.exceptions.ActorDiedError: The actor died unexpectedly before finishing this task.']
    ignores: ['ray.exceptions.ActorDiedError: The actor died because of an error raised in its creation task']

  - cause: process.crashed
    role: crash
    match: '(?:[Pp]rocess|noticed that process rank) (?P<rank>\d+) (?:terminated with signal|with PID \d+ on node (?P<host>\S+)
      exited on signal) (?P<signal>SIG(?:KILL|SEGV|BUS|ILL|FPE)|(?:9|11|7|4|8) \([^)]*\))'
    summary: a rank died of signal {signal}
    source:
      - PyTorch 2.16.0, torch/multiprocessing/spawn.py
      - Open MPI 4.1.8, orte/tools/orterun/help-orterun.txt
    matches:
      - 'ProcessExitedException: process 2 terminated with signal SIGSEGV'
      - 'mpirun noticed that process rank 3 with PID 0 on node gpu07 exited on signal 9 (Killed).'
    ignores: ['mpirun noticed that process rank 3 with PID 0 on node gpu07 exited on signal 15 (Terminated).']

  - cause: process.crashed
    role: crash
    match: 'srun: error: (?P<host>[\w.-]+): tasks? (?P<tasks>(?P<rank>\d+)[\d,-]*): (?P<signal>Segmentation fault|Bus error|Illegal
      instruction|Floating point exception|Killed)'
    summary: 'task {tasks} died of a signal: {signal}'
    source:
      - Slurm 26.05.3, src/srun/launch.c
      - glibc 2.36, sysdeps/generic/siglist.h
    matches: ['srun: error: gpu07: task 2: Segmentation fault (core dumped)']
    ignores: ['srun: error: gpu07: task 2: Terminated']

  - cause: process.crashed
    role: crash
    match: 'exits with return code = -9\b|died with <Signals\.SIGKILL|is killed by signal: Killed|(?::
      line \d+: +\d+|^\[\d+\]\+? +\d*) Killed |(?:it/s|s/it)[^\]]*\]Killed|terminated with code -9\b|died, exit code: -9\b|EXIT
      STRING: Killed|KILLED BY SIGNAL: 9|[Cc]ommand (?:killed|terminated) by signal 9\b'
    unless: 'Killed +(?:nohup )?(?:nvidia-smi|tensorboard|dcgmi|sleep|tail|watch)\b'
    summary: a process was ended by SIGKILL, and the log does not say by whom
    advice: ['see `dmesg` and the scheduler''s accounting (sacct) for who sent SIGKILL']
    source:
      - Bash 5.2.15, jobs.c
      - DeepSpeed 0.19.5, deepspeed/launcher/launch.py
      - CPython 3.11.7, Lib/subprocess.py
      - PyTorch 2.6.0, torch/csrc/DataLoader.cpp
      - Lightning 2.6.6, lightning_fabric/strategies/launchers/subprocess_script.py
      - vLLM 0.6.6, vllm/executor/multiproc_worker_utils.py
      - MPICH 5.0.1, src/pm/hydra/mpiexec/mpiexec.c
      - GNU time 1.9, src/time.c
    matches:
      - 'run.sh: line 9:  4242 Killed                  python main.py'
      - 'RuntimeError: DataLoader worker (pid 311) is killed by signal: Killed.'
    ignores: ['Killed 3 stale processes']

  - cause: process.crashed
    role: crash
    match: 'exits with return code = -(?:11|7|8)\b|died with <Signals\.SIG(?:SEGV|BUS|FPE)|is killed by signal: (?:Segmentation
      fault|Floating point)|Fatal Python error: (?:Segmentation fault|Bus error|Floating.point)|(?:^|\]|\d +|Signal: |EXIT
      STRING: )(?:Segmentation fault|Bus error|Floating point exception)(?: *$|  | \(|: \d)|\d Floating point exception\S|Caught signal (?:11|7|8) \(|SIGSEGV
      received at|Unexpected segmentation fault encountered|Segfault encountered|Windows fatal exception: access
      violation|terminated with code -(?:11|7)\b|died, exit code: -(?:11|7)\b|Command terminated by signal (?:11|7|8)\b|`(?:Segmentation
      fault|Erroneous arithmetic operation|Access to an undefined portion of a memory object)` is detected by'
    summary: a process died of a fault in native code
    advice: ['`python -X faulthandler` shows the Python line; check that compiled extensions were built for this PyTorch']
    source:
      - glibc 2.36, sysdeps/generic/siglist.h
      - CPython 3.11.7, libpython3.11.so.1.0
      - PyTorch 2.6.0, torch/csrc/DataLoader.cpp
      - Open MPI 5.0.10, opal/util/stacktrace.c
      - UCX 1.22.0, src/ucs/debug/debug.c
      - Ray 2.61.0, ray/_raylet.so
      - PaddlePaddle 0053ffb, paddle/fluid/platform/init.cc
    matches:
      - 'Fatal Python error: Segmentation fault'
      - 'FatalError: `Segmentation fault` is detected by the operating system.'
      - 'Segmentation fault (core dumped)'
      - 'run.sh: line 9:  4242 Bus error               (core dumped) python main.py'
      - 'run.sh: line 9:  4242 Floating point exception(core dumped) ./solve'
    ignores: ['Segmentation fault handler installed']

  - cause: process.crashed
    role: crash
    match: '(?:^|\d +|Signal: |error: |signal: )Illegal instruction(?:\.? *$|  | \(|: \d)|`Illegal instruction` is detected by|exits with return code = -4\b|died
      with <Signals\.SIGILL'
    summary: a process died of an illegal CPU instruction
    advice: ['a library uses instructions that this CPU lacks: install a build for this CPU']
    source:
      - glibc 2.36, sysdeps/generic/siglist.h
      - PaddlePaddle 0053ffb, paddle/fluid/platform/init.cc
    matches: ['Illegal instruction (core dumped)', 'FatalError: `Illegal instruction` is detected by the operating system.']
    ignores: ['CUDA error: an illegal instruction was encountered']

  - cause: process.crashed
    role: abort
    match: 'terminate called (?:after throwing|without an active|recursively)|Fatal Python error:
      Aborted|(?:^|\d +|: )Aborted(?: +\(core dumped\)| \(6\)|  | *$)|exits with return code = -6\b|died
      with <Signals\.SIGABRT|terminated with signal SIGABRT|EXIT STRING: Aborted|is killed by signal: Aborted|SIGABRT received
      at|double free or corruption|corrupted size vs\. prev_size|corrupted double-linked list|free\(\): invalid |munmap_chunk\(\):
      invalid|stack smashing detected'
    summary: a process aborted in native code
    advice: ['the lines before the abort usually say why; `python -X faulthandler` shows the Python line']
    source:
      - GCC 12, libstdc++.so.6
      - glibc 2.36, sysdeps/generic/siglist.h
      - glibc 2.36, malloc/malloc.c
      - glibc 2.36, debug/stack_chk_fail.c
    matches: ['terminate called after throwing an instance of ''std::runtime_error''', 'Aborted (core dumped)']
    ignores: ['Aborted 2 requests']

  - cause: scheduler.stopped
    role: stop
    bystander: true
    scope: warnings
    match: 'Received (?P<signal>[\w.]+) death signal'
    unless: 'Received (?:1|Signals\.SIGHUP) death'
    summary: the launcher was stopped from outside by signal {signal}
    source: PyTorch 2.16.0, torch/distributed/elastic/agent/server/api.py
    matches: ['Received 15 death signal, shutting down workers']
    ignores: ['Received 15 samples']

  - cause: scheduler.stopped
    role: stop
    bystander: true
    scope: warnings
    match: 'Received (?:1|Signals\.SIGHUP) death signal|closing signal SIGHUP|SignalException: Process \d+ got signal: 1\b'
    summary: the launcher got SIGHUP, as when its terminal or ssh session closes
    advice: ['run the job under tmux, setsid or a scheduler; nohup is not enough, since torchrun installs its own handler for SIGHUP']
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/agent/server/api.py
      - PyTorch 2.16.0, torch/distributed/elastic/multiprocessing/api.py
    matches: ['Received 1 death signal, shutting down workers']
    ignores: ['Received 15 death signal, shutting down workers']

  - cause: scheduler.stopped
    role: stop
    bystander: true
    match: 'SignalException: Process \d+ got signal: (?:[2-9]|1\d)|^KeyboardInterrupt(?::|\s*$)|exits with return
      code = -(?:15|2|1)\b|died with <Signals\.SIG(?:TERM|INT|HUP)|terminated with signal SIG(?:TERM|INT|HUP)|exited on
      signal (?:15|2|1) |: line \d+: +\d+
      Terminated +.*(?:python|torchrun|deepspeed|accelerate|mpirun)|(?:^|\]\s?)Terminated\s*$|^User defined signal [12]\s*$|^CPU time limit exceeded|[Cc]ommand (?:killed|terminated) by signal (?:15|2)\b|SIGTERMException|SIGTERM received at|is killed
      by signal: Terminated|forrtl: error \((?:78|69)\): process (?:killed|interrupted)|EXIT
      STRING: (?:Terminated|Interrupt|Hangup)|KILLED BY SIGNAL: (?:15|2|1)\b|\] Received SIGTERM: 15|Forwarding signal (?:15|2) to
      job|`Termination signal` is detected by'
    summary: the job was stopped by a signal from outside
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/multiprocessing/api.py
      - glibc 2.36, sysdeps/generic/siglist.h
      - Lightning 2.6.6, pytorch_lightning/trainer/connectors/signal_connector.py
      - MPICH 5.0.1, src/pm/hydra/mpiexec/mpiexec.c
      - PRRTE 4.1.0, src/prted/prte.c
      - Intel MPI 2021.19.3, libmpifort.so
      - DeepSpeed 0.19.5, deepspeed/launcher/launch.py
      - PaddlePaddle 0053ffb, paddle/fluid/platform/init.cc
    matches:
      - 'torch.distributed.elastic.multiprocessing.api.SignalException: Process 4242 got signal: 15'
      - 'FatalError: `Termination signal` is detected by the operating system.'
      - 'KeyboardInterrupt'
      - '[rank: 2] Received SIGTERM: 15'
      - 'YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Terminated (signal 15)'
    ignores: ['except KeyboardInterrupt:']

  # A launcher ends its ranks with SIGTERM after a failure, but passes on SIGINT only when it got one.
  - cause: scheduler.stopped
    role: stop
    bystander: true
    scope: warnings
    match: 'closing signal SIGINT|Detected KeyboardInterrupt, attempting graceful|exiting program after receiving SIGTERM|Main process
      received SIG(?:TERM|INT), exiting'
    summary: the job was stopped by a signal from outside
    source:
      - PyTorch 2.16.0, torch/distributed/elastic/multiprocessing/api.py
      - Lightning 2.6.6, pytorch_lightning/trainer/call.py
      - Megatron-LM 0.19.0, megatron/training/training.py
      - DeepSpeed 0.19.5, deepspeed/launcher/launch.py
    matches: ['Sending process 4242 closing signal SIGINT', '[INFO] [launch.py:324:sigkill_handler] Main process received SIGINT, exiting']
    ignores: ['Sending process 4242 closing signal SIGTERM']

  - cause: user.error
    role: exception
    match: 'Unsupported nproc_per_node value|Hostfile (?:contains a bad entry|is empty or not formatted)'
    advice: ['correct the launcher''s arguments']
    source:
      - PyTorch 2.16.0, torch/distributed/run.py
      - DeepSpeed 0.19.5, deepspeed/launcher/runner.py
    matches: ['ValueError: Unsupported nproc_per_node value: ']
    ignores: ['nproc_per_node   : 8']

  # Cray's PALS publishes no source, so these are from its output in public logs.
  - cause: unknown
    role: outcome
    match: '(?P<host>[\w.-]+): rank (?P<rank>\d+) exited with code (?P<status>[1-9]\d*)'
    summary: rank {rank} exited with status {status} and no known error
    source: &pals HPE Cray PALS, output of mpiexec
    matches: ['x1c0s1b0n0.hsn.cluster: rank 3 exited with code 1']
    ignores: ['x1c0s1b0n0: rank 3 exited with code 0']
  - cause: process.crashed
    role: crash
    match: '(?P<host>[\w.-]+): rank (?P<rank>\d+) died from signal (?P<signal>4|7|8|9|11)\b'
    summary: a rank died of signal {signal}
    source: *pals
    matches: ['x1c0s1b0n0: rank 3 died from signal 11 and dumped core']
    ignores: ['x1c0s1b0n0: rank 3 died from signal 15']
  - cause: process.crashed
    role: abort
    match: '(?P<host>[\w.-]+): rank (?P<rank>\d+) died from signal 6\b'
    summary: a rank aborted in native code
    source: *pals
    matches: ['x1c0s1b0n0: rank 3 died from signal 6 and dumped core']
    ignores: ['x1c0s1b0n0: rank 3 died from signal 9']
  - cause: scheduler.stopped
    role: stop
    bystander: true
    match: 'rank \d+ died from signal (?:15|2|1)\b'
    summary: the job was stopped by a signal from outside
    source: *pals
    matches: ['x1c0s1b0n0: rank 0 died from signal 15']
    ignores: ['x1c0s1b0n0: rank 0 died from signal 11']
