#!/usr/bin/env bash
# Runs cargo-semver-checks on every library crate of each release in ci/promises/released. It needs those
# commits, so a shallow clone will not do.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

readonly VERSION=0.51.0
cache=${XDG_CACHE_HOME:-$HOME/.cache}/memcts
checker=$cache/semver-checks-$VERSION
# No distribution has it. Unoptimised, it builds in a fraction of the time and is still fast enough.
[[ -x $checker/bin/cargo-semver-checks ]] ||
    CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 \
        cargo install --quiet --locked --root "$checker" "cargo-semver-checks@$VERSION"

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
target=$PWD/target/semver

# document TREE FOLDER: puts the rustdoc JSON of every library of TREE into FOLDER. Left to itself,
# cargo-semver-checks would build the dependencies anew for each crate.
document() {
    rm -rf "$target/doc"
    RUSTC_BOOTSTRAP=1 \
        RUSTDOCFLAGS='-Z unstable-options --output-format json --document-private-items --document-hidden-items --cap-lints allow' \
        cargo doc --quiet --locked --workspace --lib --no-deps --manifest-path "$1/Cargo.toml" --target-dir "$target" \
        --exclude memcts-reference-library --exclude memcts-ze-driver --exclude memcts-macros
    mv "$target/doc" "$2"
}

# cargo-semver-checks follows neither a type alias nor a re-export from another crate, and calls such an
# item missing. A test in cli/tests uses each of these as a released program would.
readonly FORWARDED='^  (enum|struct) memcts_(fixtures::(Class|Claim|Connection)|reports::Connection), previously in'

only_forwarded_items_failed() {
    local failed
    failed=$(sed -n '/^Failed in:$/,/^$/{/^  /p}' "$1")
    [[ -n $failed ]] && ! grep -qvE "$FORWARDED" <<<"$failed"
}

document . "$scratch/now"
status=0
for record in ci/promises/released/*; do
    release=${record##*/}
    baseline=$cache/rustdoc-$release-$(rustc --version | cut -d ' ' -f 2)
    if [[ ! -d $baseline ]]; then
        mkdir "$scratch/$release"
        git archive "$release" | tar --extract --touch --directory "$scratch/$release"
        document "$scratch/$release" "$baseline"
    fi
    for old in "$baseline"/*.json; do
        "$checker/bin/cargo-semver-checks" semver-checks --release-type minor \
            --baseline-rustdoc "$old" --current-rustdoc "$scratch/now/${old##*/}" >"$scratch/log" 2>&1 ||
            only_forwarded_items_failed "$scratch/log" || { cat "$scratch/log" >&2; status=1; }
    done
    ((status)) || echo "semver: the public items of $release remain"
done
exit "$status"
