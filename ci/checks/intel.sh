#!/usr/bin/env bash
# Runs Intel's shipping UR libraries: the Level Zero adapters over the software driver, and the OpenCL
# adapter on Intel's CPU runtime. A target that is absent fails, and so does any result that changes.
# docs/findings.md explains the known failures. MEMCTS_PIN=1 pins the other results anew.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has libmemcts_ze_driver.so beside it}"
: "${MEMCTS_UR_2026_2:?run: eval \"\$(ci/install-runtimes.sh)\"}" "${MEMCTS_UR_2025_2:?}" "${MEMCTS_ICD_INTEL:?}"
ci=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export OCL_ICD_VENDORS=$MEMCTS_ICD_INTEL
known=(--expect "$ci/expectations/intel-level-zero.toml")

"$ci/run-pinned.sh" opencl-2026.2 --ur "$MEMCTS_UR_2026_2" --target ur:opencl:0 --require kernels \
    --expect "$ci/expectations/intel-opencl.toml"

# level_zero RELEASE FOLDER
level_zero() {
    local targets=(--soft-level-zero --ur "$2" --target 'ur:level-zero-v1:*' --target 'ur:level-zero-v2:*')
    # On v1 these may hang, so they get a deadline that would be too short for the rest.
    local hangs=connection::context_wide::kernel_reads_on_another_device
    "$ci/run-pinned.sh" "level-zero-$1" "${targets[@]}" "${known[@]}" --skip "$hangs"
    "$MEMCTS_BIN" run --quiet "${targets[@]}" "${known[@]}" --timeout 8 "$hangs"
}
level_zero 2026.2 "$MEMCTS_UR_2026_2"
level_zero 2025.2 "$MEMCTS_UR_2025_2"

# What the findings put down to a trait of the driver must go when that trait goes.
"$MEMCTS_BIN" run --quiet --soft-level-zero=descriptors=fresh,peers=two-way --ur "$MEMCTS_UR_2026_2" \
    --target ur:level-zero-v2:0 phys_mem::share:: regression::phys_mem:: connection::peer_access::

# The report of a buffer that read as zeros, on the release that it was made against.
table=$("$MEMCTS_BIN" repro zero-import --size 64MiB --soft-level-zero --ur "$MEMCTS_UR_2025_2" \
    --target ur:level-zero-v1:2)
for row in 'urUSMSharedAlloc +the right data' 'native zeMemAllocShared +the right data' 'urUSMImportExp +all zeros'; do
    if ! grep -Eq "^ *$row" <<<"$table"; then
        printf '%s\nrepro zero-import no longer shows the row "%s"\n' "$table" "$row" >&2
        exit 1
    fi
done
