# A project's policy, found in the working folder. `run` and `env` count only with `--policy gpurun.yaml`.
version: 1
extends: default
restartable: true
allow: [slower]
hang-timeout: 30m
on:
  # The first matching entry wins, then those of the policy that this one extends.
  - {cause: hardware.*, action: kill, run: [tee, hardware-report.json]}
  - {cause: memory.gpu-oom, action: retry, times: 2, args: {--batch-size: halve}}
  - {cause: nccl.transport, action: retry, backoff: 30s, env: {NCCL_IB_TIMEOUT: "22"}}
