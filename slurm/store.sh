#!/bin/bash
# Stages the input onto the nodes' own disks, runs a job there, and stages its output out.
#   sbatch slurm/store.sh books/ counts wordcount [options of faro run]
#SBATCH --job-name=faro-store --nodes=4 --exclusive --time=30 --no-requeue
set -e
input=$(realpath "$1") output=$(realpath "$2")
shift 2

# The same path on every node, and a disk of its own on each.
export FARO_STORE=${SLURM_TMPDIR:-/tmp}/faro-store-$SLURM_JOB_ID
nodes=$SLURM_JOB_NUM_NODES
trap 'srun --ntasks="$nodes" --ntasks-per-node=1 rm -rf "$FARO_STORE"' EXIT

faro -np "$nodes" fs -put "$input" /in
faro -np "$nodes" run "$@" faro:///in faro:///out
faro -np "$nodes" fs -get /out "$output"
