#!/usr/bin/env bash
# Runs workers and peers under gdb, valgrind and AddressSanitizer, and memcts itself under valgrind.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary}"
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# gdb would ask whether to download debug information.
unset DEBUGINFOD_URLS

# `cargo test` ignores these, because they need the tools. With the same packages it builds nothing anew.
cargo test --locked --quiet --test runner -- --include-ignored debuggers::

# The runner, the workers and their peers all run clean, with memory that two processes share.
valgrind --quiet --error-exitcode=3 "$MEMCTS_BIN" run --quiet --target reference:soft:0 --require peer-process \
    --wrap 'valgrind --leak-check=full' ipc_mem::share::allocation_info ipc_mem::share::at_home::other_context::100b

# The optimised program unwinds too: the stack of a planted crash names the fault's code.
report=$("$MEMCTS_BIN" run --quiet --target reference:soft:0 --fault usm-get-trusts-outputs \
    get_with_no_place_for_the_data) && exit 1
grep --after-context 3 'the worker, at SIGSEGV' <<<"$report" | grep memcts_faults::
