#!/usr/bin/env bash
# Builds the named programs of this folder. It needs the variables of ci/install-runtimes.sh.
set -euo pipefail
(($# >= 2)) || { echo "Usage: build.sh FOLDER kernels|kernels-optimised|sharing|empty-subscriber|direct-RELEASE..." >&2; exit 2; }
: "${MEMCTS_ICPX:?run: eval \"\$(ci/install-runtimes.sh)\"}"

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
out=$(realpath "$1")
icpx=("$MEMCTS_ICPX/bin/icpx" "--gcc-install-dir=$(dirname "$(gcc -print-libgcc-file-name)")" -Wall -Werror)

kernels() {
    mkdir -p "$out/include"
    ln -sfn "$MEMCTS_ZE_INCLUDE" "$out/include/level_zero"
    "${icpx[@]}" -fsycl "${@:2}" -isystem "$out/include" "$here/kernels.cpp" -o "$out/$1" -Wl,-rpath,"$MEMCTS_ICPX/lib"
}

for program in "${@:2}"; do
    case $program in
    kernels) kernels "$program" -g -O0 ;;
    kernels-optimised) kernels "$program" -O2 ;;
    sharing)
        "${icpx[@]}" -g -O0 -std=c++17 -DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING -isystem "$MEMCTS_SYCL_2026_2/include" \
            "$here/sharing.cpp" "$MEMCTS_SYCL_2026_2/lib/libsycl.so.9" -o "$out/sharing" -Wl,-rpath,"$MEMCTS_SYCL_2026_2/lib"
        "$MEMCTS_ICPX/bin/compiler/clang" -c -target spir64 -O2 -emit-llvm "$here/touch.cl" -o "$out/touch.bc"
        "$MEMCTS_ICPX/bin/compiler/llvm-spirv" "$out/touch.bc" -o "$out/touch.spv"
        ;;
    empty-subscriber) cc -O2 -Wall -Werror -shared -fPIC "$here/empty_subscriber.c" -o "$out/$program" -ldl ;;
    direct-*)
        release=${program#direct-}
        folder=MEMCTS_UR_${release/./_} include=MEMCTS_UR_INCLUDE_${release/./_} older=()
        [[ $release != 2025.2 ]] || older=(-DPLATFORMS_OF_ADAPTERS)
        cc -g -Wall -Werror "${older[@]}" -isystem "${!include}" "$here/direct.c" -o "$out/$program" \
            -L "${!folder}/lib" -Wl,-rpath,"${!folder}/lib" -lur_loader
        ;;
    *) echo "build.sh: there is no program $program" >&2; exit 2 ;;
    esac
done
