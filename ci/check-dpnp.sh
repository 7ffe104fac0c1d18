#!/usr/bin/env bash
# Runs dpnp's own tests under `memcts check` on Intel's CPU runtime, and demands that nothing is found.
# They compile thousands of kernels, so this belongs to the nightly job.
#
# Usage: ci/check-dpnp.sh [FILE..]    Each FILE is below dpnp/tests.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary}"
runtimes=$("$(dirname "${BASH_SOURCE[0]}")/install-runtimes.sh" --dpnp)
eval "$runtimes"

# USM and its views, DLPack, and oneMKL, which launches kernels of its own.
(($#)) || set -- test_memory.py test_dlpack.py test_copy.py test_fill.py test_product.py

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export ONEAPI_DEVICE_SELECTOR=opencl:cpu PYTHONPATH=$MEMCTS_DPNP:$MEMCTS_DPCTL PYTHONDONTWRITEBYTECODE=1
export LD_LIBRARY_PATH=$MEMCTS_SYCL_2026_2/lib:$MEMCTS_MKL/lib:$LD_LIBRARY_PATH

# A test of dpnp that fails is not our concern, so the report decides and not the exit code.
"$MEMCTS_BIN" check --out "$scratch" -- \
    python3 -m pytest --quiet -p no:cacheprovider "${@/#/$MEMCTS_DPNP/dpnp/tests/}" || true
jq --exit-status '.findings == [] and .problems == [] and .signal == null and .launches > 100' "$scratch/check.json"
