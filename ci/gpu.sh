#!/usr/bin/env bash
# Checks memcts on a machine with an NVIDIA GPU.
set -euo pipefail

usage() {
    cat <<'END'
usage: ci/gpu.sh [--bin DIR] [--out DIR] [PART..]
       ci/gpu.sh --pack DIR

  --pack DIR  only build the programs, into DIR, for a GPU machine that has no Rust
  --bin DIR   use the programs packed there instead of building them
  --out DIR   where logs and reports go (default: target/gpu)

Parts, all by default:
  backend     the CUDA backend's own tests
  suites      every suite on the CUDA backend, MEMCTS_REPEAT times over (default: 20)
  opencl      every suite on the OpenCL backend, over NVIDIA's OpenCL
  large       every suite again, with the cases of 2 GiB and more
  undefined   and with those that may fault the device, each in a worker of its own
  repro       each scenario of `memcts repro`
  selftest    the planted faults
  explore     10,000 steps of random histories
  bench       `memcts bench`
  ratios      the benchmark table's rows for the host and the GPU
  isolation   its row for persistent workers, which starts a process per case
END
}

refuse() {
    echo "ci/gpu.sh: $1" >&2
    usage >&2
    exit 2
}

root=$(cd "$(dirname "$0")/.." && pwd)
all_parts=(backend suites opencl large undefined repro selftest explore bench ratios isolation)
gpu=(--target 'reference:cuda:*')

pack() {
    local name built
    built=$(cargo build --manifest-path "$root/Cargo.toml" --release --message-format json-render-diagnostics \
        -p memcts -p memcts-benchmarks -p memcts-cuda --bins --bench table --test gpu |
        sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
    mkdir -p "$1"
    for name in memcts table gpu; do
        install --strip "$(grep -E "/$name(-[0-9a-f]+)?\$" <<<"$built")" "$1/$name"
    done
}

# Runs a subcommand on the GPU, with its reports in a folder named after the part.
memcts() {
    "$bin/memcts" "$@" "${gpu[@]}" --out "$out/$part"
}

run_part() {
    local scenario
    case $part in
    # Without a GPU these tests would be ignored, which must not pass here.
    backend) "$bin/gpu" --include-ignored ;;
    suites) memcts run --quiet --repeat "${MEMCTS_REPEAT:-20}" ;;
    opencl)
        # Containers often have NVIDIA's OpenCL without the file that names it to the loader.
        mkdir -p "$out/icd" && echo libnvidia-opencl.so.1 >"$out/icd/nvidia.icd" &&
            env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS="$out/icd/" \
                "$bin/memcts" run --quiet --target reference:opencl:0 --out "$out/$part" \
                --expect "$root/ci/expectations/nvidia-opencl.toml"
        ;;
    large) memcts run --quiet --large ;;
    undefined) memcts run --quiet --probe-undefined ;;
    repro)
        memcts repro zero-import --size 2GiB || return
        for scenario in connection ipc-event ipc-phys-mem; do
            memcts repro "$scenario" || return
        done
        ;;
    selftest) "$bin/memcts" selftest --target reference:cuda:0 --depth rule --verbose ;;
    explore) "$bin/memcts" explore --target reference:cuda:0 --steps 10000 ;;
    bench) memcts bench --large ;;
    ratios) "$bin/table" --bench kernel host overhead event ;;
    isolation) MEMCTS_BIN=$bin/memcts "$bin/table" --bench gpu-suites ;;
    esac
}

bin='' out=$root/target/gpu parts=()
while (($#)); do
    case $1 in
    -h | --help)
        usage
        exit
        ;;
    --pack | --bin | --out)
        (($# >= 2)) || refuse "$1 needs a folder"
        case $1 in
        --pack)
            pack "$2"
            exit
            ;;
        --bin) bin=$2 ;;
        --out) out=$2 ;;
        esac
        shift
        ;;
    *)
        [[ " ${all_parts[*]} " == *" $1 "* ]] || refuse "no part is called $1"
        parts+=("$1")
        ;;
    esac
    shift
done
((${#parts[@]})) || parts=("${all_parts[@]}")
if [[ -z $bin ]]; then
    bin=$out/bin
    pack "$bin"
fi

mkdir -p "$out"
"$bin/memcts" devices "${gpu[@]}" | tee "$out/devices.log"
summary=() status=0
for part in "${parts[@]}"; do
    echo "== $part"
    start=$SECONDS verdict=ok
    run_part 2>&1 | tee "$out/$part.log" || verdict=FAILED status=1
    summary+=("$part: $verdict in $((SECONDS - start)) s")
done
printf '%s\n' "${summary[@]}"
exit "$status"
