# shellcheck shell=bash disable=SC2034
# What the sample files of a release are made from. record.sh and ci/checks/promises.sh share it.
: "${MEMCTS_UR_2026_2:?run: eval \"\$(ci/install-runtimes.sh)\"}"
sample_target=(--target reference:soft:0)
sample_fault=close-ignores-retain
# --update-expect records only failures that nobody planted, so these are a known bug of Intel's adapter.
sample_failures=(--soft-level-zero --ur "$MEMCTS_UR_2026_2" --target ur:level-zero-v2:0 copy_leaves_the_array_alone)
