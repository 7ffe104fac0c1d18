#!/usr/bin/env bash
# Submits a run as a Slurm array of shards, and a job that merges them.
set -euo pipefail

usage() {
    cat >&2 <<'END'
Usage: submit.sh SHARDS OUT [SBATCH OPTION...] [-- RUN OPTION...]

Runs `memcts run` in SHARDS tasks and merges their results into OUT/report. OUT must be new or
empty, and on a file system that the nodes share. Prints the ids of the array and the merge job.
The sbatch options apply to the array; SBATCH_PARTITION and its kin apply to both jobs.

  MEMCTS_BIN      the memcts to run, if not the one on PATH
  MEMCTS_MACHINE  the name of the nodes in the report (default: slurm)
  MEMCTS_AGAINST  an earlier report to compare with
END
    exit 2
}
die() { echo "submit.sh: $*" >&2; exit 2; }

if (($# < 2)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then usage; fi
shards=$1
out=$(realpath --canonicalize-missing -- "$2")
shift 2
sbatch_options=()
while (($#)) && [[ $1 != -- ]]; do
    sbatch_options+=("$1")
    shift
done
(($# == 0)) || shift

memcts=$(command -v "${MEMCTS_BIN:-memcts}") || die "memcts is not on PATH; set MEMCTS_BIN"
memcts=$(realpath "$memcts")
mkdir -p "$out"
# An old shard would stand in for one that fails to report this time.
[[ -z $(ls -A "$out") ]] || die "$out is not empty; name a new folder for each run"
# The shards of one run share a name, on whichever nodes they land.
export MEMCTS_MACHINE=${MEMCTS_MACHINE:-slurm}

array=$(sbatch --parsable --array="1-$shards" --output="${out//%/%%}/shard-%a.log" "${sbatch_options[@]}" \
    "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/shard.sbatch" "$memcts" "$out" "$shards" "$@")
array=${array%%;*}

# `afterany`, so that the page appears even when shards fail, and names those that are missing.
merge=$(sbatch --parsable --job-name=memcts-merge --dependency="afterany:$array" \
    --output="${out//%/%%}/merge.log" /dev/stdin "$memcts" "$out" <<'END'
#!/bin/sh
exec "$1" report "$2"/shard-*/report.json --out "$2/report" ${MEMCTS_AGAINST:+--against "$MEMCTS_AGAINST"}
END
)
echo "$array ${merge%%;*}"
