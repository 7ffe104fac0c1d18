#!/usr/bin/env bash
# Explores 100,000 steps on the software device. Then, for three planted faults, compiles the C program that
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
        -isystem "$MEMCTS_UR_INCLUDE_2026_2" -L "$libraries" -Wl,-rpath,"$libraries" -lmemcts_reference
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
for fault in close-ignores-retain leaked-descriptor stale-event; do
    exits_with 1 explore --fault "$fault" --emit-c "$scratch/story.c"
    compile
    exits_with 1 env MEMCTS_REFERENCE_FAULT="$fault" "$scratch/story"
    exits_with 0 "$scratch/story"
done

# A history with every kind of step, so that each line that the emitter can write is compiled and run.
explore --replay "$(dirname "$0")/../../tools/explore/every-call.json" --emit-c "$scratch/story.c"
compile
"$scratch/story"
echo "explore: clean, and the emitted programs tell a faulty library from a correct one"
