# Runs the suites on the machines of ci/machines.json, and merges their results into one page that
# is compared with the nights before. docs/ci.md explains the set-up.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      forget:
        description: Forget the earlier nights, as after replacing every machine
        type: boolean

permissions:
  contents: read

concurrency:
  # A run that still waits for a dead runner gives way to the next night's.
  group: nightly-${{ github.ref }}
  cancel-in-progress: true

jobs:
  package:
    # The binary needs at least the glibc that it was built with, which is 2.39 here. If one of your
    # machines has an older one, run this job on that machine instead.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    outputs:
      machines: ${{ steps.machines.outputs.list }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/set-up
      - id: machines
        run: echo "list=$(jq --compact-output . ci/machines.json)" >>"$GITHUB_OUTPUT"
      - run: ci/package.sh dist
      - uses: actions/upload-artifact@v6
        with:
          name: tarball
          path: dist/*.tar.gz

  test:
    name: test (${{ matrix.machine.name }})
    needs: package
    strategy:
      fail-fast: false
      matrix:
        machine: ${{ fromJSON(needs.package.outputs.machines) }}
    runs-on: ${{ matrix.machine.labels }}
    timeout-minutes: 120
    env:
      MEMCTS_MACHINE: ${{ matrix.machine.name }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: tarball
          path: dist
      - name: Run
        shell: bash
        env:
          # One argument on each line, so that none needs quoting.
          RUN: ${{ join(matrix.machine.run, fromJSON('"\n"')) }}
          BENCH: ${{ join(matrix.machine.bench, fromJSON('"\n"')) }}
        run: |
          tar -xzf dist/*.tar.gz -C dist --strip-components=1
          mapfile -t run < <(printf %s "$RUN")
          mapfile -t bench < <(printf %s "$BENCH")
          # Exit code 1 means results, which the job `report` judges by the nights before.
          status=0
          dist/bin/memcts run --quiet --out results/run "${run[@]}" || (($? == 1)) || status=2
          if ((${#bench[@]})); then
            dist/bin/memcts bench --out results/bench "${bench[@]}" || (($? == 1)) || status=2
          fi
          exit "$status"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-${{ matrix.machine.name }}
          path: results

  report:
    needs: [package, test]
    if: always() && needs.package.result == 'success'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: tarball
          path: dist
      - uses: actions/download-artifact@v7
        with:
          pattern: results-*
          path: results
      - name: Fetch the last report of this branch
        if: ${{ !inputs.forget }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          runs=$(gh run list --workflow nightly.yml --branch "$GITHUB_REF_NAME" --status completed \
            --limit 10 --json databaseId --jq '.[].databaseId')
          for run in $runs; do
            if gh run download "$run" --name nightly-report --dir previous; then break; fi
          done
      - name: Merge
        run: |
          tar -xzf dist/*.tar.gz -C dist --strip-components=1
          MEMCTS_BIN=dist/bin/memcts ci/merge-nightly.sh ci/machines.json results previous report
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: nightly-report
          path: report

  # The checks of memcts itself that are too slow for a pull request.
  slow:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: soak, command: ci/soak.sh }
          - { name: mutants, command: ci/mutants.sh }
          - name: benchmarks
            command: runtimes=$(ci/install-runtimes.sh) && eval "$runtimes" && cargo bench --workspace
          - { name: dpnp, command: ci/check-dpnp.sh }
          - { name: large, command: target/release/memcts run --quiet --large --jobs 1 }
          - name: intel
            command: runtimes=$(ci/install-runtimes.sh) && eval "$runtimes" && ci/checks/intel.sh --full
          - name: emit-c
            command: runtimes=$(ci/install-runtimes.sh) && eval "$runtimes" && ci/emit-c.py faults && ci/emit-c.py findings
          - { name: slurm, command: sudo --preserve-env=MEMCTS_BIN ci/slurm/check.sh }
          - { name: install, command: ci/check-install.sh }
    env:
      MEMCTS_BIN: ${{ github.workspace }}/target/release/memcts
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/set-up
      - uses: taiki-e/install-action@nextest
        if: matrix.name == 'benchmarks'
      - run: cargo build --release --locked
      - run: ${{ matrix.command }}
