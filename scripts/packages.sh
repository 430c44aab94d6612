# Sourced by the other scripts: installs missing Debian or Ubuntu packages, or names them.

# install_packages PACKAGE...: fails, having named them, if some are still missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. The packages needed there are: $*" >&2
        return 0
    fi
    missing=
    for package in "$@"; do
        if [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -cx installed)" = 0 ]; then
            missing="$missing $package"
        fi
    done
    [ -n "$missing" ] || return 0

    echo "Installing$missing" >&2
    apt="env DEBIAN_FRONTEND=noninteractive apt-get -qq"
    [ "$(id -u)" = 0 ] || apt="sudo $apt"
    # A broken third-party source fails the update, and need not fail the installation.
    $apt update >&2 || true
    $apt install -y --no-install-recommends $missing >&2 && return 0
    echo "Could not install them. As root, run: apt-get install$missing" >&2
    return 1
}

# What any build uses. Only the compiler, Meson and Ninja are essential, and they may come from elsewhere.
install_build_packages() {
    command -v "${CXX:-c++}" >/dev/null && compiler= || compiler=g++
    command -v meson >/dev/null && meson= || meson=meson
    command -v ninja >/dev/null && ninja= || ninja=ninja-build
    install_packages $compiler $meson $ninja || return 1
    install_packages pkg-config libopenblas-dev zlib1g-dev libxbyak-dev || echo "Going on without them." >&2
}

have_nvcc() {
    command -v nvcc >/dev/null || [ -x /usr/local/cuda/bin/nvcc ]
}

# configure FOLDER SOURCE OPTION...: looks afresh for sources and libraries, and shows Meson's summary or its error.
configure() {
    [ -f "$1/build.ninja" ] && again=--reconfigure || again=
    if log=$(meson setup $again "$@" 2>&1); then
        printf '%s\n' "$log" | grep -E '^    [^:]+: +(YES|NO|left out)' >&2 || true
    else
        printf '%s\n' "$log" >&2
        return 1
    fi
}
