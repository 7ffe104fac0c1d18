#!/usr/bin/env bash
# Holds this build to each release in ci/promises/released: every case id, rule id, fault, flag and C symbol
# remains, and the report, the expectation files and the history of that release open whole.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has both libraries beside it}"
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck source=ci/promises/samples.sh
source ci/promises/samples.sh

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT

broken() {
    echo "promises: $release: $*" >&2
    exit 1
}

# exits_with CODE ARGUMENT..: runs memcts, and leaves what it printed in $scratch/log.
exits_with() {
    local code=0
    "$MEMCTS_BIN" "${@:2}" >"$scratch/log" 2>&1 || code=$?
    ((code == $1)) || { cat "$scratch/log" >&2; broken "exit code $code instead of $1 from: memcts ${*:2}"; }
}

# The report holds a failure, so writing it out again exits with 1. Every value must come through.
check_report() {
    local lost
    exits_with 1 report "$1" --out "$scratch/again"
    # `report` works the comparison out anew, and there is no earlier report to compare with here.
    lost=$(jq --raw-output --slurpfile again "$scratch/again/report.json" '
        del(.comparison) | . as $old | paths(type | . != "object" and . != "array")
        | select(. as $path | ($old | getpath($path)) != ($again[0] | getpath($path))) | join(".")' "$1")
    [[ -z $lost ]] || broken "the report loses these values: $lost"
    exits_with 1 report "$1" --against "$1" --out "$scratch/compared"
}

check_expectations() {
    local file
    exits_with 1 run "${sample_failures[@]}"
    exits_with 0 run "${sample_failures[@]}" --expect "$1"
    # The files that the release itself shipped use the keys and the patterns that people write.
    for file in $(git ls-tree -r --name-only "$release" ci/expectations); do
        git show "$release:$file" >"$scratch/shipped.toml"
        exits_with 0 run "${sample_target[@]}" close_respects_retain::peer --expect "$scratch/shipped.toml"
    done
}

check_history() {
    local steps
    steps=$(jq '.steps | length' "$1")
    exits_with 1 explore "${sample_target[@]}" --replay "$1" --fault "$sample_fault"
    exits_with 0 explore "${sample_target[@]}" --replay "$1"
    grep -qw "$steps steps" "$scratch/log" || broken "not all $steps steps of the history were performed"
}

for record in ci/promises/released/*; do
    release=${record##*/}
    ci/promises/interface.py "$MEMCTS_BIN" "$record/interface.txt"
    check_report "$record/report.json"
    check_expectations "$record/expectations.toml"
    check_history "$record/history.json"
    echo "promises: the files of $release open whole"
done
