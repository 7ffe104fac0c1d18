#!/usr/bin/env bash
# usage: run-pinned.sh NAME[+NAME..] ARGUMENT..
#
# `memcts run ARGUMENT..`, failing when any result differs from ci/expectations/pinned/NAME.toml or
# from an --expect file among the arguments. Of several names, each later file holds only what
# differs from the earlier ones. With MEMCTS_PIN=1 it rewrites the last file instead.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary}"
ci=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
IFS=+ read -ra pinned <<<"$1"
pinned=("${pinned[@]/#/$ci/expectations/pinned/}")
pinned=("${pinned[@]/%/.toml}")
shift

if [[ -z ${MEMCTS_PIN:-} ]]; then
    exec "$MEMCTS_BIN" run --quiet "${pinned[@]/#/--expect=}" "$@"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$MEMCTS_BIN" run --quiet --out "$scratch" "$@"
"$ci/pin-results.py" "$scratch/report.json" 'MEMCTS_PIN=1 ci/checks/intel.sh' "${pinned[@]:0:${#pinned[@]}-1}" \
    >"$scratch/pinned.toml"
mv "$scratch/pinned.toml" "${pinned[-1]}"
