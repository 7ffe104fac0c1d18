#!/usr/bin/env bash
# Holds every crate to the "May use" column of the table of folders in docs/architecture.md.
# A crate may always use the others of its own folder, and its tests may use more.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

problems=$(cargo metadata --format-version 1 --no-deps | jq --raw-output --rawfile page docs/architecture.md '
    .workspace_root as $root
    | def folder: ltrimstr($root + "/") | split("/")[0];
      ([$page | capture("\n\\| `(?<key>[a-z-]+)/` \\|[^|\n]*\\|(?<value>[^|\n]*)\\|"; "g")] | from_entries) as $table
    | .packages[] | .name as $crate | (.manifest_path | folder) as $from
    | if $table[$from] == null then "\($crate) lies in \($from)/, which the table does not list"
      else .dependencies[] | select(.path and .kind != "dev") | (.path | folder) as $to
        | select($to != $from and ($table[$from] | contains("`\($to)`") or contains("everything") | not))
        | "\($crate) uses \(.name), but \($from)/ may not use \($to)/"
      end')
if [[ -n $problems ]]; then
    echo "$problems" >&2
    exit 1
fi
echo "layers: every crate keeps to the table"
