# What .ci/windows and .ci/arm share. It reads their argument, a folder in which to keep the set-up.
#
# Each runs its programs with another Debian's /usr in place of this machine's, in namespaces of its
# own. No mount or process outlives them, and nothing is mounted in a folder that is ever removed.
set -euo pipefail
[ "$(id -u)" = 0 ] || { echo "Run this as root." >&2; exit 2; }
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
kept=$(realpath -m "${1:-$scratch/kept}")
GPUFPM_DATA=$(realpath -e "${GPUFPM_DATA:-$checkout/../shared/data}")
export scratch kept GPUFPM_DATA LC_ALL=C.UTF-8
unset GPUFPM_DEVICE GPUFPM_SHAPE GPUFPM_GROUP_SIZE GPUFPM_SKIP_SELFTEST PYTEST_ADDOPTS
unset PYTHONPATH PYTHONDONTWRITEBYTECODE OCL_ICD_VENDORS OCL_ICD_FILENAMES DISPLAY WAYLAND_DISPLAY
mkdir -p "$kept" "$scratch"/{source,work}

step() { printf '\n== %s (%d s in)\n' "$1" "$SECONDS"; }

# once NAME: make_NAME fills $kept/NAME, unless the same function has done so before.
once() {
    local recipe
    recipe=$(declare -f "make_$1")
    [ "$recipe" != "$(cat "$kept/$1.done" 2>/dev/null)" ] || return 0
    rm -rf --one-file-system "${kept:?}/$1" "$kept/$1.done"
    "make_$1" "$kept/$1"
    echo "$recipe" >"$kept/$1.done"
}

# Installs these packages on this machine, and pip into $kept/tools.
install_tools() {
    local packages=(ca-certificates debian-archive-keyring python3-venv "$@")
    if ! dpkg --status "${packages[@]}" >/dev/null 2>&1 || [ -z "$(debian_mirror)" ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -qq \
            --no-install-recommends "${packages[@]}" >/dev/null
    fi
    once tools
}
make_tools() { /usr/bin/python3 -m venv "$1"; }

debian_mirror() { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p; }

# unpack_debian FOLDER SUITE ARCHITECTURE PACKAGE...: with a shell, and all that they need.
unpack_debian() {
    local root=$1 suite=$2 architecture=$3 apt=$scratch/apt package folder
    local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    mkdir -p "$apt"/{lists,archives}/partial "$apt/empty"
    touch "$apt/status"
    echo "deb [signed-by=$keyring] $(debian_mirror) $suite main" >"$apt/sources.list"
    local options=(
        -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/empty"
        -o "Dir::State=$apt" -o "Dir::State::Status=$apt/status" -o "Dir::Cache=$apt"
        -o APT::Sandbox::User=root -o Acquire::Retries=5
    )
    apt-get "${options[@]}" --error-on=any update
    apt-get "${options[@]}" install --download-only --no-install-recommends \
        bash coreutils dash "${@:4}"
    for folder in bin lib lib64 sbin; do
        mkdir -p "$root/usr/$folder"
        ln -s "usr/$folder" "$root/$folder"
    done
    for package in "$apt"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
    done
    rm -r "$apt"
}

# Sets $wheel, and puts the tests in $scratch/work, where they can find only an installed gpufpm.
build_wheel() {
    tar -C "$checkout" -c --exclude=__pycache__ README.md gpufpm kernels pyproject.toml |
        tar -C "$scratch/source" -x
    "$kept/tools/bin/pip" wheel -qq --no-deps --wheel-dir "$scratch" "$scratch/source"
    tar -C "$checkout" -c --exclude=__pycache__ .ci docs examples pyproject.toml tests |
        tar -C "$scratch/work" -x
    wheel=$(echo "$scratch"/gpufpm-*.whl)
    export wheel
}

# inside FUNCTION [FLAG...]: runs it in $scratch/work with the /usr of $kept/debian, after `prepare`
# with this machine's. The flags are for unshare. The time limit only ends a hang.
inside() {
    export -f step prepare "${1?}"
    timeout --foreground --signal=KILL 30m \
        unshare --mount --pid --fork --kill-child --mount-proc "${@:2}" bash -euo pipefail -c '
            SECONDS=$1
            prepare
            mount --bind "$kept/debian/usr" /usr
            hash -r
            PATH=/usr/bin
            cd "$scratch/work"
            "$0"' "$1" "$SECONDS" </dev/null
}
