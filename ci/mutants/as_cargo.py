#!/usr/bin/env python3
"""Stands in for cargo under cargo-mutants, so that the conformance suites are the only tests.

`cargo test --no-run` builds just libmemcts_reference.so, and `cargo test` runs an unmutated memcts on
that library's software devices. The first run, which is of the unmutated tree, records what passes.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

RED = {"FAIL", "CRASH", "TIMEOUT", "FLAKY"}


def test() -> str:
    """Runs the suites until one result is red. Returns how they caught the mutant, or nothing."""
    library = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "debug/libmemcts_reference.so")
    command = [os.environ["MEMCTS_BIN"], "run", "--verbose", "--ur", str(library), "--target", "ur:soft:*"]
    environment = os.environ | {"MEMCTS_REFERENCE_BACKENDS": "soft", "NO_COLOR": "1"}
    passes: set[str] = set()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, errors="replace") as run:
        for line in run.stdout or []:
            status, _, result = line.strip().partition(" ")
            if status == "PASS":
                passes.add(" ".join(result.split()))
            elif status in RED:
                run.send_signal(signal.SIGINT)
                return f"failed: {line}{run.communicate()[0]}"
    if run.returncode != 0:
        return f"failed: memcts ended with {run.returncode}"

    # A mutant that hides a capability turns cases into skips, as `memcts report --against` would show.
    baseline = Path(os.environ["MUTANTS_PASSES"])
    if not baseline.exists():
        baseline.write_text(json.dumps(sorted(passes)))
    lost = sorted(set(json.loads(baseline.read_text())) - passes)
    return f"skipped: {len(lost)} results no longer pass, such as {lost[0]}" if lost else ""


def main(arguments: list[str]) -> int:
    cargo = os.environ["MUTANTS_CARGO"]
    if arguments[0] != "test":
        os.execvp(cargo, [cargo, *arguments])
    if "--no-run" in arguments:
        os.execvp(cargo, [cargo, "build", "--package", "memcts-reference-library"])
    verdict = test()
    print(f"\nverdict: {verdict or 'passed'}")
    return int(bool(verdict))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
