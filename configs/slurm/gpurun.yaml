# A site's policy, for /etc/gpurun/gpurun.yaml. Only root may be able to write it.
version: 1
# The hooks only log a fault that is not listed here.
drain: [hardware.gpu, driver.mismatch]
on:
  # For a batch job that is restartable, or still starting up.
  - {cause: hardware.gpu, action: requeue, times: 2}
