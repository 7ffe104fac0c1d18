#!/usr/bin/env bash
# Merges a night's results into one report, and fails if something is worse than the night before.
set -euo pipefail

if (($# != 4)); then
    cat >&2 <<'END'
Usage: ci/merge-nightly.sh MACHINES.json RESULTS PREVIOUS OUT

Merges every report.json under the folder RESULTS into the folder OUT, which carries on the nights
of the report in the folder PREVIOUS. It fails if a machine sent nothing, and on the changes that
MEMCTS_FAIL_ON names: regression,slowdown unless it is set. If it is empty, or PREVIOUS has no report,
it fails on any unexpected result instead. MEMCTS_BIN names the memcts to use.
END
    exit 2
fi
machines=$1 results=$2 previous=$3 out=$4

mapfile -d '' reports < <(find "$results" -name report.json -print0 | sort -z)
if ((${#reports[@]} == 0)); then
    echo "merge-nightly: no machine sent a report to $results; see the logs of the test jobs" >&2
    exit 2
fi

names=$(jq --raw-output '.[].name' "$machines")
options=(--out "$out")
while read -r name; do
    options+=(--require-machine "$name")
done <<<"$names"
fail_on=${MEMCTS_FAIL_ON-regression,slowdown}
if [[ -f $previous/report.json ]]; then
    options+=(--against "$previous" ${fail_on:+--fail-on "$fail_on"})
fi

status=0
"${MEMCTS_BIN:-memcts}" report "${options[@]}" -- "${reports[@]}" || status=$?
if [[ -n ${GITHUB_STEP_SUMMARY:-} && -f $out/summary.md ]]; then
    cat "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
