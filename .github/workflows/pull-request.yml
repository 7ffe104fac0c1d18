# Every pull request and push to main, on a hosted runner. It needs no GPU.
name: pull-request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          # The checks of our promises compare this commit with the released ones.
          fetch-depth: 0
      - uses: ./.github/actions/set-up
      - run: .ci/run
      - name: Report on the software devices
        if: ${{ !cancelled() }}
        run: |
          status=0
          cargo run --release -- run --quiet --out results || status=$?
          cat results/summary.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: report
          path: results
