#!/usr/bin/env bash
# Runs a deck once for each dump, as a job array. Submit it from the project's folder:
#   sbatch --array=0-499%20 --cpus-per-task=8 scripts/dumps.slurm deck.yaml
# The deck has a param `dump`, and uses it in the name of every file that it writes, its checkpoint included.
#SBATCH --job-name=miniapp
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --time=00:30:00
#SBATCH --output=miniapp-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=USR1@300
set -euo pipefail

exec bash scripts/job.slurm "${@:?name a deck}" --set "dump=${SLURM_ARRAY_TASK_ID:?submit this with --array}"
