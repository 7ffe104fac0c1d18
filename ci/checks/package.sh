#!/usr/bin/env bash
# Packs the tarball, unpacks it outside the checkout, and uses each of its parts from there.
set -euo pipefail

ci=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT

tarball=$("$ci/package.sh" "$scratch")
home="$scratch/moved here"
mkdir "$home"
tar -xzf "$tarball" -C "$home" --strip-components=1
cd "$scratch"
unset MEMCTS_ZE_DRIVER
memcts=$home/bin/memcts

"$memcts" run --quiet --target 'reference:soft:*' --out results
test -s results/report.html
"$memcts" run --quiet --ur "$home/lib/libmemcts_reference.so" --target ur:soft:0 ipc_event::
"$memcts" run --quiet --soft-level-zero --target reference:level-zero:0 ipc_event::

"$ci/../tools/check/programs/build.sh" . direct-2026.2
OCL_ICD_VENDORS=$scratch "$memcts" check --soft-level-zero -- ./direct-2026.2 copy_past_end sound

echo '#include <memcts_ext.h>' |
    cc -x c -fsyntax-only -I "$home/include" -I "${MEMCTS_UR_INCLUDE_2026_2:?run ci/install-runtimes.sh}" -
grep -q '^\.SH "MEMCTS REPORT"' "$home/share/man/man1/memcts.1"
bash -c 'source "$1" && complete -p memcts' - "$home/share/bash-completion/completions/memcts"
