#!/usr/bin/env bash
# Checks every ABI profile against its release's header and loader, runs kernels through it, and tries --ur-include.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary}"
: "${MEMCTS_ICD_INTEL:?run: eval \"\$(ci/install-runtimes.sh)\"}"

# `cargo test` ignores these trials when a release is not installed; here that is a failure.
cargo test --quiet --manifest-path "$(dirname "$0")/../../Cargo.toml" \
    --package ur-sys --test headers -- --include-ignored

# Between them, these cases pass a kernel every kind of argument: values, USM, buffers and images.
for release in "$MEMCTS_UR_2025_2" "$MEMCTS_UR_2025_3" "$MEMCTS_UR_2026_1" "$MEMCTS_UR_2026_2"; do
    OCL_ICD_VENDORS=$MEMCTS_ICD_INTEL "$MEMCTS_BIN" run --quiet --ur "$release" --target ur:opencl:0 \
        --require kernels --require images --require device-usm claim_holds::same_endpoint
done
cargo test --quiet --package level-zero-sys --test header -- --include-ignored

# A build between releases, whose urEventCreateExp lacks a parameter: the reference with that one
# function replaced, and an edited copy of the header.
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
built=$(dirname "$(realpath "$MEMCTS_BIN")")
sed --null-data --regexp-extended 's/(urEventCreateExp\([^)]*hContext,)[^)]*hDevice,/\1/' \
    "$MEMCTS_UR_INCLUDE_2026_2/ur_api.h" >"$scratch/ur_api.h"
cc -shared -fPIC -I "$scratch" -x c - -x none -o "$scratch/between.so" \
    -Wl,--no-as-needed,-rpath,"$built" -L "$built" -lmemcts_reference <<'END'
#include <stdbool.h>
#include <ur_api.h>
ur_result_t urEventCreateExp(ur_context_handle_t context, const ur_exp_event_desc_t *desc, ur_event_handle_t *event) {
    return desc->flags ? UR_RESULT_ERROR_INVALID_VALUE : UR_RESULT_SUCCESS;
}
END
run=("$MEMCTS_BIN" run --quiet --ur "$scratch/between.so" --target ur:soft:0 --out "$scratch/out")

# Called as 2026.2 it crashes, and memcts names the likely cause.
"${run[@]}" ipc_event::errors >"$scratch/log" 2>&1 && exit 1
grep 'crashed in urEventCreateExp.*--ur-include' "$scratch/log"

# With its header, the cases that need that function skip and name it, and the others pass.
"${run[@]}" --ur-include "$scratch" ipc_event ipc_mem::share
jq --exit-status '[.results[] | select(.status == "skip" and (.reason | contains("urEventCreateExp is switched off")))]
    | length > 20' "$scratch/out/report.json"
jq --exit-status '[.results[] | select(.case | startswith("ipc_mem::")) | select(.reason // "" | contains("header"))]
    | length == 0' "$scratch/out/report.json"

# Those skips cannot pass for a capability that is required.
status=0
"${run[@]}" --ur-include "$scratch" --require ipc-event ipc_event::errors >/dev/null || status=$?
((status == 1))

# The headers of another release are refused, and git bisect is told to skip the commit.
status=0
"${run[@]}" --bisect --ur-include "$MEMCTS_UR_INCLUDE_2025_3" ipc_mem::share 2>"$scratch/log" || status=$?
((status == 125))
grep 'the headers are those of 2025.3' "$scratch/log"
