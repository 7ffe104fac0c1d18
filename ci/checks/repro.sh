#!/usr/bin/env bash
# Checks `memcts repro` on Intel's adapters over the software Level Zero driver, and compiles the C
# programs of `--emit-c`: each must pass on a correct library and fail on a faulty one.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has both libraries beside it}"
: "${MEMCTS_UR_INCLUDE_2026_2:?run: eval \"\$(ci/install-runtimes.sh)\"}"

built=$(realpath "$(dirname "$MEMCTS_BIN")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    cat "$scratch/output" >&2
    echo "repro: $*" >&2
    exit 1
}

# ends CODE COMMAND.. keeps what the command prints for `shows`.
ends() {
    local code=0
    "${@:2}" >"$scratch/output" 2>&1 || code=$?
    [ "$code" = "$1" ] || fail "exit code $code, not $1, from: ${*:2}"
}

shows() { grep -Eq -- "$1" "$scratch/output" || fail "no line matches: $1"; }

repro() { ends 0 "$MEMCTS_BIN" repro "$@" --emit-c "$scratch/repro.c"; }

# compile INCLUDE_FOLDER LIBRARY_FOLDER LIBRARY
compile() {
    ends 0 "${CC:-cc}" -Wall -Wextra -Werror -o "$scratch/repro" "$scratch/repro.c" \
        -isystem "$1" -L "$2" -Wl,-rpath,"$2" -l"$3"
}

three_outcomes() {
    shows 'urUSMSharedAlloc .*the right data'
    shows 'native zeMemAllocShared .*the right data'
    shows 'urUSMImportExp .*zeros'
}

while read -r scenario faults; do
    repro "$scenario" --target reference:soft:0
    compile "$MEMCTS_UR_INCLUDE_2026_2" "$built" memcts_reference
    ends 0 env MEMCTS_REFERENCE_BACKENDS=soft "$scratch/repro"
    for fault in $faults; do
        ends 1 "$MEMCTS_BIN" repro "$scenario" --target reference:soft:0 --fault "$fault"
        ends 1 env MEMCTS_REFERENCE_BACKENDS=soft MEMCTS_REFERENCE_FAULT="$fault" "$scratch/repro"
    done
done <<'FAULTS'
zero-import register-reads-zeros register-stops-at-32mib shared-usm-does-not-migrate
connection migratable-claimed-unified image-copy-drops-last-row peer-query-swaps-devices
ipc-event events-share-one-way queue-ignores-opened-event event-opens-only-at-home
ipc-phys-mem close-ignores-retain opened-size-is-zero open-makes-a-copy
FAULTS

# The release of the zero-filled buffer report, on the simulated integrated GPU.
on_soft_level_zero=(env ZE_ENABLE_ALT_DRIVERS="$built/libmemcts_ze_driver.so")
for version in 1 2; do
    repro zero-import --ur "$MEMCTS_UR_2025_2" --soft-level-zero --target "ur:level-zero-v$version:2"
    three_outcomes
    shows 'This is a simulation'
    compile "$MEMCTS_UR_INCLUDE_2025_2" "$MEMCTS_UR_2025_2/lib" ur_loader
    ends 0 "${on_soft_level_zero[@]}" "$scratch/repro"
    shows 'urUSMSharedAlloc: right'
    shows 'zeMemAllocShared: right'
    shows 'urUSMImportExp \(not promised\): .* is 0x00000000'
done

for scenario in ipc-event ipc-phys-mem; do
    repro "$scenario" --ur "$MEMCTS_UR_2026_2" --soft-level-zero --target ur:level-zero-v2:0
    compile "$MEMCTS_UR_INCLUDE_2026_2" "$MEMCTS_UR_2026_2/lib" ur_loader
    ends 0 "${on_soft_level_zero[@]}" "$scratch/repro"
done

# Real SPIR-V kernels and derived claims, on Intel's CPU runtime, through the old and the new launch.
for release in 2025_2 2026_2; do
    folder=MEMCTS_UR_$release include=MEMCTS_UR_INCLUDE_$release
    repro connection --ur "${!folder}" --target ur:opencl:0
    shows 'The claims are derived'
    compile "${!include}" "${!folder}/lib" ur_loader
    ends 0 "$scratch/repro"
    grep -q 'launch(queue' "$scratch/repro.c" || fail "the program of connection runs no kernel"
done
echo "repro: the scenarios and their C programs agree, on correct and on faulty libraries"
