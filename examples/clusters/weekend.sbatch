#!/bin/bash
#SBATCH --nodes=5
#SBATCH --gpus-per-node=8
#SBATCH --time=24:00:00
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append

first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)

exec gpurun --policy resilient --hang-timeout 20m --stall-timeout 30m \
    --spares 1 --save-before 10m --save-signal USR1 --notify ./notify.sh -- \
    srun --nodes=4 --ntasks-per-node=1 \
    torchrun --nnodes=4 --nproc-per-node=8 --rdzv-backend=c10d --rdzv-endpoint="$first:29400" train.py "$@"
