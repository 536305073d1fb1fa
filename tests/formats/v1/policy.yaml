# Format 1, with every key. Never change this file.
version: 1
extends: resilient
allow: [slower, renumber]
apply: ['backend:nccl->gloo', A=b]
restartable: false
max-attempts: 4
backoff: 2s
refill-after: 2h
grace: 1m30s
rendezvous-timeout: 10m
hang-timeout: none
silence-timeout: 600
progress-pattern: 'step \d+'
check: true
end-leftovers: true
observe: true
report: out.json
plugin: []
rules: [rules.yaml]
coordinator: node0:61000
members: 2
member: 1
key-file: key
drain: [hardware.*]
no-history: true
no-agent: true
quiet: true
on:
  - {cause: [hardware.gpu, site.old], action: requeue, times: 1}
  - {cause: memory.gpu-oom, action: retry, backoff: 500ms, env: {A: "1", B: null}, args: {--batch-size: halve}}
  - {cause: training.diverged, action: kill, run: [./page, oncall]}
  - {cause: nccl.*, action: annotate, run: cat >seen.json}
  - {cause: "*", action: repair}
