#!/bin/bash
# Leaves the merging to a dependent job of one CPU, which runs however this one ends: also after an
# abort, scancel or the time limit. The report is then in energy/JOB/report.txt.
#
#   sbatch merge-later.sbatch ./app input
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --exclusive
#SBATCH --time=10
set -u

export PWRWRAP_STEPS=$PWD/energy/$SLURM_JOB_ID

# Submitted first, since a script that is killed never reaches its end.
sbatch --dependency="afterany:$SLURM_JOB_ID" --job-name=pwrwrap-merge --ntasks=1 --time=10 <<'MERGE'
#!/bin/bash
for run in "$PWRWRAP_STEPS"/*/; do
    # Slurm's own figure for the step, where the site gathers one.
    joules=$(sacct -nP -j "$(basename "$run")" -o ConsumedEnergyRaw 2>/dev/null)
    if [[ $joules =~ ^[1-9][0-9]*$ ]]; then
        pwrwrap-merge --total-joules "$joules" "$run"
    else
        pwrwrap-merge "$run"
    fi
done
pwrwrap-report -o "$PWRWRAP_STEPS/report.txt" "$PWRWRAP_STEPS"
MERGE

srun pwrwrap --quiet "$@"
