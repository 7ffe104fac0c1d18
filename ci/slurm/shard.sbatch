#!/usr/bin/env bash
#SBATCH --job-name=memcts
#SBATCH --requeue
#SBATCH --open-mode=append
# One shard of an array job. submit.sh gives the arguments: MEMCTS OUT SHARDS [RUN OPTION...].
set -euo pipefail

memcts=$1 out=$2 shards=$3
shift 3
# A task that Slurm requeued after a node failure or a preemption continues from its journal.
((${SLURM_RESTART_COUNT:-0} == 0)) || set -- --resume "$@"
exec "$memcts" run --shard "$SLURM_ARRAY_TASK_ID/$shards" --out "$out/shard-$SLURM_ARRAY_TASK_ID" "$@"
