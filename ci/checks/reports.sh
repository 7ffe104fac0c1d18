#!/usr/bin/env bash
# Tests `memcts report` on real runs, and its page in headless Chromium. Needs Node.js 20 and npm.
# CHROMIUM names the browser, if it is neither `chromium` nor `google-chrome` on PATH.
set -euo pipefail

tests=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../reports/tests/browser")
: "${MEMCTS_BIN:?must name a built memcts}"

if ! CHROMIUM=${CHROMIUM:-$(command -v chromium || command -v google-chrome)}; then
    sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get -qq update
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends chromium
    CHROMIUM=$(command -v chromium)
fi
export CHROMIUM

npm --prefix "$tests" ci --silent --ignore-scripts
node --test --test-concurrency=1 --test-reporter=spec "$tests"/*.test.mjs
