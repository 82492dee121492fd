#!/bin/bash
# Sorts over several nodes:
#   sbatch -N 8 --ntasks-per-node=8 -c 8 --mem=200G sort-mpi.sbatch orders-*.csv --by id -o sorted.csv
# The ranks on a node divide its CPUs and memory.
#SBATCH --job-name=numasort-mpi

# Before Slurm 23.11, srun does not inherit --cpus-per-task from the job.
exec srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" numasort-mpi --progress "$@"
