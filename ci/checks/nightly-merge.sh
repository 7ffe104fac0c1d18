#!/usr/bin/env bash
# Runs the merge as the nightly workflow does, over a week in which a case breaks and a machine is down.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
MEMCTS_BIN=$(realpath "${MEMCTS_BIN:?must name a built memcts}")
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT

cd "$scratch"
export GITHUB_STEP_SUMMARY=$scratch/step-summary.md
echo '[{"name": "lab 1"}, {"name": "lab 2"}]' >machines.json

# test_on MACHINE [OPTION..]: tonight's results of one machine.
test_on() {
    MEMCTS_MACHINE=$1 "$MEMCTS_BIN" run --quiet --target reference:soft:0 phys_mem::lifetime \
        --out "results/$1/run" "${@:2}" >/dev/null || (($? == 1))
}

# night CODE PREVIOUS OUT PATTERN..: the merge must exit with CODE, and its summary hold each pattern.
night() {
    local code=0 pattern
    : >"$GITHUB_STEP_SUMMARY"
    "$root/ci/merge-nightly.sh" machines.json results "$2" "$3" >log 2>&1 || code=$?
    if ((code != $1)); then
        cat log >&2
        echo "nightly-merge check: exit code $code instead of $1 on $3" >&2
        exit 1
    fi
    for pattern in "${@:4}"; do
        grep --max-count=1 "$pattern" "$GITHUB_STEP_SUMMARY"
    done
}

test_on "lab 1" --label commit=good
test_on "lab 2" --label commit=good
night 0 no-night-before monday 'as expected'

test_on "lab 2" --label commit=bad --fault close-ignores-retain
night 1 monday tuesday '^## New failures'

test_on "lab 1" --label commit=later
night 0 tuesday wednesday 'no regression' 'commit good .*> bad'
MEMCTS_FAIL_ON='' night 1 tuesday strict-wednesday 'unexpected result'

rm -r "results/lab 2"
night 1 wednesday thursday 'there is no report from lab 2' '^## Lost targets'
night 1 thursday friday 'there is no report from lab 2'

test_on "lab 2" --label commit=later --fault close-ignores-retain
night 0 friday saturday 'no regression' 'commit good .*> bad'
