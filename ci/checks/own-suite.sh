#!/usr/bin/env bash
# Builds examples/own-suite outside the checkout, with the last commit as its one git dependency, and
# adds a case that aborts. That case must cost one result: in the program, and under `cargo test`.
set -euo pipefail

root=$(dirname "$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")")
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$root/target/own-suite
export MEMCTS_TARGET=reference:soft:0
unset MEMCTS_UR MEMCTS_EXPECT MEMCTS_SOFT_LEVEL_ZERO

source=$root
if [[ $(git -C "$root" rev-parse --is-shallow-repository) == true ]]; then
    # Cargo cannot fetch from a shallow clone, which is what CI systems check out.
    source=$scratch/source
    git init --quiet "$source"
    git -C "$root" archive HEAD | tar -x -C "$source"
    git -C "$source" add --all --force
    git -C "$source" -c user.name=check -c user.email=check@localhost commit --quiet --message snapshot
fi

cp -r "$root/examples/own-suite" "$scratch/my suite"
cd "$scratch/my suite"
cp "$root/Cargo.lock" .
sed -i "s|^memcts.path.*|memcts.git = \"file://$source\"|" Cargo.toml
printf '[profile.dev]\ndebug = false\n' >>Cargo.toml
cat >>src/main.rs <<'RUST'

#[derive(Serialize, Deserialize)]
#[serde(crate = "memcts::prelude::serde")]
struct Idle;

impl Job for Idle {
    type Message = ();

    fn run(self, _: &Device, _: &mut dyn FnMut(())) -> Outcome {
        Ok(())
    }
}

job!(Idle);

/// Takes its worker down.
#[case(rule = WRITES_ARE_SEEN)]
fn aborts(gpu: &Device) -> Outcome {
    let refused = unsafe { ur!(gpu, urContextRetain(ur_context_handle_t::NULL)) };
    expect!(refused.is_err(), "a null context was accepted");
    std::process::abort()
}
RUST

# expect CODE TEXT COMMAND..: the command must exit with CODE and print TEXT, and no compiler warning.
expect() {
    local status=0
    "${@:3}" >"$scratch/log" 2>&1 || status=$?
    if ((status != $1)) || ! grep --quiet --fixed-strings -- "$2" "$scratch/log" ||
        grep --quiet -- '--> src/main.rs' "$scratch/log"; then
        cat "$scratch/log" >&2
        echo "'${*:3}' exited with $status; expected $1 and '$2'" >&2
        exit 1
    fi
}

# Pastes the last command's rerun line into a shell, in another folder.
expect_rerun_to_crash() {
    local rerun
    rerun=$(sed -n 's/^ *rerun  *//p' "$scratch/log")
    expect 1 '0 pass, 1 crash' env --chdir=/ sh -c "$rerun"
}

expect 1 '3 pass, 1 crash' cargo run --quiet -- run --target "$MEMCTS_TARGET" --out out
expect_rerun_to_crash
[[ $(jq --compact-output '[.results[].status]' out/report.json) == '["crash","pass","pass","pass"]' ]]
expect 0 'own-suite <COMMAND>' cargo run --quiet -- --help
expect 2 'own-suite list`' cargo run --quiet -- run phys_mem::

expect 101 '3 passed; 1 failed' cargo test --quiet
expect_rerun_to_crash
expect 1 '3 pass, 1 crash' cargo test --quiet -- run --target "$MEMCTS_TARGET"
if command -v cargo-nextest >/dev/null; then
    expect 100 '3 passed, 1 failed' cargo nextest run --no-fail-fast
fi
echo "in a suite of one's own, a case that aborts costs one result"
