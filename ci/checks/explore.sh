#!/usr/bin/env bash
# Explores 100,000 steps on the software device. Then, for four planted faults, compiles the C program that
# `explore --emit-c` writes: it must fail on the faulty library and pass on the correct one.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has libmemcts_reference.so beside it}"
: "${MEMCTS_UR_INCLUDE_2026_2:?run: eval \"\$(ci/install-runtimes.sh)\"}"

libraries=$(realpath "$(dirname "$MEMCTS_BIN")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

explore() { "$MEMCTS_BIN" explore --target reference:soft:0 --out "$scratch" "$@"; }

compile() {
    "${CC:-cc}" -Wall -Wextra -Werror -o "$scratch/story" "$scratch/story.c" \
        -isystem "$MEMCTS_UR_INCLUDE_2026_2" -L "$libraries" -Wl,-rpath,"$libraries" -lmemcts_reference -pthread
}

# exits_with CODE COMMAND..
exits_with() {
    local wanted=$1 code=0
    shift
    "$@" || code=$?
    if [ "$code" != "$wanted" ]; then
        echo "exit code $code instead of $wanted from: $*" >&2
        exit 1
    fi
}

explore --steps 100000

export MEMCTS_REFERENCE_BACKENDS=soft
for fault in close-ignores-retain leaked-descriptor stale-event fill-assumes-a-power-of-two; do
    exits_with 1 explore --fault "$fault" --emit-c "$scratch/story.c"
    compile
    exits_with 1 env MEMCTS_REFERENCE_FAULT="$fault" "$scratch/story"
    exits_with 0 "$scratch/story"
done

# A released history, and a sample of the generated cases, so that what the emitter writes for each kind of
# step is compiled and run. The software device cannot perform a few of them, for which the exit code is 2.
root=$(dirname "$0")/../..
explore --replay "$root/tools/explore/format-1.json" --emit-c "$scratch/story.c"
compile
"$scratch/story"
emitted=0
# shellcheck disable=SC2013 # An id has no spaces.
for case in $(awk 'NR % 29 == 2 { print $1 }' "$root/suites/src/combined/cases.txt"); do
    code=0
    explore --case "$case" --emit-c "$scratch/story.c" >"$scratch/log" 2>&1 || code=$?
    ((code != 2)) || continue
    { ((code == 0)) && compile && "$scratch/story" >"$scratch/log"; } || {
        cat "$scratch/log"
        echo "the history or the program of $case fails" >&2
        exit 1
    }
    emitted=$((emitted + 1))
done
((emitted >= 30)) || { echo "only $emitted generated cases were written as C" >&2 && exit 1; }
echo "explore: clean, and the emitted programs tell a faulty library from a correct one"
