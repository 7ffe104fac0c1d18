#!/usr/bin/env bash
# Runs the merge as the nightly workflow does, on two nights, the second with a machine missing.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
MEMCTS_BIN=$(realpath "${MEMCTS_BIN:?must name a built memcts}")
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT

cd "$scratch"
export GITHUB_STEP_SUMMARY=$scratch/step-summary.md
echo '[{"name": "lab 1"}, {"name": "lab 2"}]' >machines.json
for machine in "lab 1" "lab 2"; do
    MEMCTS_MACHINE=$machine "$MEMCTS_BIN" run --quiet --target reference:soft:0 ipc_mem:: --out "results/$machine/run"
done >/dev/null
"$root/ci/merge-nightly.sh" machines.json results no-night-before monday >/dev/null

rm -r "results/lab 2"
if "$root/ci/merge-nightly.sh" machines.json results monday tuesday >/dev/null; then
    echo "nightly-merge check: the merge passed without one of the machines" >&2
    exit 1
fi
grep 'there is no report from lab 2' "$GITHUB_STEP_SUMMARY"
grep '^## Lost targets' "$GITHUB_STEP_SUMMARY"
