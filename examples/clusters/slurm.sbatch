#!/usr/bin/env bash
# sbatch slurm.sbatch STUDY.yaml SHARED_FOLDER. If the job is requeued, the search resumes.
#SBATCH --nodes=2 --ntasks-per-node=1 --gpus-per-node=4 --cpus-per-task=32 --time=2:00:00 --requeue
set -euo pipefail

RAY_AUTH_TOKEN=$(openssl rand -hex 32)
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0
address=$(hostname --ip-address):6379

ray start --head --num-cpus="$SLURM_CPUS_PER_TASK" --include-dashboard=false
others=$((SLURM_NNODES - 1))
srun --nodes=$others --ntasks=$others --exclude="$SLURMD_NODENAME" \
    ray start --address="$address" --num-cpus="$SLURM_CPUS_PER_TASK" --block &
oncotune search "$1" --out "$2" --address "$address"
