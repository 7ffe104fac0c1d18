#!/usr/bin/env bash
# Fails if the committed SPIR-V and PTX are not what their sources compile to.
set -euo pipefail
exec "$(dirname "$0")/../../fixtures/kernels/build.sh" --check
