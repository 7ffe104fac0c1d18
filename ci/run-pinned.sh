#!/usr/bin/env bash
# usage: run-pinned.sh NAME ARGUMENT..
#
# `memcts run ARGUMENT..`, failing when any result differs from ci/expectations/pinned/NAME.toml or
# from an --expect file among the arguments. With MEMCTS_PIN=1 it rewrites the pinned file instead.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary}"
ci=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
pinned=$ci/expectations/pinned/$1.toml
shift

if [[ -z ${MEMCTS_PIN:-} ]]; then
    exec "$MEMCTS_BIN" run --quiet --expect "$pinned" "$@"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$MEMCTS_BIN" run --quiet --out "$scratch" "$@"
"$ci/pin-results.py" "$scratch/report.json" 'MEMCTS_PIN=1 ci/checks/intel.sh' >"$scratch/pinned.toml"
mv "$scratch/pinned.toml" "$pinned"
