#!/usr/bin/env python3
"""Lists what a build of memcts lets users name, or checks that a build still has all of such a list.

usage: interface.py MEMCTS            print the list
       interface.py MEMCTS LIST..     print what is missing, and exit with 1 if anything is

The two shared libraries must lie beside MEMCTS.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

LIBRARIES = ["libmemcts_reference.so", "libmemcts_ze_driver.so"]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def names(memcts: Path) -> Iterator[str]:
    catalog = json.loads(output(memcts, "list", "--json"))
    for kind in "case", "rule":
        yield from (f"{kind} {item['id']}" for item in catalog[f"{kind}s"])
    for fault in json.loads(output(memcts, "selftest", "--list", "--json"))["faults"]:
        yield f"fault {fault['name']}"
    for library in LIBRARIES:
        for symbol in output("nm", "-D", "--defined-only", "--just-symbols", memcts.with_name(library)).split():
            yield f"symbol {library} {symbol}"


def command_lines(memcts: Path, *command: str) -> Iterator[str]:
    """Yields every subcommand, flag and listed value that the help shows, as words to type."""
    flag: str | None = None
    heading = ""
    for line in output(memcts, *command, "--help").splitlines():
        words: list[str] = []
        if re.fullmatch(r"\S.*:", line):
            heading, flag = line, None
        elif heading == "Commands:" and (found := re.match(r"  (?!help )(\S+)", line)):
            words = [found[1]]
            yield from command_lines(memcts, *command, found[1])
        elif found := re.match(r" {2,6}(?:(-\w), )?(--[\w-]+)", line):
            flag = found[2]
            words = [spelling for spelling in found.groups() if spelling]
        elif found := re.match(r" +- ([\w-]+):", line) or re.search(r"\[possible values: (.*?)\]", line):
            words = [f"{flag}={value}" if flag else value for value in found[1].split(", ")]
        for word in words:
            yield " ".join(["typed", *command, word])


def understands(memcts: Path, words: list[str]) -> bool:
    """Asks the parser, since the help hides old spellings. With `--help` at the end, nothing runs."""
    answer = subprocess.run([memcts, *words, "--help"], capture_output=True, text=True)
    return answer.returncode == 0 or "a value is required" in answer.stderr


def main(memcts: Path, lists: list[Path]) -> int:
    present = {*names(memcts), *command_lines(memcts)}
    if not lists:
        print(*sorted(present), sep="\n")
        return 0
    promised = {line for path in lists for line in path.read_text().splitlines()}
    missing = [
        line
        for line in sorted(promised - present)
        if not (line.startswith("typed ") and understands(memcts, line.split()[1:]))
    ]
    for line in missing:
        print(f"released, but gone: {line}", file=sys.stderr)
    print(f"{len(promised) - len(missing)} of {len(promised)} released names remain")
    return 1 if missing else 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(path) for path in sys.argv[2:]]))
