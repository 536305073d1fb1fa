#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=USR1@120
#
# One gpurun on each node. They find each other through Slurm, and retry together.
#
#   sbatch --gpus-per-node=8 train.sbatch train.py --lr 3e-4
master=${MASTER_ADDR:-$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)}
srun gpurun --policy resilient -- \
    torchrun --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node="${SLURM_GPUS_ON_NODE:-1}" \
    --rdzv-backend=c10d --rdzv-endpoint="$master:29400" --rdzv-id="$SLURM_JOB_ID" "$@"
