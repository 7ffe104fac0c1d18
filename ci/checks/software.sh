#!/usr/bin/env bash
# What a machine with no GPU can rely on: the software devices run every case, and libmemcts_reference.so
# gives the same results as the reference that is linked in.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has libmemcts_reference.so beside it}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$MEMCTS_BIN" run --quiet --target 'reference:soft:*' --out "$scratch/linked" >/dev/null
"$MEMCTS_BIN" run --quiet --ur "$(dirname "$MEMCTS_BIN")/libmemcts_reference.so" --target 'ur:soft:*' \
    --out "$scratch/shared" >/dev/null

results() {
    jq --raw-output '.results[] | [.case, (.target | sub("^[a-z]+:"; "")), .status, .reason] | @tsv' "$1" | sort
}
diff <(results "$scratch/linked/report.json") <(results "$scratch/shared/report.json")

large=$("$MEMCTS_BIN" list --json | jq '[.cases[] | select(.large) | {(.id): true}] | add')
problems=$(jq --raw-output --argjson large "$large" '
    (.rules | map({(.id): .basis}) | add) as $basis
    | (.results | group_by(.case)[]
        | select(all(.status == "skip") and (any(.skip.capability == "native-import" or $large[.case]) | not))
        | "runs on no software device: \(.[0].case)"),
      (.results[] | select(.skip.kind == "unchecked" or .skip.kind == "short-of")
        | "could not be checked: \(.case): \(.reason)"),
      (.results[] | select(.status == "observed" and $basis[.rule] != "unspecified")
        | "observed, although its rule can fail: \(.case)")' "$scratch/linked/report.json")
if [[ -n $problems ]]; then
    echo "$problems" >&2
    exit 1
fi
echo "software: $(results "$scratch/shared/report.json" | wc -l) results agree, and every case runs somewhere"
