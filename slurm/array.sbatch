#!/bin/bash
# Repeats a run three times, as an array whose tasks share one folder.
#
#   sbatch array.sbatch ./app input
#   pwrwrap-report energy/JOB
#
#SBATCH --array=1-3
#SBATCH --ntasks=2
#SBATCH --time=10
set -u

export PWRWRAP_STEPS=energy/$SLURM_ARRAY_JOB_ID
srun pwrwrap --tag "repeat=$SLURM_ARRAY_TASK_ID" "$@"
