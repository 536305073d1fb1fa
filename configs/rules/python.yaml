# Mistakes in the program or its command line. Any exception that no rule knows is user.error already;
# these are the ones that print no traceback, or that have a known fix.
version: 1
rules:
  - cause: user.error
    role: exception
    match: ': error: (?:unrecognized arguments|the following arguments are required|argument [-\w/]+: |ambiguous option|one of the
      arguments )|FATAL Flags parsing error|^Error: (?:No such option|Missing option|Missing argument|Invalid value for)|Could not
      override .|Could not consume arg'
    advice: ['correct the command line; the script''s --help lists what it takes']
    source:
      - CPython 3.11.7, Lib/argparse.py
      - absl-py 2.5.1, absl/app.py
      - Click 8.5.1, click/exceptions.py
      - Hydra 1.3.8, hydra/_internal/config_loader_impl.py
      - Fire 0.7.1, fire/core.py
    matches: ['main.py: error: unrecognized arguments: --epoch 3', 'main.py: error: the following arguments are required: --data']
    ignores: ['usage: main.py [-h] --data DATA']

  - cause: user.error
    role: exception
    match: ': can.t open file .|python[\d.]*(?:\.exe)?: No module named |Error while finding module specification for'
    advice: ['check the script''s path or the module''s name, and the working directory and environment on every node']
    source:
      - CPython 3.11.7, libpython3.11.so.1.0
      - CPython 3.11.7, Lib/runpy.py
    matches: ['python3: can''t open file ''/job/main.py'': [Errno 2] No such file or directory', '/env/bin/python: No module named trainer']
    ignores: ['optional dependency missing: No module named apex']

  # A shell script goes on after a missing command, so only a missing launcher is taken as the failure.
  - cause: user.error
    role: exception
    match: '\b(?:python[\d.]*|torchrun|deepspeed|accelerate|mpirun|mpiexec|srun|horovodrun): command not found|error:
      execve\(\): .*: (?:No such file|Permission denied)|: syntax error near unexpected token'
    advice: ['check the command and PATH; a batch job has to activate its environment itself']
    source:
      - Bash 5.2.15, execute_cmd.c
      - Bash 5.2.15, parse.y
      - Slurm 26.05.3, src/slurmd/slurmstepd/task.c
    matches: ['job.sh: line 12: torchrun: command not found']
    ignores: ['job.sh: line 3: module: command not found']

  - cause: user.error
    role: exception
    match: 'Expected to have finished reduction in the prior iteration'
    summary: some parameters got no gradient, so DDP never finished the last step's reduction
    advice:
      - 'use every parameter in the loss or freeze the unused ones (TORCH_DISTRIBUTED_DEBUG=DETAIL names them), or pass find_unused_parameters=True to DDP'
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/reducer.cpp
    matches: ['RuntimeError: Expected to have finished reduction in the prior iteration before starting a new one.']
    ignores: ['find_unused_parameters=True was specified in DDP constructor, but did not find any unused parameters']

  - cause: user.error
    role: exception
    match: 'Expected to mark a variable ready only once'
    summary: DDP got two gradients for one parameter in one step
    advice: ['with activation checkpointing pass use_reentrant=False, or give DDP static_graph=True; use no parameter outside forward()']
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/reducer.cpp
    matches: ['RuntimeError: Expected to mark a variable ready only once.']
    ignores: ['Reducer buckets have been rebuilt in this iteration.']

  - cause: user.error
    role: exception
    match: 'Default process group (?:has not been|is not) initialized'
    summary: torch.distributed was used before init_process_group
    advice:
      - 'call init_process_group first and start the script with torchrun; for a single process, replace SyncBatchNorm and DistributedSampler'
    source: PyTorch 2.16.0, torch/distributed/distributed_c10d.py
    matches: ['ValueError: Default process group has not been initialized, please make sure to call init_process_group.']
    ignores: ['Default process group initialized']

  - cause: user.error
    role: exception
    match: 'Expected all tensors to be on the same device'
    advice: ['move the model and every input to this rank''s device, and load checkpoints with map_location']
    source: PyTorch 2.6.0, aten/src/ATen/TensorIterator.cpp
    matches: ['RuntimeError: Expected all tensors to be on the same device, but found at least two devices, cuda:1 and cpu!']
    ignores: ['all tensors are on the same device']

  - cause: user.error
    role: exception
    match: 'An attempt has been made to start a new process before'
    summary: a spawned child ran the script's top level again
    advice: ['put the code that starts processes under `if __name__ == "__main__":`']
    source: CPython 3.11.7, Lib/multiprocessing/spawn.py
    matches: ['        An attempt has been made to start a new process before the']
    ignores: ['starting a new process']

  - cause: user.error
    role: exception
    match: '(?:Error: |\[Errno 24\] )Too many open files|received 0 items of ancdata'
    summary: a process ran out of file descriptors
    advice: ['raise `ulimit -n`, use fewer data loader workers, or call torch.multiprocessing.set_sharing_strategy("file_system")']
    source:
      - glibc 2.36, sysdeps/gnu/errlist.h
      - CPython 3.11.7, Lib/multiprocessing/reduction.py
    matches: ['OSError: [Errno 24] Too many open files', 'RuntimeError: received 0 items of ancdata']
    ignores: ['open files (-n) 1024']

  - cause: training.diverged
    match: '(?:Error|Exception): .*(?i:loss is (?:nan|inf|not finite|non-finite)|loss became (?:nan|inf)|nan loss detected|nan
      loss encountered|nan loss during|non-finite (?:loss|grad)|nan gradient|nan detected in|nan in the loss|found nan in|found
      inf in local|Unexpected result (?:nan|inf))|(?i:error: nan
      loss)|FloatingPointError: .*(?:[Ll]oss|[Nn]a[Nn]|gradient)|[Ll]oss is -?(?:nan|NaN|inf), stopping training|returned nan
      values in its|for gradients from .parameters. is non-finite|NanLossDuringTrainingError|Model diverged with loss|(?i:(?:loss
      is nan|nan loss detected|nan detected|loss diverged|loss exploded)[^=]{0,30}[,.!] (?:stop|abort|exit|terminat))|Invalid
      loss, terminating training|Tensor had (?:NaN|Inf) values'
    summary: the loss or a gradient is no longer finite
    source:
      - PyTorch 2.6.0, torch/csrc/autograd/engine.cpp
      - PyTorch 2.16.0, torch/nn/utils/clip_grad.py
      - Megatron Core 0.16.1, megatron/core/rerun_state_machine.py
      - TensorFlow 2.22.1, tensorflow/python/training/basic_session_run_hooks.py
      - Keras 3.16.0, keras/src/callbacks/terminate_on_nan.py
      - fairseq 0.12.2, fairseq/trainer.py
      - DETR 0.2, engine.py
    matches:
      - 'Loss is nan, stopping training'
      - 'RuntimeError: Function ''MulBackward0'' returned nan values in its 0th output.'
      - 'FloatingPointError: gradients are Nan/Inf'
    ignores: ['eval nan_batches=0 loss is 2.31']

  - cause: training.diverged
    match: 'Current loss scale already at minimum|Minimum loss scale reached'
    summary: fp16 gradients overflow even at the smallest loss scale
    advice: ['train in bf16, or resume from an earlier checkpoint with a lower learning rate']
    source:
      - DeepSpeed 0.19.5, deepspeed/runtime/fp16/loss_scaler.py
      - fairseq 0.12.2, fairseq/optim/amp_optimizer.py
    matches: ['Exception: Current loss scale already at minimum - cannot decrease scale anymore. Exiting run.']
    ignores: ['OVERFLOW! Rank 0 Skipping step. Attempted loss scale: 65536, reducing to 32768']

  - cause: user.error
    role: exception
    match: 'UnpicklingError: Weights only load failed'
    summary: torch.load refused a file that holds more than tensors, as it does by default since PyTorch 2.6
    advice: ['if you trust the file, pass weights_only=False to torch.load; or allow its types with torch.serialization.add_safe_globals']
    source: PyTorch 2.16.0, torch/serialization.py
    matches: ['_pickle.UnpicklingError: Weights only load failed. This file can still be loaded, to do so you have two options']
    ignores: ['FutureWarning: You are using `torch.load` with `weights_only=False`']

  - cause: user.error
    role: clue
    scope: anywhere
    match: 'Unsupported global: GLOBAL (?P<type>[\w.]+) was not an allowed global'
    note: the first type that torch.load refused is {type}
    explains: [user.error]
    source: PyTorch 2.16.0, torch/_weights_only_unpickler.py
    matches: ['WeightsUnpickler error: Unsupported global: GLOBAL argparse.Namespace was not an allowed global by default.']
    ignores: ['global step 7']

  - cause: user.error
    role: exception
    match: '^ModuleNotFoundError: No module named .(?P<module>\w+)'
    advice:
      - 'install {module} for the Python that runs the job, or add its folder to PYTHONPATH'
      - 'if it is installed, the job ran in another environment; a launcher keeps to the one that it was installed in, so use `python -m torch.distributed.run` for torchrun'
    source: CPython 3.11.7, libpython3.11.so.1.0
    matches: ['ModuleNotFoundError: No module named ''einops''']
    ignores: ['except ModuleNotFoundError:']

  - cause: user.error
    role: exception
    match: 'HTTP Error (?:407|502|503): |ProxyError[:(]'
    advice: ['if a proxy is set (http_proxy), hosts of the job itself must bypass it: set no_proxy=localhost,127.0.0.1 and the nodes'' names']
    source: CPython 3.11.7, Lib/urllib/error.py
    matches: ['urllib.error.HTTPError: HTTP Error 503: Service Unavailable']
    unless: 'Error: .*(?:huggingface|github|amazonaws)|^\s*(?:raise|except) '
    ignores: ['urllib.error.HTTPError: HTTP Error 404: Not Found']

  - cause: user.error
    role: clue
    match: '(?:Run .conda init. before|has not been properly configured to use) .conda activate'
    note: '`conda activate` failed earlier, so the job may have run in another environment; source conda''s etc/profile.d/conda.sh before it'
    explains: [user.error, library.mismatch]
    source:
      - conda 24.1.0, conda/cli/main_mock_activate.py
      - conda 4.12.0, conda/exceptions.py
    matches:
      - "CondaError: Run 'conda init' before 'conda activate'"
      - "CommandNotFoundError: Your shell has not been properly configured to use 'conda activate'."
    ignores: ["CondaError: Run 'conda init' before 'conda deactivate'"]

  # Hydra prints these around the exception.
  - cause: user.error
    role: clue
    match: 'Error executing job with overrides: (?P<overrides>\[.+\])'
    note: Hydra ran the failed job with the overrides {overrides}
    explains: ['*']
    source: Hydra 1.3.8, hydra/core/utils.py
    matches: ['Error executing job with overrides: [''lr=0.1'']']
    ignores: ['Error executing job with overrides: []']

  - cause: user.error
    role: clue
    scope: anywhere
    match: '^\s*full_key: (?P<key>\S+)'
    note: the key in the configuration is {key}
    explains: [user.error]
    source: OmegaConf 2.4.0, omegaconf/_utils.py
    matches: ['    full_key: model.depth']
    ignores: ['full_key=None']

  - cause: user.error
    role: exception
    match: '^Error merging override |^In .\S+: Could not (?:find|load) .|^Cannot find primary config'
    source:
      - Hydra 1.3.8, hydra/_internal/config_loader_impl.py
      - Hydra 1.3.8, hydra/_internal/defaults_list.py
    matches: ['Error merging override lr=fast', "In 'config': Could not find 'model/huge'"]
    ignores: ['Merging override lr=0.1']

  - cause: user.error
    role: clue
    scope: anywhere
    match: '^(?P<reason>Key .\S+ (?:is not in struct|not in .\w+.)|Value .* could not be converted to \w+)'
    note: '{reason}'
    explains: [user.error]
    source:
      - OmegaConf 2.4.0, omegaconf/dictconfig.py
      - OmegaConf 2.4.0, omegaconf/nodes.py
    matches: ["Key 'depht' not in 'Config'", 'Value ''fast'' of type ''str'' could not be converted to Float']
    ignores: ['Key ''depth'' is in struct']

  - cause: user.error
    role: clue
    match: 'Trial task failed for trial (?P<trial>\S+)'
    note: the trial that failed is {trial}
    explains: ['*']
    source: Ray 2.61.0, ray/tune/execution/tune_controller.py
    matches: ['ERROR tune_controller.py:1331 -- Trial task failed for trial train_7f3a_00002']
    ignores: ['Trial train_7f3a_00002 completed']
  - cause: user.error
    role: clue
    scope: anywhere
    match: 'which did not receive grad for rank (?P<rank>\d+): (?P<which>.{1,80})'
    note: 'these parameters got no gradient: {which}'
    explains: [user.error]
    source: PyTorch 2.6.0, torch/csrc/distributed/c10d/reducer.cpp
    matches: ['Parameter indices which did not receive grad for rank 3: 4 5']
    ignores: ['Parameter indices which did not receive grad']
