#!/usr/bin/env bash
# Builds the relocatable tarball and prints its path.
set -euo pipefail

if (($# > 1)) || [[ ${1:-} == -* ]]; then
    cat >&2 <<'END'
Usage: ci/package.sh [FOLDER]

Builds memcts and writes memcts-VERSION-ARCH-linux.tar.gz into FOLDER, by default target/dist.
If MEMCTS_BIN is set, packs that binary and the libraries beside it, and builds nothing.
END
    exit 2
fi

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
out=$(realpath --canonicalize-missing -- "${1:-$root/target/dist}")
if [[ -n ${MEMCTS_BIN:-} ]]; then
    built=$(dirname "$(realpath "$MEMCTS_BIN")")
else
    target=$(realpath --canonicalize-missing -- "${CARGO_TARGET_DIR:-$root/target}")
    cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$target"
    built=$target/release
fi

mkdir -p "$out"
stage=$(mktemp --directory "$out/.memcts-XXXXXX")
trap 'rm -rf "$stage"' EXIT
version=$("$built/memcts" --version)
name=memcts-${version##* }-$(uname -m)-linux
tree=$stage/$name

# generate PATH ARGUMENT...: puts the output of `memcts generate` at PATH in the tree.
generate() {
    mkdir -p "$(dirname "$tree/$1")"
    "$built/memcts" generate "${@:2}" >"$tree/$1"
}

install -D -t "$tree/bin" "$built/memcts"
install -D -t "$tree/lib" "$built/libmemcts_reference.so" "$built/libmemcts_ze_driver.so"
install -D -m 644 -t "$tree/include" "$root/reference-impl/library/include/memcts_ext.h"
install -D -t "$tree/share/memcts/slurm" "$root"/ci/slurm/{submit.sh,shard.sbatch}
install -D -m 644 -t "$tree/share/doc/memcts" "$root"/{README.md,LICENSE}
cp --recursive "$root/docs" "$tree/share/doc/memcts/docs"
generate share/man/man1/memcts.1 man
generate share/bash-completion/completions/memcts completions bash
generate share/zsh/site-functions/_memcts completions zsh
generate share/fish/vendor_completions.d/memcts.fish completions fish

tar --create --gzip --file "$stage/archive" --directory "$stage" \
    --sort=name --owner=0 --group=0 --numeric-owner --mode=u+rw,go=rX "$name"
mv "$stage/archive" "$out/$name.tar.gz"
echo "$out/$name.tar.gz"
