#!/usr/bin/env bash
# Usage: ci/soak.sh [RUNS [ROUNDS]]
#
# Runs the default suites RUNS times (200) on the software devices, each time with another seed,
# while other work keeps every core busy. It fails if a result differs from the first run's, or if a
# run leaves a process or a file. Then it runs the suites ROUNDS times (30) in one worker per
# target, and fails if that worker grows. MEMCTS_BIN names the binary; otherwise it is built.
set -euo pipefail
cd "$(dirname "$0")/.."
runs=${1:-200}
rounds=${2:-30}
profile=${MEMCTS_CARGO_PROFILE:-release}

if [[ -z ${MEMCTS_BIN:-} ]]; then
    cargo build --release -p memcts
    MEMCTS_BIN=${CARGO_TARGET_DIR:-target}/release/memcts
fi

work=$(mktemp -d)
hogs=()
clean_up() {
    ((${#hogs[@]} == 0)) || kill "${hogs[@]}"
    rm -rf "$work"
}
trap clean_up EXIT

# The runs get a program, a folder and a home of their own, so whatever is found there is theirs.
mkdir "$work/home"
cp "$MEMCTS_BIN" "$work/memcts"

fail() {
    echo "soak: run $run: $1" >&2
    exit 1
}

leftover_processes() {
    local program
    for program in /proc/[0-9]*/exe; do
        if [[ $program -ef $work/memcts ]]; then dirname "$program"; fi
    done
}

for _ in $(seq "$(nproc)"); do
    sha256sum /dev/zero &
    hogs+=($!)
done

for run in $(seq "$runs"); do
    (cd "$work/home" && HOME=$PWD TMPDIR=$PWD XDG_CACHE_HOME=$PWD \
        ../memcts run --target 'reference:soft:*' --seed "$run" >../log) || {
        grep -Ev '^(PASS|SKIP|OBSERVED) ' "$work/log" >&2
        fail "it did not pass"
    }
    awk '/^(PASS|SKIP|OBSERVED) / { print $2, $4, $1 }' "$work/log" | sort >"$work/statuses"
    [[ -s $work/statuses ]] || fail "it printed no result"
    [[ -e $work/first ]] || cp "$work/statuses" "$work/first"
    diff "$work/first" "$work/statuses" >&2 || fail "its statuses differ from the first run's"
    [[ -z $(leftover_processes) ]] || fail "it left processes: $(leftover_processes)"
    [[ -z $(ls -A "$work/home") ]] || fail "it left files: $(ls -A "$work/home")"
    echo "run $run of $runs: $(tail -n 1 "$work/log")"
done

kill "${hogs[@]}"
hogs=()
MEMCTS_TARGET='reference:soft:*' cargo test --profile "$profile" -p memcts --test growth -- "$rounds"
echo "soak: $runs runs with no flake and no leftover; no growth in $rounds rounds"
