#!/usr/bin/env bash
# Runs every suite on the reference's Level Zero backend, through the real loader and its validation
# layer, over the software driver. A capability that has gone fails instead of skipping.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has libmemcts_ze_driver.so beside it}"
: "${MEMCTS_ZE_LIB:?run: eval \"\$(ci/install-runtimes.sh)\"}"

# Not ZE_ENABLE_HANDLE_LIFETIME: it takes immediate command lists for closed, and refuses every append.
export ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1
targets=(--target 'reference:level-zero:*')
capabilities=(kernels gate images usm-import host-register native-import ipc-mem ipc-phys-mem ipc-event)

# The loader carries on in silence when it cannot find its layer.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
LD_DEBUG=files LD_DEBUG_OUTPUT=$scratch/linker "$MEMCTS_BIN" devices --soft-level-zero "${targets[@]}" >/dev/null
if ! grep -q 'calling init: .*libze_validation_layer' "$scratch"/linker.*; then
    echo "the Level Zero validation layer was not loaded; is $MEMCTS_ZE_LIB on LD_LIBRARY_PATH?" >&2
    exit 1
fi

# Validation refuses the flag of the native import, which is Intel's own, so those cases run last, without
# it. Their filter also matches the cases on native handles, which can be validated.
"$MEMCTS_BIN" run --quiet --soft-level-zero "${targets[@]}" "${capabilities[@]/#/--require=}" --skip ::native
"$MEMCTS_BIN" run --quiet --soft-level-zero "${targets[@]}" connection::native::
# The backend must not depend on the ways in which real drivers differ.
"$MEMCTS_BIN" run --quiet --soft-level-zero=descriptors=fresh,events=one-way \
    --target reference:level-zero:0 ipc_event:: ipc_mem:: phys_mem::
# Nor on anything that only the mixed machine offers. The two devices of a pair are alike.
for machine in battlemage meteor-lake ponte-vecchio; do
    ZE_ENABLE_VALIDATION_LAYER=0 "$MEMCTS_BIN" run --quiet --soft-level-zero=machine=$machine \
        --target reference:level-zero:0 --require={kernels,usm-import,host-register,native-import,ipc-{mem,phys-mem,event}}
done
# The native import, which was left out above.
ZE_ENABLE_VALIDATION_LAYER=0 "$MEMCTS_BIN" run --quiet --soft-level-zero "${targets[@]}" --require=native-import ::native
