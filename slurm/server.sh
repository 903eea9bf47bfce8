#!/bin/bash
# A server that keeps the allocation for many jobs, until scancel or the time limit.
#   sbatch slurm/server.sh [options of faro serve]
# Its socket works only on the first node, so a client steps in there:
#   srun --jobid=JOB --overlap -N1 -n1 faro submit --socket faro-JOB.sock run wordcount books/ counts
#SBATCH --job-name=faro-server --nodes=4 --exclusive --time=8:00:00
#SBATCH --signal=B:TERM@30

exec faro -np "$SLURM_JOB_NUM_NODES" serve --socket "faro-$SLURM_JOB_ID.sock" --scheduler fair "$@"
