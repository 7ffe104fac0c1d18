#!/usr/bin/env bash
# Plants every fault. Each must apply and be caught, and each rule that can fail must be seen to.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has libmemcts_ze_driver.so beside it}"
: "${MEMCTS_ZE_LIB:?run: eval \"\$(ci/install-runtimes.sh)\"}"

found=$(mktemp)
trap 'rm -f "$found"' EXIT

# The Level Zero backend is here for the native import, which the software backend cannot do.
status=0
"$MEMCTS_BIN" selftest --json --soft-level-zero \
    --target 'reference:soft:*' --target reference:level-zero:0 >"$found" || status=$?

# selftest lets a fault or a rule be "not applicable". On these targets that would hide a gap.
problems=$(jq --raw-output '
    (.faults[] | select(.caught_by == []) | "survived: \(.name)"),
    (.not_applicable[] | "did not apply: \(.name): \(.reason)"),
    (.rules[] | select(.status != "exercised") | "\(.status): \(.id)"),
    (.failed_without_fault[] | "failed with no fault: \(.case) on \(.target): \(.reason)")' "$found")
if [[ -n $problems ]] || ((status != 0)); then
    echo "${problems:-memcts selftest exited with $status}" >&2
    exit 1
fi
jq --raw-output '"\(.faults | length) faults caught, \(.rules | length) rules exercised",
    (.never_failed[] | "note: no fault made \(.) fail")' "$found"
