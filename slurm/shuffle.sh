#!/bin/bash
# Times the exchanges on 2, 4, 8, ... of the nodes, and plots them in sweep-JOB.html.
#   sbatch slurm/shuffle.sh [options of faro bench shuffle]
#SBATCH --job-name=faro-shuffle --nodes=4 --exclusive --time=30
set -e

ranks_per_node=${SLURM_NTASKS_PER_NODE:-2}
mapfile -t names < <(scontrol show hostnames)
for ((nodes = 2; nodes <= ${#names[@]}; nodes *= 2)); do
    hosts=$(printf "%s:$ranks_per_node," "${names[@]:0:nodes}")
    faro -np $((nodes * ranks_per_node)) --hosts "${hosts%,}" bench shuffle --json "$@"
done >"sweep-$SLURM_JOB_ID.json"
faro report "sweep-$SLURM_JOB_ID.json"
