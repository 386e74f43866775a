#!/bin/bash
# Profiles each step of a job, and prints the job's total and a row for each step.
#
#   sbatch steps.sbatch ./app input
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=10
set -u

# Each launch gets a run of its own in this folder, named by Slurm's ids.
export PWRWRAP_STEPS=energy/$SLURM_JOB_ID

srun --ntasks=2 --ntasks-per-node=1 pwrwrap --quiet --tag ranks=2 "$@"
srun pwrwrap --quiet --tag ranks=4 "$@"

pwrwrap-report "$PWRWRAP_STEPS"
