#!/usr/bin/env bash
# Installs the real runtimes that memcts is tested on, and prints the environment that uses them.
set -euo pipefail

usage() {
    cat <<'END'
Usage: environment=$(ci/install-runtimes.sh [--dpnp] [CACHE]) && eval "$environment"

Installs four Unified Runtime releases with their headers, Intel's CPU OpenCL, PoCL, the Level Zero
loader and headers, the SYCL compiler icpx, and dpctl. They take about 7 GB in CACHE, by default
${XDG_CACHE_HOME:-~/.cache}/memcts. With --dpnp it adds dpnp and oneMKL, which take 2 GB more.
Needs Debian or Ubuntu on x86-64, and micromamba, mamba or conda. Missing system packages are
installed with apt-get, through sudo if need be. Running it again only finishes what is missing.
END
}

readonly UR_RELEASES=(2026.2 2026.1 2025.3 2025.2)
readonly LEVEL_ZERO_LOADER=level-zero=1.33.1=h7148c6a_0
# No stable distribution has headers this recent, and conda-forge's loader comes without them.
readonly LEVEL_ZERO_HEADERS=libze-dev=1.32.0-1
readonly LEVEL_ZERO_HEADERS_SUITE=forky
readonly COMPILER=dpcpp_linux-64=2025.3.2
# Most of these have a wheel for each Python, so they are pinned by version and not by hash.
readonly DPCTL="dpctl==0.22.1 numpy==2.4.6 pytest==9.2.0 iniconfig==2.3.1 packaging==26.4 pluggy==1.7.0 pygments==2.21.1"
readonly DPNP=dpnp==0.20.0
readonly DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
WHEELS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/runtime-wheels.txt

say() { echo "install-runtimes: $*" >&2; }
die() { say "$*"; exit 2; }

install_system_packages() {
    local missing=() package sudo=()
    for package in ocl-icd-libopencl1 pocl-opencl-icd debian-archive-keyring gcc g++ libc6-dev zlib1g; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    python3 -m pip --version >/dev/null 2>&1 || missing+=(python3-pip)
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            die "system packages are missing; as root, run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "installing ${missing[*]}"
    "${sudo[@]}" apt-get -qq update
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}"
}

# component NAME PINS INSTALLER: runs `INSTALLER FOLDER PINS` unless FOLDER was completed with these
# pins. The record of the pins is written last, so an interrupted component starts again.
component() {
    local folder=$runtimes/$1 pins=$2 installer=$3
    [[ -f $folder/.pins && $(<"$folder/.pins") == "$pins" ]] && return 0
    say "installing $1"
    rm -f "$folder/.pins"
    rm -rf "$folder" "$scratch"
    mkdir "$scratch"
    "$installer" "$folder" "$pins"
    echo "$pins" >"$folder/.pins"
    rm -rf "$scratch"
}

wheel_pins() {
    awk -v name="$1" '$1 == name { print $2, "--hash=sha256:" $3 }' "$WHEELS"
}

# Unpacks what `pip install --prefix` would. Debian's pip would put it under local/ instead.
unpack_wheels() {
    local folder=$1 pins=$2 wheel
    echo "$pins" >"$scratch/requirements.txt"
    python3 -m pip download --quiet --no-deps --only-binary :all: --require-hashes \
        --requirement "$scratch/requirements.txt" --dest "$scratch"
    mkdir -p "$folder"
    for wheel in "$scratch"/*.whl; do
        python3 -m zipfile --extract "$wheel" "$scratch/wheel"
        cp --recursive --link --force "$scratch"/wheel/*.data/data/. "$folder"
        rm -rf "$scratch/wheel"
    done
}

install_ur_header() {
    unpack_wheels "$scratch/sycl" "$2"
    mkdir "$1"
    mv "$(find "$scratch/sycl/include" -name ur_api.h -print -quit)" "$1"
}

install_conda_package() {
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        die "icpx and a Level Zero loader that is recent enough come from conda-forge;" \
            "put micromamba (https://mamba.readthedocs.io), mamba or conda on PATH and run this again"
    "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2"
}

# The pins begin with the Python that the packages are for.
install_python_packages() {
    local pins
    read -ra pins <<<"$2"
    python3 -m pip install --quiet --no-deps --only-binary :all: --target "$1" "${pins[@]:1}"
}

# Only downloads and unpacks the package: the system's own apt sources and state are not touched.
install_level_zero_headers() {
    local folder=$1 package=$2
    local apt=(
        apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache"
        -o "APT::Sandbox::User=$(id -un)"
    )
    mkdir -p "$scratch/lists/partial" "$scratch/cache"
    echo "deb [arch=amd64 signed-by=$DEBIAN_KEYRING]" \
        "${MEMCTS_DEBIAN_MIRROR:-http://deb.debian.org/debian} $LEVEL_ZERO_HEADERS_SUITE main" \
        >"$scratch/sources.list"
    "${apt[@]}" update
    if ! (cd "$scratch" && "${apt[@]}" download "$package"); then
        # Level Zero only ever appends to its ABI, so newer headers check the same declarations.
        say "Debian no longer has $package; taking its successor"
        (cd "$scratch" && "${apt[@]}" download "${package%%=*}/$LEVEL_ZERO_HEADERS_SUITE")
    fi
    dpkg-deb --extract "$scratch"/*.deb "$scratch/deb"
    mv "$scratch/deb/usr/include/level_zero" "$folder"
}

# A folder for OCL_ICD_VENDORS with just one platform, so that device indices are stable.
write_icd() {
    mkdir -p "$runtimes/icd-$1"
    echo "$2" >"$runtimes/icd-$1/new"
    mv "$runtimes/icd-$1/new" "$runtimes/icd-$1/$1.icd"
}

install_everything() {
    local release python
    install_system_packages
    component level-zero "$LEVEL_ZERO_LOADER" install_conda_package
    # The memory pools of 2025.2 open the loader by this name.
    local unversioned=$runtimes/level-zero/lib/libze_loader.so
    [[ -e $unversioned ]] || ln -s libze_loader.so.1 "$unversioned"
    component level-zero-headers "$LEVEL_ZERO_HEADERS" install_level_zero_headers
    for release in "${UR_RELEASES[@]}"; do
        component "ur-$release" "$(wheel_pins "ur-$release")" unpack_wheels
        component "ur-header-$release" "$(wheel_pins "ur-header-$release")" install_ur_header
    done
    component intel-opencl "$(wheel_pins intel-opencl)" unpack_wheels
    write_icd intel "$runtimes/intel-opencl/lib/libintelocl.so"
    write_icd pocl libpocl.so.2

    # For `memcts check`: a compiler, and programs that others wrote, with the SYCL runtime that they need.
    component icpx "$COMPILER" install_conda_package
    component sycl-2026.2 "$(wheel_pins ur-2026.2 && wheel_pins ur-header-2026.2)" unpack_wheels
    python=$(python3 -c 'import sys; print(sys.implementation.cache_tag)')
    component dpctl "$python $DPCTL" install_python_packages
    if ((with_dpnp)); then
        component dpnp "$python $DPNP" install_python_packages
        component mkl "$(wheel_pins mkl)" unpack_wheels
    fi
}

print_export() { printf 'export %s=%q\n' "$1" "$2"; }

print_environment() {
    local release loader=$runtimes/level-zero/lib
    for release in "${UR_RELEASES[@]}"; do
        print_export "MEMCTS_UR_${release/./_}" "$runtimes/ur-$release"
        print_export "MEMCTS_UR_INCLUDE_${release/./_}" "$runtimes/ur-header-$release"
    done
    print_export MEMCTS_ZE_INCLUDE "$runtimes/level-zero-headers"
    print_export MEMCTS_ZE_LIB "$loader"
    print_export MEMCTS_ICPX "$runtimes/icpx"
    print_export MEMCTS_SYCL_2026_2 "$runtimes/sycl-2026.2"
    print_export MEMCTS_DPCTL "$runtimes/dpctl"
    if ((with_dpnp)); then
        print_export MEMCTS_DPNP "$runtimes/dpnp"
        print_export MEMCTS_MKL "$runtimes/mkl"
    fi
    print_export MEMCTS_ICD_INTEL "$runtimes/icd-intel"
    print_export MEMCTS_ICD_POCL "$runtimes/icd-pocl"
    print_export OCL_ICD_VENDORS "$runtimes/icd-intel"
    # The loader needs the libstdc++ beside it, so that one must be the first that a process loads.
    case ${LD_LIBRARY_PATH:-} in
    "$loader" | "$loader":*) print_export LD_LIBRARY_PATH "$LD_LIBRARY_PATH" ;;
    *) print_export LD_LIBRARY_PATH "$loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" ;;
    esac
}

with_dpnp=0
case ${1:-} in
-h | --help) usage; exit 0 ;;
--dpnp) with_dpnp=1; shift ;;
-*) usage >&2; exit 2 ;;
esac
(($# <= 1)) || { usage >&2; exit 2; }

[[ $(uname -sm) == "Linux x86_64" ]] || die "Intel ships these runtimes only for Linux on x86-64"
command -v apt-get >/dev/null || die "this script needs Debian or Ubuntu; docs/abi.md lists what it installs"

cache=$(realpath --canonicalize-missing -- "${1:-${XDG_CACHE_HOME:-$HOME/.cache}/memcts}")
[[ $cache != *[:\;]* ]] || die "LD_LIBRARY_PATH cannot name $cache; choose a folder without ':' or ';'"
# Everything that is ever deleted lies under this folder, whatever else the cache holds.
runtimes=$cache/runtimes
scratch=$runtimes/scratch
if ! mkdir -p "$runtimes" || [[ ! -w $runtimes ]]; then
    die "cannot write to $runtimes; name another cache folder as the argument"
fi

exec {lock}>"$runtimes/.lock"
flock --nonblock "$lock" || { say "waiting for another run to finish with $cache"; flock "$lock"; }
install_everything >&2
print_environment
