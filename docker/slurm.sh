#!/usr/bin/env bash
# Trains until the run has finished, over as many allocations as that takes. The arguments are those
# of `tarmill train`, and sbatch's own options replace the ones below.
#
#   sbatch --nodes 4 docker/slurm.sh RECIPE data.train=SHARDS --device cuda
#
#SBATCH --job-name=tarmill
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=24:00:00
# Ten minutes before that, the ranks are told to checkpoint and to exit with status 75.
#SBATCH --signal=USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

# Some versions of srun do not inherit the processors.
srun --kill-on-bad-exit=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" tarmill train "$@"
status=$?
# srun gives its tasks' highest status, so one that was killed (137) hides the others' 75.
# That is tried a few times only, as it may be for lack of memory.
if ((status == 75 || (status == 137 && ${SLURM_RESTART_COUNT:-0} < 10))); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
