#!/usr/bin/env bash
# Builds and runs the programs of `run --emit-c` for a sample of the planted faults and of the findings on
# Intel's libraries. The nightly job tries them all.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has both libraries beside it}"
: "${MEMCTS_UR_INCLUDE_2026_2:?run: eval \"\$(ci/install-runtimes.sh)\"}"
ci=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

# A few programs must win a race, and one miss weighs more in a sample.
"$ci/emit-c.py" faults --sample 16 --at-least 80 --tries 5
"$ci/emit-c.py" findings --sample 8 --at-least 80 --tries 5

# With no header, memcts builds against its own declarations.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
said=$("$MEMCTS_BIN" run --quiet --target reference:soft:0 --fault close-ignores-retain --emit-c "$scratch" \
    close_respects_retain::peer) || (($? == 1))
if ! grep -q 'it reproduces the failure' <<<"$said" || grep -q 'urVirtualMemMap(context' "$scratch"/*.c; then
    printf '%s\nthe program was not built, or was not cut down\n' "$said" >&2
    exit 1
fi
