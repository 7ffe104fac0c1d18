#!/usr/bin/env bash
# Follows the recipe of docs/bisect.md in a made-up repository. Commit 8 of 12 plants a fault in the reference
# library. Commit 4 does not build, and commits 5 and 6, which git tries first, build a file that is no library.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary, which has libmemcts_reference.so beside it}"
MEMCTS_BIN=$(realpath "$MEMCTS_BIN")
REFERENCE=$(dirname "$MEMCTS_BIN")/libmemcts_reference.so
export MEMCTS_BIN REFERENCE GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
# A hook of git sets these, and they would lead the commands below to the project's own repository.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cat >"$scratch/test-commit.sh" <<'END'
#!/bin/sh
sh build.sh || exit 125
MEMCTS_REFERENCE_FAULT=$(cat fault)
export MEMCTS_REFERENCE_FAULT
exec "$MEMCTS_BIN" run --quiet "$@" --ur ../built.so --target ur:soft:0 --exact phys_mem::lifetime::close_respects_retain::peer
END

git init --quiet "$scratch/repo"
cd "$scratch/repo"
git config user.name memcts
git config user.email memcts@example.org
for commit in {0..11}; do
    case $commit in
        4) echo false ;;
        5 | 6) echo 'echo nonsense >../built.so' ;;
        *) echo "cp \"\$REFERENCE\" ../built.so" ;;
    esac >build.sh
    if ((commit >= 8)); then echo close-ignores-retain; fi >fault
    git add --all
    git commit --quiet --allow-empty --message "commit $commit"
done

# blames COMMIT ARGUMENT..: a search with these arguments of memcts ends at that commit.
blames() {
    git bisect start HEAD HEAD~11 >/dev/null
    git bisect run sh ../test-commit.sh "${@:2}" >"$scratch/log" 2>&1 || true
    local blamed
    blamed=$(git log -1 --format=%s refs/bisect/bad)
    git bisect reset >/dev/null 2>&1
    if [[ $blamed != "commit $1" ]]; then
        cat "$scratch/log"
        echo "with \"${*:2}\", git blames $blamed instead of commit $1" >&2
        exit 1
    fi
}
blames 8 --bisect
# Without the flag, the first library that is refused takes the blame.
blames 5
echo "bisect: git finds the culprit past commits that cannot be tested"
