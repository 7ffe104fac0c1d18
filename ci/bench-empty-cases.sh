#!/usr/bin/env bash
# Times 2,000 empty cases under `memcts run` and under cargo-nextest, and prints the ratios.
#
# memcts is timed from its start to its exit. nextest is timed by its own summary, which leaves out
# cargo and the listing. Each figure is the best of three.
set -euo pipefail
cd "$(dirname "$0")/.."
profile=${MEMCTS_CARGO_PROFILE:-release}
export MEMCTS_TARGET=reference:soft:0

program=$(cargo test --profile "$profile" -p memcts --test empty_cases --no-run --message-format json |
    sed -n 's/.*"executable":"\([^"]*empty_cases[^"]*\)".*/\1/p')

time_memcts() {
    local start=$EPOCHREALTIME summary
    summary=$("$program" run --target "$MEMCTS_TARGET" --quiet)
    awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { printf "%.4f\n", end - start }'
    [[ $summary == *"2000 pass"* ]]
}

time_nextest() {
    cargo nextest run --cargo-profile "$profile" -p memcts --test empty_cases --color never 2>&1 |
        sed -n 's/^ *Summary \[ *\([0-9.]*\)s\] 2000 tests run: 2000 passed.*/\1/p' | grep .
}

best_of_three() {
    { "$1" && "$1" && "$1"; } | sort -n | sed -n 1p
}

ours=$(LC_ALL=C best_of_three time_memcts)
same=$(best_of_three time_nextest)
plain=$(EMPTY_CASES_PLAIN=1 best_of_three time_nextest)

LC_ALL=C awk -v ours="$ours" -v same="$same" -v plain="$plain" 'BEGIN {
    printf "memcts run, 2,000 empty cases          %8.3f s\n", ours
    printf "nextest, the same cases                %8.3f s  %5.0f times as long\n", same, same / ours
    printf "nextest, empty tests with no worker    %8.3f s  %5.0f times as long\n", plain, plain / ours
}'
