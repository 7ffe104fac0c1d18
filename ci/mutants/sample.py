"""Draws a seeded sample of the front's mutants, has cargo-mutants try them, and prints the score."""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

COMMAND = ["cargo-mutants", "mutants", "--package", "memcts-front", "--colors", "never"]
# cargo-mutants ends with 2 when some mutants were missed and with 3 when some timed out.
FINISHED = (0, 2, 3)


def draw(seed: int, count: int, only: str) -> list[str]:
    """The first `count` mutants in an order that only the seed and their names decide."""
    listing = subprocess.run([*COMMAND, "--list"], check=True, stdout=subprocess.PIPE, text=True)
    names = [name for name in listing.stdout.splitlines() if re.search(only, name)]
    names.sort(key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())
    print(f"Trying {min(count, len(names))} of {len(names)} mutants, seed {seed}", flush=True)
    return names[:count]


def attempt(sample: list[str], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    passes = out / "passes.json"
    passes.unlink(missing_ok=True)
    environment = os.environ | {
        "CARGO": str(Path(__file__).resolve().with_name("as_cargo.py")),
        "MEMCTS_BIN": str(Path(os.environ["MEMCTS_BIN"]).resolve()),
        "MUTANTS_CARGO": shutil.which("cargo") or "cargo",
        "MUTANTS_PASSES": str(passes.resolve()),
    }
    exactly = ["--re=^" + re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) + "$" for name in sample]
    options = ["--gitignore=true", "--cap-lints=true", "--timeout=900", "--caught", "--unviable"]
    run = subprocess.run([*COMMAND, *options, f"--output={out}", *exactly], env=environment, check=False)
    if run.returncode not in FINISHED:
        sys.exit(f"cargo-mutants failed with exit code {run.returncode}; see {out}/mutants.out/log")


def score(sample: list[str], results: Path) -> float:
    """Prints the tally and the survivors, and returns the percentage of viable mutants caught."""
    fates: dict[str, list[str]] = {"failed": [], "skipped": [], "missed": [], "unviable": []}
    for outcome in json.loads((results / "outcomes.json").read_text())["outcomes"]:
        if outcome["scenario"] == "Baseline" or (name := outcome["scenario"]["Mutant"]["name"]) not in sample:
            continue
        if outcome["summary"] == "Unviable":
            fates["unviable"].append(name)
        elif outcome["summary"] == "CaughtMutant":
            log = (results / outcome["log_path"]).read_text(errors="replace")
            fates["skipped" if "\nverdict: skipped" in log else "failed"].append(name)
        else:
            # That includes a timeout: the runner has deadlines of its own, and should have ended.
            fates["missed"].append(name)

    caught = len(fates["failed"]) + len(fates["skipped"])
    viable = caught + len(fates["missed"])
    if viable == 0:
        sys.exit("no mutant of the sample builds; try a larger --count")
    for fate, heading in [("skipped", "Caught only as a new skip"), ("missed", "Missed")]:
        for name in fates[fate]:
            print(f"{heading}: {name}")
    percent = 100 * caught / viable
    print(f"Caught {caught} of {viable} viable mutants ({percent:.1f}%); {len(fates['unviable'])} did not build")
    return percent


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/mutants.sh", description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="which sample (default: %(default)s)")
    parser.add_argument("--count", type=int, default=100, help="its size (default: %(default)s)")
    parser.add_argument("--only", default="", metavar="REGEX", help="draw from the mutants whose names match")
    parser.add_argument("--at-least", type=float, default=90, help="the lowest good percentage (default: %(default)s)")
    parser.add_argument("--out", type=Path, default="target/mutants", help="for logs and diffs (default: %(default)s)")
    arguments = parser.parse_args()

    sample = draw(arguments.seed, max(arguments.count, 0), arguments.only)
    if not sample:
        parser.error("the sample is empty; `cargo mutants -p memcts-front --list` shows the names")
    attempt(sample, arguments.out)
    return int(score(sample, arguments.out / "mutants.out") < arguments.at_least)


if __name__ == "__main__":
    sys.exit(main())
