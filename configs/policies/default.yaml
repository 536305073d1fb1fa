# Every policy builds on this one.
version: 1
max-attempts: 3
grace: 40s
refill-after: 1h
on:
  # End a job only on proof. Retry with a permitted correction, or if the job is restartable.
  - {cause: "*", action: repair}
