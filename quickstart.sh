#!/bin/sh
# Installs what is missing, builds Faro in build/ and sets up build/venv for Python jobs. Then it runs a
# word count, or the tests.
set -eu

step() { printf '\n== %s\n' "$*"; }
fail() { printf 'quickstart: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
have_header() { echo "#include <$1>" | OMPI_CC=cc "${2:-cc}" -E -x c /dev/stdin >/dev/null; }
have_library() { pkg-config --exists "$1"; }
have_hdf5() { have_library hdf5-serial || have_library hdf5; }
have_postgres_server() { have initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null; }
have_python_header() {
    "$1" -c 'import sys, sysconfig; assert sys.version_info >= (3, 9)
open(sysconfig.get_path("include") + "/Python.h")'
}

# The python3 of the PATH may be pyenv's or conda's, which do not see what apt installs for this one.
system_python=/usr/bin/python3
python=${PYTHON:-python3}

# need PACKAGE PROBE...: the probe also accepts what came from a module or a private prefix.
need() {
    package=$1
    shift
    "$@" 2>/dev/null ||
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
        printf ' %s' "$package"
}

missing_packages() {
    need gcc have cc
    need libc6-dev have_header stdio.h
    need make have make
    need pkgconf have pkg-config
    need libopenmpi-dev have_header mpi.h "${MPICC:-mpicc}"
    need openmpi-bin have "${MPICC:-mpicc}"
    need libjansson-dev have_library 'jansson >= 2.11'
    need libxxhash-dev have_library libxxhash
    need zlib1g-dev have_library zlib
    need libbz2-dev have_header bzlib.h
    need libhdf5-dev have_hdf5
    if [ ! -x configure ]; then
        need autoconf have autoreconf
        need automake have automake
        need libtool have libtoolize
    fi
    if [ "$goal" = check ]; then
        need libcmocka-dev have_library cmocka
        need python3 python3 -c 'import unittest'
    fi
}

# Faro builds without these, and tests that need one skip.
missing_extras() {
    need libsnappy-dev have_library snappy
    need liblz4-dev have_library liblz4
    need libzstd-dev have_library libzstd
    need liblzo2-dev have_library lzo2
    need libarchive-dev have_library libarchive
    need libexpat1-dev have_library expat
    need libmicrohttpd-dev have_library libmicrohttpd
    need libpq5 have_library libpq
    need libsqlite3-0 have_library sqlite3
    need python3-dev have_python_header "$python"
    # The tests need all their libraries in one Python.
    libraries=cloudpickle
    [ "$goal" != check ] || libraries='cloudpickle, numpy, pandas, h5py, pip'
    if ! "$python" -c "import sys, ensurepip, $libraries; assert sys.version_info >= (3, 9)" 2>/dev/null; then
        need python3-venv "$system_python" -c 'import ensurepip'
        for library in $(echo "$libraries" | tr -d ,); do
            need "python3-$library" "$system_python" -c "import $library"
        done
    fi
    if [ "$goal" = check ]; then
        for tool in bzip2 lz4 lzop zstd gdb valgrind; do need "$tool" have "$tool"; done
        need hdf5-tools have h5dump
        need python3-netcdf4 python3 -c 'import netCDF4'
        need g++ have c++
        need groff-base have groff
        need e2fsprogs have mkfs.ext4
        need libfuse3-dev have_library fuse3
        need chromium have chromium
        need postgresql have_postgres_server
        need postgresql-client have psql
        need sqlite3 have sqlite3
        need tabix have bgzip
        need locales test -d /usr/share/i18n/locales
    fi
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

may_install() {
    have apt-get || return 1
    [ "$(id -u)" = 0 ] || { have sudo && { sudo -n true 2>/dev/null || sudo -v; }; }
}

version_on_offer() {
    LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p'
}

apt_install() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

# Ubuntu has Chromium only as a snap, and one unknown name would make apt install nothing.
is_on_offer() {
    [ -n "$(version_on_offer "$1")" ]
}

install_missing() {
    missing=$(missing_packages)
    extras=$(missing_extras)
    [ -n "$missing$extras" ] || return 0
    if ! may_install; then
        [ -z "$missing" ] || fail "these packages are missing, and installing them takes root and apt:$missing
Load the modules that provide them, or have this run: apt-get install$missing"
        echo "Going on without these optional packages:$extras"
        return 0
    fi
    step "Installing$missing$extras"
    # One broken source in the machine's list need not stop the others from serving.
    as_root apt-get update -qq || echo 'Going on with the package lists at hand.'
    for package in $extras; do
        if is_on_offer "$package"; then
            missing="$missing $package"
        else
            echo "Going on without $package, which apt does not offer here."
        fi
    done
    [ -n "$missing" ] || return 0
    # shellcheck disable=SC2086 # one word a package
    apt_install $missing
}

logged() {
    "$@" >>"$log" 2>&1 || { tail -n 30 "$log" >&2; fail "'$*' failed; see $log"; }
}

start_log() {
    mkdir -p build
    log=$PWD/build/quickstart.log
    : >"$log"
}

configured_duckdb() {
    [ ! -f build/config.h ] || sed -n 's/^#define FARO_DUCKDB_LIBRARY "\(.*\)"$/\1/p' build/config.h
}

# Sets duckdb to the file of a library that will do, or fails.
find_duckdb() {
    duckdb=$(build/duckdb-probe "$(configured_duckdb)" "$PWD/build/duckdb/lib/libduckdb.so" "${FARO_DUCKDB-}" \
        "${CONDA_PREFIX:+$CONDA_PREFIX/lib/libduckdb.so}" libduckdb.so) && duckdb=$(realpath -s "$duckdb")
}

get_duckdb_from_apt() {
    have apt-cache && offered=$(version_on_offer libduckdb-dev) && dpkg --compare-versions "${offered#*:}" ge 1.5 &&
        may_install || return 1
    step 'Installing libduckdb-dev'
    apt_install libduckdb-dev && find_duckdb
}

# A shell that has conda or mamba as a function names the program in a variable.
get_duckdb_from_conda() {
    for installer in micromamba "${MAMBA_EXE:-mamba}" "${CONDA_EXE:-conda}"; do
        have "$installer" || continue
        step "Getting DuckDB from conda-forge with $installer, into build/duckdb"
        rm -rf build/duckdb
        "$installer" create -y -q -p "$PWD/build/duckdb" --override-channels -c conda-forge 'libduckdb>=1.5' \
            </dev/null >>"$log" 2>&1 && find_duckdb && return
        echo "That failed; see $log"
    done
    return 1
}

get_duckdb() {
    logged cc -o build/duckdb-probe src/duckdb/probe.c -ldl
    find_duckdb || get_duckdb_from_apt || get_duckdb_from_conda || cat <<END

Going on without DuckDB 1.5 or later, which only SQL and Parquet need. To get it, run $0 again
with a network and with micromamba, mamba or conda on the PATH. Or take libduckdb.so from a release
of DuckDB, and name that file in FARO_DUCKDB.
END
}

build() {
    step 'Building in build/'
    [ -x configure ] || logged ./autogen.sh
    # The function's arguments become those of configure.
    [ -z "$duckdb" ] || set -- DUCKDB_LIBRARY="$duckdb"
    cd build
    if [ -x config.status ]; then
        # This keeps the options of an earlier configure, and finds what was installed since.
        eval "set -- $(./config.status --config) \"\$@\""
    elif ! have_python_header "$python" 2>/dev/null && have_python_header "$system_python" 2>/dev/null; then
        set -- "$@" PYTHON="$system_python"
    fi
    logged ../configure "$@"
    logged make -j"$(nproc)"
    cd ..
}

# make_venv PYTHON: it sees that Python's libraries, and Faro as it is built.
make_venv() {
    "$1" -c 'import sys, cloudpickle; assert sys.version_info >= (3, 9)' || return
    # Debian has a venv's pip in a package of its own.
    "$1" -m venv --clear --system-site-packages "$venv" ||
        "$1" -m venv --clear --system-site-packages --without-pip "$venv" || return
    site=$("$venv/bin/python" python/site_directory.py "$PWD/$venv") || return
    ln -sfnr build/python/faro "$site/faro"
    # A venv does not pass its own libraries on to one that is made from it.
    "$1" -c 'import site, sys
for path in site.getsitepackages() if sys.prefix != sys.base_prefix else []:
    print(f"import site; site.addsitedir({path!a})")' >"$site/outer-venv.pth"
    ln -sfn ../../faro "$venv/bin/faro"
}

# A venv that works is kept, with whatever was installed into it. Sets python_lacks if there can be none.
set_up_python() {
    venv=build/venv
    python_lacks=
    if [ ! -e build/python/faro/_engine.abi3.so ]; then
        python_lacks='the headers of Python 3.9 or later (apt-get install python3-dev)'
        return
    fi
    if "$venv/bin/python" -c 'import cloudpickle' 2>/dev/null && [ -L "$venv/bin/faro" ] ||
        { make_venv "$python" || make_venv "$system_python"; } >>"$log" 2>&1; then
        logged "$venv/bin/python" -I -c 'from faro import *'
    else
        python_lacks='cloudpickle (pip install cloudpickle, or apt-get install python3-cloudpickle)'
    fi
}

tell_of_python() {
    step 'Jobs in Python'
    if [ -n "$python_lacks" ]; then
        echo "They need $python_lacks. Install that, and run $0 again."
        return
    fi
    cat <<END
Save this as job.py:

    import faro

    counts = faro.read_text("README.md").flat_map(lambda line: line.split()).count_by_value()
    print(counts.take(5))

Then run it on every core, or on 4 ranks:

    . $venv/bin/activate
    python job.py
    faro -np 4 run job.py
END
}

count_words() {
    input=/usr/share/common-licenses
    [ -s "$input/GPL-3" ] || input=README.md
    output=build/quickstart-output
    step "build/faro -np 4 run wordcount $input $output"
    rm -rf "$output"
    build/faro -np 4 run wordcount "$input" "$output"
    step 'The most frequent words'
    LC_ALL=C sort -k2,2nr -k1,1 "$output"/part-r-* | awk 'NR <= 10 { printf "%8d  %s\n", $2, $1 }'
    printf '\nAll counts are in %s. Next: build/faro --help, or ./quickstart.sh check\n' "$output"
}

check() {
    step 'Testing'
    summary=build/test-logs/summary
    rm -f "$summary"
    make -s --no-print-directory -C build -j"$(nproc)" check && return
    # The count stays the last line, below make's complaints.
    [ ! -f "$summary" ] || cat "$summary"
    exit 1
}

case $* in
'') goal=count_words ;;
check) goal=check ;;
*)
    echo "Usage: $0 [check]" >&2
    exit 2
    ;;
esac

cd "$(dirname "$(readlink -f "$0")")"
case $PWD in
*[\\\"\#\$\&\'\`]*) fail "autotools cannot build under a path with any of \\ \" # \$ & ' \`: move $PWD" ;;
esac
install_missing
start_log
get_duckdb
build
set_up_python
if [ "$goal" = check ]; then
    check
else
    count_words
    tell_of_python
fi
