#!/usr/bin/env bash
# usage: record.sh COMMIT MEMCTS
#
# Records a release in ci/promises/released/COMMIT: what users can name in it, and one file of each
# format that it writes. MEMCTS is that commit's program, with its two libraries beside it.
set -euo pipefail
(($# == 2)) || { echo "usage: ci/promises/record.sh COMMIT MEMCTS" >&2; exit 2; }
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
record=$here/released/$1 memcts=$(realpath "$2")
# shellcheck source=ci/promises/samples.sh
source "$here/samples.sh"
export MEMCTS_MACHINE=sample

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# The program is called `memcts` in the command lines that the report keeps.
PATH=$(dirname "$memcts"):$PATH
fails() { ! "$@" >/dev/null; }

"$here/interface.py" "$memcts" >interface.txt
memcts run --quiet "${sample_failures[@]}" --expect expectations.toml --update-expect >/dev/null
cases=("${sample_target[@]}" phys_mem::lifetime:: ipc_mem::lifetime:: connection::matrix::claim_holds)
memcts run --quiet "${cases[@]}" --out before >/dev/null
fails memcts run --quiet "${cases[@]}" --fault "$sample_fault" --out run
memcts bench --quick "${sample_target[@]}" --out bench >/dev/null
memcts report run bench --against before --out merged >/dev/null || true
fails memcts explore "${sample_target[@]}" --fault "$sample_fault"

mkdir -p "$record"
cp interface.txt expectations.toml merged/report.json "$record"
cp history-*.json "$record/history.json"
