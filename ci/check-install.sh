#!/usr/bin/env bash
# Installs the checkout's last commit with `cargo install --git`, and runs it from elsewhere.
# This builds everything afresh, so it belongs to the nightly job.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT

# Cargo cannot fetch from a shallow clone, which is what CI systems check out.
mkdir "$scratch/source"
git -C "$root" archive HEAD | tar -x -C "$scratch/source"
cd "$scratch"
git -C source init --quiet
git -C source add --all --force
git -C source -c user.name=check -c user.email=check@localhost commit --quiet --message snapshot

cargo install --locked --git "file://$scratch/source" --root installed memcts
rm -rf source
installed/bin/memcts run --quiet --target 'reference:soft:*' --out results
test -s results/report.html

# The subscriber of `memcts check` travels inside the program.
runtimes=$("$root/ci/install-runtimes.sh")
eval "$runtimes"
"$root/tools/check/programs/build.sh" . direct-2026.2
installed/bin/memcts check -- ./direct-2026.2 copy_past_end sound
