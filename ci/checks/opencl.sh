#!/usr/bin/env bash
# Runs every suite on the reference's OpenCL backend, over PoCL and over Intel's CPU runtime. A driver
# that is absent, or a capability that has gone, fails instead of skipping.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary}"
: "${MEMCTS_ICD_POCL:?run: eval \"\$(ci/install-runtimes.sh)\"}" "${MEMCTS_ICD_INTEL:?}"

# run_on VENDORS CAPABILITY..
run_on() {
    local vendors=$1
    shift
    OCL_ICD_VENDORS=$vendors "$MEMCTS_BIN" run --quiet --target 'reference:opencl:*' "${@/#/--require=}"
}

both=(kernels gate host-usm device-usm shared-usm images connection)
intel=(system-usm usm-import host-register)
# A device of one core has no sub-devices.
if (($(nproc) > 1)); then
    intel+=(second-device)
fi
run_on "$MEMCTS_ICD_POCL" "${both[@]}"
run_on "$MEMCTS_ICD_INTEL" "${both[@]}" "${intel[@]}"
