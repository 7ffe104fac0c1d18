#!/usr/bin/env bash
# Times 2,000 empty cases under `memcts run` and under cargo-nextest, and prints the ratios.
#
# memcts is timed from its start to its exit, as the median of five runs. nextest is timed by its
# own summary, which leaves out cargo and the listing.
set -euo pipefail
cd "$(dirname "$0")/.."
profile=${MEMCTS_CARGO_PROFILE:-release}
export LC_ALL=C MEMCTS_TARGET=reference:soft:0

program=$(cargo test --profile "$profile" -p memcts --test empty_cases --no-run --message-format json |
    sed -n 's/.*"executable":"\([^"]*empty_cases[^"]*\)".*/\1/p')

fail() {
    echo "$0: $1" >&2
    exit 1
}

time_memcts() {
    local start=$EPOCHREALTIME summary
    summary=$("$program" run --target "$MEMCTS_TARGET" --quiet)
    awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { printf "%.4f\n", end - start }'
    [[ $summary == *"2000 pass"* ]] || fail "memcts did not pass 2,000 cases: $summary"
}

time_nextest() {
    cargo nextest run --cargo-profile "$profile" -p memcts --test empty_cases --color never 2>&1 |
        sed -n 's/^ *Summary \[ *\([0-9.]*\)s\] 2000 tests run: 2000 passed.*/\1/p' | grep . ||
        fail "nextest did not pass 2,000 tests; is cargo-nextest installed?"
}

ours=$(for _ in 1 2 3 4 5; do time_memcts || exit; done | sort -n | sed -n 3p)
same=$(time_nextest)
plain=$(EMPTY_CASES_PLAIN=1 time_nextest)

awk -v ours="$ours" -v same="$same" -v plain="$plain" 'BEGIN {
    printf "memcts run, 2,000 empty cases          %8.3f s\n", ours
    printf "nextest, the same cases                %8.3f s  %5.0f times as long\n", same, same / ours
    printf "nextest, empty tests with no worker    %8.3f s  %5.0f times as long\n", plain, plain / ours
}'
