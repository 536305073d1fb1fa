# For long jobs that resume from their own checkpoints.
version: 1
restartable: true
max-attempts: 10
backoff: 5s
on:
  # The next attempt would get the same GPU.
  - {cause: hardware.*, action: repair, times: 1}
  # Give a late node time to come up.
  - {cause: rendezvous.timeout, action: retry, backoff: 30s}
