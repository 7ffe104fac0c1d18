#!/usr/bin/env bash
# Checks the GitHub workflows with actionlint, and runs the nightly merge as they do.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
MEMCTS_BIN=$(realpath "${MEMCTS_BIN:?must name a built memcts}")
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT

if ! command -v actionlint >/dev/null; then
    tools=${XDG_CACHE_HOME:-$HOME/.cache}/memcts/actionlint-1.7.12
    [[ -x $tools/bin/actionlint ]] ||
        micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge actionlint=1.7.12
    PATH=$tools/bin:$PATH
fi
(cd "$root" && actionlint .github/workflows/*.yml)

cd "$scratch"
export GITHUB_STEP_SUMMARY=$scratch/step-summary.md
echo '[{"name": "lab 1"}, {"name": "lab 2"}]' >machines.json
for machine in "lab 1" "lab 2"; do
    MEMCTS_MACHINE=$machine "$MEMCTS_BIN" run --quiet --target reference:soft:0 ipc_mem:: --out "results/$machine/run"
done >/dev/null
"$root/ci/merge-nightly.sh" machines.json results no-night-before monday >/dev/null

rm -r "results/lab 2"
if "$root/ci/merge-nightly.sh" machines.json results monday tuesday >/dev/null; then
    echo "workflows check: the merge passed without one of the machines" >&2
    exit 1
fi
grep 'there is no report from lab 2' "$GITHUB_STEP_SUMMARY"
grep '^## Lost targets' "$GITHUB_STEP_SUMMARY"
