# For long jobs that resume from their own checkpoints.
version: 1
restartable: true
max-attempts: 10
backoff: 5s
# Longer than most evaluations, downloads and saves on one rank.
hang-timeout: 1h
stall-timeout: 1h
on:
  # Every later checkpoint would be of no use.
  - {cause: training.diverged, action: kill}
  # Its first save would replace the work of the earlier attempts.
  - {cause: checkpoint.not-resumed, action: kill}
  # The next attempt would get the same GPU.
  - {cause: hardware.*, action: repair, times: 1}
  # Give a late node time to come up.
  - {cause: rendezvous.timeout, action: retry, backoff: 30s}
