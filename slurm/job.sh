#!/bin/bash
# One job, which requeues itself and resumes for as long as it runs out of time.
#   sbatch slurm/job.sh wordcount books/ counts
#SBATCH --job-name=faro --nodes=4 --exclusive --time=30
#SBATCH --requeue --open-mode=append --signal=B:USR1@30

# "srun --mpi=pmix faro" can stand for "faro -np ...", but outlives fewer faults.
faro -np "$SLURM_JOB_NUM_NODES" run --resume --checkpoint checkpoints "$@" &
faro=$! time_is_up=0

# Slurm sends USR1 shortly before the time limit. It stops the job, with status 75.
trap 'time_is_up=1; kill -USR1 $faro' USR1
wait $faro
status=$?
((time_is_up)) || exit $status
wait $faro
status=$?
if ((status == 75 && SLURM_RESTART_COUNT < 10)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
