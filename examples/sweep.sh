#!/bin/bash
# Finds the rank count and CPU frequency at which a program takes the least energy.
#
#   sbatch --exclusive --ntasks=64 sweep.sh ./app input
#   RANKS="8 16" FREQUENCIES="1800000 2400000" REPEATS=5 salloc --exclusive -n 16 sweep.sh ./app
#
# FREQUENCIES are values of srun's --cpu-freq: kHz, low, medium or high. Outside Slurm the launcher
# is mpirun, and only the rank count is swept. The program must solve the same problem at each count.
set -eu

most=${SLURM_NTASKS:-$(nproc)}
: "${RANKS:=$most $((most > 1 ? most / 2 : 1))}" "${FREQUENCIES:=high medium low}" "${REPEATS:=3}"
: "${SWEEP:=sweep-${SLURM_JOB_ID:-$$}}" "${MPIRUN:=mpirun}"
[ $# -gt 0 ] || { echo "usage: sweep.sh PROGRAM [ARGUMENT]..." >&2; exit 2; }
[ -n "${SLURM_JOB_ID:-}" ] || FREQUENCIES=default
mkdir "$SWEEP"

runs=()
# Repeats are outermost, so that a node which warms up slowly does not favour one setting.
for repeat in $(seq "$REPEATS"); do
    for ranks in $RANKS; do
        for frequency in $FREQUENCIES; do
            if [ -n "${SLURM_JOB_ID:-}" ]; then
                launch=(srun --ntasks="$ranks" --cpu-freq="$frequency")
            else
                launch=("$MPIRUN" -n "$ranks")
            fi
            runs+=("$SWEEP/$ranks-$frequency-$repeat")
            "${launch[@]}" pwrwrap --quiet -o "${runs[-1]}" --tag "cpu-freq=$frequency" -- "$@"
        done
    done
done

pwrwrap-compare --group-by ranks,cpu-freq --format html -o "$SWEEP/sweep.html" "${runs[@]}"
pwrwrap-compare --group-by ranks,cpu-freq "${runs[@]}"
