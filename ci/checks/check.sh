#!/usr/bin/env bash
# Checks `memcts check` on real runtimes. Each of our own programs must show its one mistake, at the
# right lines, and its sound form none. dpctl's tests, which we did not write, must show none.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has both libraries beside it}"
: "${MEMCTS_ICPX:?run: eval \"\$(ci/install-runtimes.sh)\"}"

programs=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../tools/check/programs
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$programs/build.sh" "$scratch" kernels-optimised direct-{2025.2,2025.3,2026.1,2026.2} &
building=$!
"$programs/build.sh" "$scratch" kernels sharing
wait "$building"
cd "$scratch"
export TOUCH_SPV=$scratch/touch.spv

fail() {
    cat output >&2
    echo "check: $*" >&2
    exit 1
}

# checks CODE ARGUMENT..: runs `memcts check`, and keeps its output for `shows` and its report for `holds`.
checks() {
    local code=0
    rm -rf out
    timeout 600 "$MEMCTS_BIN" check --out out "${@:2}" >output 2>&1 </dev/null || code=$?
    [[ $code == "$1" ]] || fail "exit code $code, not $1, from: check ${*:2}"
}

shows() { grep -Eq -- "$1" output || fail "no line matches: $1"; }
holds() { jq --exit-status "$@" out/check.json >/dev/null || fail "check.json does not satisfy: $*"; }

# Every place that a finding names must be a line of ours that is marked `here`.
names_marked_lines() {
    local place
    holds '[.findings[0] | .used_at, .made_at | values] | length > 0'
    for place in $(jq --raw-output '.findings[0] | .used_at, .made_at, .ended_at | values | .source | split("/")[-1]' out/check.json); do
        [[ $(sed -n "${place##*:}p" "$programs/${place%:*}") == *'// here' ]] || fail "$place is not marked"
    done
}

# scenarios PROGRAM OPTION..: for each line of "scenario rule message" on standard input.
scenarios() {
    local scenario rule message
    while read -r scenario rule message; do
        checks 0 "${@:2}" -- "./$1" "$scenario" sound
        shows '^memcts: nothing found'
        checks 1 "${@:2}" -- "./$1" "$scenario" wrong
        holds "[.findings[].rule.id] == [\"program.$rule\"]"
        shows "^memcts: finding 1, in process [0-9]+: $message"
        [[ $1 == *-optimised ]] || names_marked_lines
    done
}

# The dots in a message stand for backticks.
readonly KERNELS='three_ways import-is-for-copies kernel .Verify., argument 0, points into 64 KiB that was given to .prepare_for_device_copy.
plain kernels-need-usm kernel .Verify., argument 0, points into plain host memory
member_plain kernels-need-usm kernel .Member., .* member at byte 16 points into plain host memory
member_imported import-is-for-copies kernel .Member., .* member at byte 16 points into 64 KiB that was given'
readonly ON_ANY_DEVICE='freed free-once kernel .Verify., argument 0, points into 64 KiB from .malloc_shared. .*, which was freed
host_unmapped kernels-need-usm kernel .Verify., argument 0, points into host memory at .* that was freed or unmapped
freed_twice free-once .sycl::free. is called for 64 KiB from .malloc_device. .*, which was already freed
copy_freed free-once a .memcpy. of 64 B reads from 64 B from .malloc_host. .*, which was freed
other_context same-context kernel .Verify., .*, which belongs to another context
copy_past_end in-bounds a .memcpy. of 901 B reads from 1000 B from .malloc_device. .* byte 100, and so runs 1 B past
fill_past_end in-bounds a .fill. or .memset. of 1004 B writes to 1000 B from .malloc_host. .* runs 4 B past'
readonly ON_LEVEL_ZERO='other_device peer-access-first kernel .Verify., .*, which is on another device
deleted_while_imported release-before-free .free. gives up 64 KiB that was given to .prepare_for_device_copy.
unmapped_while_imported release-before-free .munmap. gives up 64 KiB
imports_overlap imports-pair-up .prepare_for_device_copy. of 64 KiB overlaps 64 KiB
import_left give-back the process exits and leaves 64 KiB that was given to .prepare_for_device_copy.
unmapped mapped-only kernel .Verify., .* from .physical_mem::map. .*, which was unmapped
map_misaligned mapping-shape .physical_mem::map. of 64 KiB is misaligned
physical_left give-back the process exits and leaves 64 KiB from .physical_mem.'

echo "check: SYCL 2025.3 on the simulated GPUs"
export ONEAPI_DEVICE_SELECTOR='level_zero:*'
for v2 in 0 1; do
    export UR_LOADER_USE_LEVEL_ZERO_V2=$v2
    printf '%s\n' "$KERNELS" "$ON_ANY_DEVICE" "$ON_LEVEL_ZERO" | scenarios kernels --soft-level-zero
    checks 0 --soft-level-zero -- ./kernels buffers sound
done
scenarios kernels-optimised --soft-level-zero <<<"$KERNELS"
# Without debug information, SYCL's own note of the caller gives the launch its line.
holds '.findings[0].used_at.source | test("kernels.cpp:[0-9]+$")'
shows 'cure +Use .malloc_shared. or .malloc_host.'
shows "kernels did not run"

checks 1 --soft-level-zero -- sh -c './kernels threads wrong; ./kernels threads wrong'
holds '[.findings[] | [.count, (.processes | length)]] == [[800, 2]]'
checks 0 --soft-level-zero -- ./kernels threads sound
# The second device has system USM, so its kernels may use the heap, imported or not.
ONEAPI_DEVICE_SELECTOR=level_zero:1 checks 0 --soft-level-zero -- ./kernels member_imported wrong
checks 1 --soft-level-zero=foreign-kernels=refused -- ./kernels plain sound
shows '^memcts software driver: .* runs only the kernels of memcts'

echo "check: SYCL 2026.2 on the simulated GPUs"
scenarios sharing --soft-level-zero <<'END'
unregistered registered-range kernel .touch., argument 0, points into 64 KiB that was given to .register_host_memory. .*, which was unregistered
freed_while_registered registered-range .free. gives up 64 KiB that was given to .register_host_memory.
registrations_overlap registered-range .register_host_memory. of 64 KiB overlaps 64 KiB
put_twice put-once .ipc::memory::put. is called for the handle .*, which was already put
opened_physical_left give-back the process exits and leaves the memory from .ipc::physical_memory::open.
handle_left give-back the process exits and leaves the handle from .ipc::memory::get.
closed close-once kernel .touch., .* from .ipc::memory::open. .*, which was closed
opened_is_freed close-once .sycl::free. is called for the memory from .ipc::memory::open.
opened_left give-back the process exits and leaves the memory from .ipc::memory::open.
forbidden open-needs-permission .ipc::memory::open. failed because .pidfd_getfd. is forbidden
imported import-is-for-copies kernel .touch., argument 0, points into 64 KiB that was given to .prepare_for_device_copy.
END
shows 'cure +Use .register_host_memory. or .malloc_shared.'

echo "check: C on every release"
mkdir -p no-drivers
for release in 2025.2 2025.3 2026.1 2026.2; do
    OCL_ICD_VENDORS=$scratch/no-drivers scenarios "direct-$release" --soft-level-zero <<'END'
copy_past_end in-bounds a .memcpy. of 1001 B writes to 1000 B from .malloc_device.
buffer_past_end in-bounds a .memcpy. of 993 B reads from 1000 B from .buffer.
physical_misaligned mapping-shape .physical_mem. of 68 KiB is misaligned
END
    holds ".releases == [\"$release\"]"
done
OCL_ICD_VENDORS=$scratch/no-drivers scenarios direct-2026.2 --soft-level-zero <<'END'
register_misaligned registered-range .register_host_memory. of 64 KiB is misaligned
event_put_twice put-once .ipc::event::put. is called for the handle .*, which was already put
END

echo "check: Intel's CPU runtime, where kernels run"
export ONEAPI_DEVICE_SELECTOR=opencl:cpu
unset UR_LOADER_USE_LEVEL_ZERO_V2
scenarios kernels <<<"$ON_ANY_DEVICE"
for scenario in plain member_plain buffers; do checks 0 -- ./kernels "$scenario" wrong; done

echo "check: runtimes that cannot be watched"
mkdir bare stripped
ln -s "$MEMCTS_SYCL_2026_2"/lib/lib{sycl.so.9,umf.so.1} bare
ln -s "$MEMCTS_SYCL_2026_2/lib/libxptifw.so" stripped
strip -o stripped/libsycl.so.9 "$MEMCTS_SYCL_2026_2/lib/libsycl.so.9"
checks 2 -- env LD_LIBRARY_PATH="$scratch/bare" ./sharing put_twice sound
shows '^error: .* the XPTI library "libxptifw.so" is missing'
checks 2 -- env LD_LIBRARY_PATH="$scratch/stripped" ./sharing put_twice sound
shows '^error: the ABI of .* is unknown'
checks 2 -- ./kernels no-such-scenario
shows '^error: .* made no UR call'

echo "check: dpctl"
export PYTHONPATH=$MEMCTS_DPCTL PYTHONDONTWRITEBYTECODE=1 LD_LIBRARY_PATH=$MEMCTS_SYCL_2026_2/lib:$LD_LIBRARY_PATH
# These are its tests that use memory or launch kernels. Of the rest, test_context_multi_device can
# hang in the CPU runtime, with or without memcts. test_submit_async only measures timing.
tests=("$MEMCTS_DPCTL"/dpctl/tests/test_{sycl_{usm,queue_memcpy,kernel_submit,event,timer},work_group_memory_opencl}.py)
checks 0 -- python3 -m pytest --quiet -p no:cacheprovider -k 'not test_submit_async' "${tests[@]}"
holds '.launches > 0 and .copies_and_fills > 100 and .releases == ["2026.2"]'
tail -n 2 output
echo "check: every mistake is found, and no sound program has a finding"
