#!/bin/bash
# Sorts on one node, and resumes if the job is requeued:
#   sbatch -c 32 --mem=64G sort.sbatch orders.csv --by id -o sorted.csv
# numasort takes its threads and memory from the allocation.
#SBATCH --job-name=numasort
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --requeue
#SBATCH --open-mode=append

# A requeued job keeps its id but may get another node, so the checkpoint is on the shared file system.
exec numasort --checkpoint "${CHECKPOINT:-numasort-$SLURM_JOB_ID.checkpoint}" --progress "$@"
