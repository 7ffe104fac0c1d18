#!/usr/bin/env bash
# Links a C program against libmemcts_reference.so and memcts_ext.h. It must pass, fail under a planted
# fault, and refuse to run under a misspelt one.
set -euo pipefail
cd "$(dirname "$0")/../.."
: "${MEMCTS_BIN:?set it to the memcts binary, which has libmemcts_reference.so beside it}"
: "${MEMCTS_UR_INCLUDE_2026_2:?run: eval \"\$(ci/install-runtimes.sh)\"}"

libraries=$(realpath "$(dirname "$MEMCTS_BIN")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${CC:-cc}" -std=gnu11 -Wall -Wextra -Werror -o "$scratch/client" \
    reference-impl/library/tests/client.c \
    -I reference-impl/library/include -isystem "$MEMCTS_UR_INCLUDE_2026_2" \
    -L "$libraries" -Wl,-rpath,"$libraries" -lmemcts_reference

client() {
    MEMCTS_REFERENCE_BACKENDS=soft MEMCTS_REFERENCE_FAULT=$1 timeout 60 \
        "$scratch/client" fixtures/kernels/built/memory.spv
}

# fails_with FAULT TEXT: the client fails under FAULT, and says TEXT.
fails_with() {
    if client "$1" 2>"$scratch/stderr" || ! grep -qF "$2" "$scratch/stderr"; then
        echo "under the fault $1, the C client should have failed with: $2" >&2
        cat "$scratch/stderr" >&2
        exit 1
    fi
}

client "" 2>"$scratch/stderr" || { cat "$scratch/stderr" >&2 && exit 1; }
grep -qF 'queues that were never released: 2' "$scratch/stderr" ||
    { echo "leak checking did not report the client's two queues" >&2 && exit 1; }
fails_with close-ignores-retain urVirtualMemMap
fails_with close-ignores-retian 'did you mean'
echo "reference: the C client passes, and fails under a fault"
