"""Plays jobs on simulated sockets, where the true energy is known, and scores pwrwrap's figures.

program.py     what each rank does at each moment
physics.py     what a socket draws for that
recording.py   what the recorder would have seen of it
rank_files.py  stores that as a run
scenarios.py   the machines and jobs
scoring.py     has pwrwrap merge the run, and compares

clock_physics.py  what a clock does to a loop's time and power
clock_jobs.py     jobs that can be played at any clock
clock_scoring.py  compares pwrwrap's prediction of other clocks with playing them
"""
