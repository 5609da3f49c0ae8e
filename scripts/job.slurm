#!/usr/bin/env bash
# Runs a deck. Submit it from the project's folder, after scripts/build.
#   CPU node:  sbatch --cpus-per-task=32 scripts/job.slurm inputs/input.yaml
#   GPU node:  sbatch --gpus=1 scripts/job.slurm inputs/input.yaml
#   MPI:       sbatch --nodes=4 --ntasks=8 --cpus-per-task=16 scripts/job.slurm inputs/input.yaml
# Several tasks need a build with MPI, also on GPUs: scripts/build cuda miniapp -DMINIAPP_MPI=ON.
# A deck with a checkpoint is saved five minutes before the time limit, and the job requeued to go on from it.
# Further arguments go to miniapp. MINIAPP names a program other than the one chosen below.
#SBATCH --job-name=miniapp
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --time=00:30:00
#SBATCH --output=miniapp-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=USR1@300
set -euo pipefail

preset=openmp
((${SLURM_NTASKS:-1} == 1)) || preset=mpi
[[ -z ${SLURM_JOB_GPUS:-}${SLURM_GPUS_ON_NODE:-} ]] || preset=cuda

# The OpenMP runtime reads these before the program starts, so only a script can bind its threads.
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1} OMP_PROC_BIND=spread OMP_PLACES=cores

status=0
# srun does not inherit --cpus-per-task from sbatch in every version of Slurm.
srun --cpus-per-task="$OMP_NUM_THREADS" "${MINIAPP:-build/$preset/miniapp}" \
  --restart --report "miniapp-${SLURM_JOB_ID}.json" "${@:-inputs/input.yaml}" || status=$?
# The last task of an array has the array's own number, which alone would name all its tasks.
job=$SLURM_JOB_ID
[[ -z ${SLURM_ARRAY_JOB_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
if ((status == 75)); then scontrol requeue "$job"; fi
exit "$status"
