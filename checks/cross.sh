#!/usr/bin/env bash
# Builds the whole package for the other architecture, x86-64 or Arm, and compares what it gives
# under qemu with what this machine gives. `make cross` runs it.
#
# It needs Debian's qemu-user, and its crossbuild-essential-amd64 or crossbuild-essential-arm64.
# The environment must have Debian's version of Python. Nothing is installed outside build/cross.
# CMAKE_BUILD_PARALLEL_LEVEL limits the compile jobs.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(realpath "${1:-.venv}")
PATH=$venv/bin:$PATH

if [[ $(uname -m) == x86_64 ]]; then
    other=aarch64 debian=arm64 flags=(-march=armv8-a+crypto)
else
    other=x86_64 debian=amd64 flags=()
fi
work=$PWD/build/cross
root=$work/root
version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
mkdir -p "$work"

compare_cpu_paths() {
    $other-linux-gnu-gcc -O3 -std=gnu11 -Wall -Werror -static -Iext/_daskdedup/cpu "${flags[@]}" \
        -o "$work/cpu_paths" checks/cpu_paths_vs_portable.c ext/_daskdedup/cpu/*.c
    qemu-$other -cpu max "$work/cpu_paths"
}

# With its own lists and an empty status, apt downloads every dependency, and needs no root.
unpack_python() {
    local apt=(
        apt-get -qq -o APT::Architecture="$debian" -o APT::Architectures="$debian"
        -o Dir::State="$work/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$work/apt"
    )
    mkdir -p "$work"/apt/{lists,archives}/partial
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends \
        "python$version" "libpython$version-dev" libstdc++6
    for package in "$work"/apt/archives/*.deb; do
        dpkg -x "$package" "$root.partial"
    done
    # An absolute link, such as the dynamic loader's, would lead to this machine's files.
    find "$root.partial" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$root.partial$(readlink "$link")" "$link"
    done
    mv "$root.partial" "$root"
}

# In the versions that this machine has, so that only the architecture differs.
install_dependencies() {
    uv pip freeze --quiet --python "$venv" --exclude-editable >"$work/versions.txt"
    uv pip install --quiet --python "$venv" --python-platform $other-manylinux_2_28 \
        --target "$work/packages" -r pyproject.toml --all-extras -c "$work/versions.txt"
}

# Cython runs in this machine's Python, and the compiler gets the headers of the other.
build_package() {
    cmake -S . -B "$work/kernels" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=$other \
        -DCMAKE_C_COMPILER=$other-linux-gnu-gcc -DCMAKE_C_FLAGS="-idirafter $root/usr/include" \
        -DPython_EXECUTABLE="$venv/bin/python" \
        -DPython_INCLUDE_DIR="$root/usr/include/python$version"
    cmake --build "$work/kernels"
    rm -rf "$work/package"
    mkdir "$work/package"
    cp -rp daskdedup ext/_daskdedup "$venv"/lib/*/site-packages/daskdedup-*.dist-info "$work/package"
    cmake --install "$work/kernels" --prefix "$work/package" >/dev/null
}

compare_cpu_paths
[[ -d $root ]] || unpack_python
install_dependencies
build_package

# Under qemu 7.2, the AVX2 code of NumPy's own argsort returns unsorted results.
python checks/cross_results.py env PYTHONPATH="$work/package:$work/packages" \
    NPY_DISABLE_CPU_FEATURES="$([[ $other == aarch64 ]] || echo X86_V3 AVX2)" \
    qemu-$other -cpu max -L "$root" "$root/usr/bin/python$version"
