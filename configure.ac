AC_INIT([Faro], [0.1.0], [], [faro])
AC_CONFIG_SRCDIR([include/faro.h])
AC_CONFIG_AUX_DIR([autotools])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AM_CONDITIONAL([PROGRAMS_RUN_HERE], [test "$cross_compiling" != yes])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers], [build with AddressSanitizer and UBSan])],
    [], [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes],
    [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

AC_ARG_ENABLE([coverage],
    [AS_HELP_STRING([--enable-coverage], [count the lines that run, for make coverage; needs clang])],
    [], [enable_coverage=no])
# Many of Faro's processes are killed, or leave by _exit. gcov would lose their counts, or tear its
# files. With %c, clang counts straight into a mapped file, which all processes of a program share.
AS_IF([test "$enable_coverage" = yes],
    [COVERAGE_LDFLAGS="-fprofile-instr-generate=`pwd`/coverage/%m%c.profraw"
     COVERAGE_CFLAGS="$COVERAGE_LDFLAGS -fcoverage-mapping -fprofile-update=atomic -mllvm -runtime-counter-relocation"
     AS_IF([$CC $COVERAGE_CFLAGS -fsyntax-only -x c /dev/null 2>/dev/null], [],
        [AC_MSG_ERROR([--enable-coverage needs CC=clang])])])
AC_SUBST([COVERAGE_CFLAGS])
AC_SUBST([COVERAGE_LDFLAGS])

AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
    [], [enable_werror=no])
WARNING_FLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla"
# gcc 8 forgets that an initializer is designated once it has seen a compound literal in it.
AS_IF([echo 'struct { int *a, b; } c = {.a = (int[[]]){1, 2}};' | $CC -Wextra -Werror -fsyntax-only -x c - 2>/dev/null],
    [], [WARNING_FLAGS="$WARNING_FLAGS -Wno-missing-field-initializers"])
AS_IF([test "$enable_werror" = yes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
AC_SUBST([WARNING_FLAGS])

# The library and the launcher must be of one Open MPI, so both are found from its compiler wrapper.
AC_ARG_VAR([MPICC], [Open MPI's compiler wrapper, which is asked for its flags])
AC_ARG_VAR([MPIRUN], [the mpirun that faro -np starts (default: the one beside MPICC)])
# A loaded module's mpicc comes first. Debian's may be MPICH's, with Open MPI's under a longer name.
AS_IF([test -z "$MPICC"],
    [AS_IF([mpicc --showme:version >/dev/null 2>&1], [MPICC=mpicc], [MPICC=mpicc.openmpi])])
MPICC=`command -v "$MPICC"`
AC_MSG_CHECKING([for Open MPI's compiler wrapper])
AC_MSG_RESULT([${MPICC:-no}])
AS_IF([test -n "$MPICC" && MPI_CFLAGS=`"$MPICC" --showme:compile` && MPI_LIBS=`"$MPICC" --showme:link`],
    [], [AC_MSG_ERROR([Open MPI is missing: install libopenmpi-dev, load its module, or set MPICC])])
AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun], [], [`AS_DIRNAME(["$MPICC"])`])
AS_IF([test -z "$MPIRUN"], [AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun])])
AS_IF([test -z "$MPIRUN"], [AC_MSG_ERROR([mpirun is missing: install openmpi-bin, or set MPIRUN])])
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
AC_DEFINE_UNQUOTED([FARO_MPIRUN], ["$MPIRUN"], [The mpirun that faro -np starts.])

PKG_CHECK_MODULES([CORE], [jansson >= 2.11 libxxhash zlib], [],
    [AC_MSG_ERROR([$CORE_PKG_ERRORS
Install libjansson-dev, libxxhash-dev and zlib1g-dev, or set PKG_CONFIG_PATH.])])
# Where xxHash was built to choose its vector code at run time, checksums take half as long.
# Open MPI's directory may hold another xxHash, as conda's does, and the linker would take that one.
other_libs=$LIBS
LIBS="$CORE_LIBS $MPI_LIBS $LIBS"
AC_CHECK_FUNC([XXH3_64bits_update_dispatch], [AC_CHECK_HEADERS([xxh_x86dispatch.h])])
LIBS=$other_libs
AC_SEARCH_LIBS([BZ2_bzDecompress], [bz2], [],
    [AC_MSG_ERROR([libbz2 is missing: install libbz2-dev, or set CPPFLAGS and LDFLAGS])])

# FARO_OPTIONAL(NAME, PKG-CONFIG MODULE, WHAT NEEDS IT) defines HAVE_NAME where the library is used.
AC_DEFUN([FARO_OPTIONAL], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $3])], [], [with_$1=check])
    AS_IF([test "$with_$1" != no], [PKG_CHECK_MODULES(m4_toupper([$1]), [$2],
        [with_$1=yes
         AC_DEFINE(m4_toupper([HAVE_$1]), [1], [For $3.])
         OPTIONAL_CFLAGS="$OPTIONAL_CFLAGS $m4_toupper([$1])_CFLAGS"
         OPTIONAL_LIBS="$OPTIONAL_LIBS $m4_toupper([$1])_LIBS"],
        [AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([--with-$1 needs $2])])
         with_$1=no])])
    optional_summary="$optional_summary
    `printf '%-12s %-4s' $1: $with_$1`($3)"])
FARO_OPTIONAL([snappy], [snappy], [the Snappy codec])
FARO_OPTIONAL([lz4], [liblz4], [the LZ4 codec])
FARO_OPTIONAL([zstd], [libzstd], [the Zstandard codec])
FARO_OPTIONAL([lzo], [lzo2], [the LZO codec, whose library is under the GPL])
FARO_OPTIONAL([libarchive], [libarchive], [Streaming -archives])
FARO_OPTIONAL([expat], [expat], [Streaming -conf])
# --web loads its library when it is used, so that no other start pays for GnuTLS.
linked_libs=$OPTIONAL_LIBS
FARO_OPTIONAL([microhttpd], [libmicrohttpd >= 0.9.71], [--web])
OPTIONAL_LIBS=$linked_libs
AC_SUBST([OPTIONAL_CFLAGS])
AC_SUBST([OPTIONAL_LIBS])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
AC_ARG_VAR([PYTHON], [the Python 3 whose headers build the package, and that runs the tests])
: "${PYTHON:=python3}"
AC_ARG_VAR([E2E_TESTS], [the end-to-end tests of make check, such as 'cli fs' (default: all)])

# The package's extension keeps to the stable ABI, so any Python's headers do for every Python from 3.9 on.
AC_ARG_WITH([python], [AS_HELP_STRING([--without-python], [build without the Python package])], [], [with_python=check])
AC_ARG_VAR([PYTHON_CFLAGS], [where Python.h is (default: with $PYTHON)])
# An ordinary Python can load neither another processor's extension nor one with sanitizers.
AS_IF([test "$with_python" = check && { test "$cross_compiling" = yes || test "$enable_sanitizers" = yes; }],
    [with_python=no])
AS_IF([test "$with_python" != no], [
    : "${PYTHON_CFLAGS:=`$PYTHON -c 'import sysconfig; print("-isystem", sysconfig.get_path("include"))' 2>/dev/null`}"
    other_flags=$CPPFLAGS
    CPPFLAGS="$PYTHON_CFLAGS $CPPFLAGS"
    AC_MSG_CHECKING([for Python.h of 3.9 or later])
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#define Py_LIMITED_API 0x03090000
#include <Python.h>
_Static_assert(PY_VERSION_HEX >= Py_LIMITED_API, "too old");]])], [with_python=yes],
        [AS_IF([test "$with_python" = yes],
            [AC_MSG_ERROR([$PYTHON has no Python.h of 3.9 or later with the stable ABI: install python3-dev, or set PYTHON])])
         with_python=no PYTHON_CFLAGS=])
    AC_MSG_RESULT([$with_python])
    CPPFLAGS=$other_flags])
AM_CONDITIONAL([HAVE_PYTHON], [test "$with_python" = yes])

AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([sqrt], [m])

# GNU's iconv.h, as conda has it, hides the C library's and needs a library of its own.
other_flags=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $CORE_CFLAGS $OPTIONAL_CFLAGS"
AC_CHECK_DECL([_LIBICONV_VERSION], [OPTIONAL_LIBS="$OPTIONAL_LIBS -liconv"], [], [[#include <iconv.h>]])
CPPFLAGS=$other_flags

# Debian's plain hdf5 may be a parallel one, built on another MPI.
PKG_CHECK_EXISTS([hdf5-serial], [hdf5_module=hdf5-serial], [hdf5_module=hdf5])
PKG_CHECK_MODULES([HDF5], [$hdf5_module >= 1.10], [],
    [AC_MSG_ERROR([HDF5 is missing: install libhdf5-dev, load its module, or set HDF5_CFLAGS and HDF5_LIBS])])
# Faro loads it only when it is used, so a linked program is asked which file that is.
AC_MSG_CHECKING([for the shared HDF5 library])
libs_without_hdf5=$LIBS
for word in $HDF5_LIBS; do
    AS_CASE([$word], [-L*], [LIBS="$LIBS -Wl,-rpath,${word@%:@-L}"])
done
LIBS="$HDF5_LIBS $LIBS"
AC_RUN_IFELSE([AC_LANG_SOURCE([[#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int H5open(void);
int main(void)
{
    Dl_info found;
    FILE *answer = fopen("conftest.hdf5", "w");
    return H5open() < 0 || !dladdr(dlsym(RTLD_NEXT, "H5open"), &found) ||
           fputs(found.dli_fname, answer) < 0 || fclose(answer);
}]])],
    [hdf5_library=`cat conftest.hdf5`],
    [AC_MSG_FAILURE([$HDF5_LIBS gives no shared HDF5 library that runs here])],
    [hdf5_library=$libdir/libhdf5.so])
LIBS=$libs_without_hdf5
AC_MSG_RESULT([$hdf5_library])
AC_DEFINE_UNQUOTED([FARO_HDF5_LIBRARY], ["$hdf5_library"], [The HDF5 library that Faro loads.])

# Faro needs no header of DuckDB's, and looks for the library again when it runs.
AC_ARG_VAR([DUCKDB_LIBRARY],
    [the libduckdb.so that Faro tries first (default: that of the quick start, PREFIX, CONDA_PREFIX or the loader)])
AS_CASE([$DUCKDB_LIBRARY], [''|/*], [], [AC_MSG_ERROR([DUCKDB_LIBRARY must be an absolute path])])
AC_MSG_CHECKING([for DuckDB 1.5 or later])
duckdb_found=
AS_IF([test "$cross_compiling" != yes], [
    AC_LINK_IFELSE([AC_LANG_SOURCE([[#include "$srcdir/src/duckdb/probe.c"]])],
        [AS_IF([test -n "$DUCKDB_LIBRARY"], [duckdb_found=`./conftest$EXEEXT "$DUCKDB_LIBRARY"`],
            [duckdb_prefix=$prefix
             test "$prefix" != NONE || duckdb_prefix=$ac_default_prefix
             duckdb_found=`./conftest$EXEEXT "$ac_pwd/duckdb/lib/libduckdb.so" "$duckdb_prefix/lib/libduckdb.so" \
                 "${CONDA_PREFIX:+$CONDA_PREFIX/lib/libduckdb.so}" libduckdb.so`])])])
AC_MSG_RESULT([${duckdb_found:-no}])
duckdb_library=${DUCKDB_LIBRARY:-$duckdb_found}
AS_IF([test -n "$duckdb_found"], [duckdb_summary=$duckdb_library],
    [test -n "$duckdb_library"], [duckdb_summary="$duckdb_library, which does not load here or is older than 1.5"],
    [duckdb_summary="no (SQL and Parquet need libduckdb 1.5 or later, which can be installed afterwards)"])
AC_DEFINE_UNQUOTED([FARO_DUCKDB_LIBRARY], ["$duckdb_library"], [The DuckDB library that Faro tries first.])
AS_CASE([$duckdb_library], ["$ac_pwd"/*], [duckdb_is_in_build=1], [duckdb_is_in_build=0])
AC_DEFINE_UNQUOTED([FARO_DUCKDB_IS_IN_BUILD], [$duckdb_is_in_build], [Whether that lies in the build directory.])
AM_CONDITIONAL([DUCKDB_IS_IN_BUILD], [test $duckdb_is_in_build = 1])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([Faro $PACKAGE_VERSION
    prefix:      $prefix
    Open MPI:    $MPICC, $MPIRUN
    HDF5:        $hdf5_library$optional_summary
    DuckDB:      $duckdb_summary
    Python:      $with_python (the package needs Python.h of 3.9 or later)
    unit tests:  $have_cmocka (they need cmocka)
    sanitizers:  $enable_sanitizers
    coverage:    $enable_coverage])
