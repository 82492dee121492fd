# shellcheck shell=bash
# Sourced by the other scripts: the Debian and Ubuntu packages that a build needs, and their installing.

# GCC 16 and CMake 4.4 are not among them, since a distribution's own may be older.
BUILD_PACKAGES=(
    libc6-dev make pkg-config libhwloc-dev libjemalloc-dev libicu-dev libzstd-dev liblz4-dev
    libdeflate-dev libisal-dev liblzma-dev libbz2-dev libxxhash-dev libexpat1-dev libsqlite3-dev libinih-dev
)

# Installs whichever of the build's packages, and of those given, are missing.
install_packages() {
    local package missing=() as_root=()
    if ! command -v cmake >/dev/null || ! command -v "${CC:-cc}" >/dev/null; then
        echo "numasort needs GCC 16 and CMake 4.4; install them first, and put cc and cmake on PATH" >&2
        return 1
    fi
    if ! command -v apt-get >/dev/null; then
        echo "no apt-get here, so these must be installed already: ${BUILD_PACKAGES[*]} $*" >&2
        return
    fi
    for package in "${BUILD_PACKAGES[@]}" "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *ii* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "installing ${missing[*]}"
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "that needs root or sudo; have this run first: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    # One unreachable source fails the update, although the others may hold all that is needed.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

LEAST_ARROW=23

# Fails if the distribution has no Arrow C++ that is new enough.
install_distribution_arrow() {
    local version
    version=$(apt-cache show --no-all-versions libparquet-dev 2>/dev/null | sed -n 's/^Version: \([0-9]*\).*/\1/p')
    ((${version:-0} >= LEAST_ARROW)) && install_packages libparquet-dev
}

# For Parquet and Arrow files: the distribution's Arrow, or else conda-forge's in build-arrow/. Without either the
# build goes on, and says what it lacks.
install_arrow() {
    local client
    if [[ -e build-arrow/include/parquet ]] || install_distribution_arrow; then
        return
    elif client=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "installing Arrow C++ into build-arrow/"
        "$client" create --quiet --yes --prefix "$PWD/build-arrow" --override-channels --channel conda-forge \
            "libparquet>=$LEAST_ARROW" >/dev/null || echo "that failed, so the build goes on without Arrow" >&2
    fi
}
