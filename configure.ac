AC_INIT([pwrwrap], [0.1.0])
AC_CONFIG_SRCDIR([wrapper/pwrwrap.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_CHECK_SIZEOF([void *])
AS_IF([test "$ac_cv_sizeof_void_p" != 8], [AC_MSG_ERROR([pwrwrap needs a 64-bit Linux])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# PW_ADD_FLAG(VAR, flag): adds it if the compiler and the linker take it without a word.
AC_DEFUN([PW_ADD_FLAG], [
    AC_MSG_CHECKING([whether $CC takes $2])
    saved_LIBS=$LIBS
    LIBS="$LIBS -Werror -Wl,--fatal-warnings $$1 $2"
    AC_LINK_IFELSE([AC_LANG_SOURCE([int main(void) { return 0; }])],
        [AC_MSG_RESULT([yes]); $1="$$1 $2"], [AC_MSG_RESULT([no])])
    LIBS=$saved_LIBS
])

# Whatever LDFLAGS or the linker's defaults say, the interposer leaves libc's symbols undefined, and
# has no relocations that old loaders misread.
OLD_LOADER_LDFLAGS=-Wl,--no-as-needed
for flag in -z,undefs -z,nopack-relative-relocs --pack-dyn-relocs=none -z,nomark-plt; do
    PW_ADD_FLAG([OLD_LOADER_LDFLAGS], [-Wl,$flag])
done
AC_SUBST([OLD_LOADER_LDFLAGS])

# So does the Slurm plugin with the symbols of the program that loads it.
PLUGIN_LDFLAGS=
PW_ADD_FLAG([PLUGIN_LDFLAGS], [-Wl,-z,undefs])
AC_SUBST([PLUGIN_LDFLAGS])

# What undoes -ffast-math and its parts, and the default of Intel's compilers. See Makefile.am.
EXACT_MATH_CFLAGS=
saved_CFLAGS=$CFLAGS saved_LDFLAGS=$LDFLAGS
CFLAGS= LDFLAGS= # clang warns of undoing a -ffast-math in these, which the build leaves out
for flag in -fp-model=precise -fno-fast-math; do
    PW_ADD_FLAG([EXACT_MATH_CFLAGS], [$flag])
done
CFLAGS=$saved_CFLAGS LDFLAGS=$saved_LDFLAGS
AC_SUBST([EXACT_MATH_CFLAGS])

# PW_USE(VAR): the library's headers raise no warnings, and it is found without LD_LIBRARY_PATH.
AC_DEFUN([PW_USE], [
    $1_CFLAGS=`echo " $$1_CFLAGS" | sed 's| -I/usr/include | |g; s| -I/| -isystem /|g'`
    for flag in $$1_LIBS; do
        AS_CASE([$flag], [-L/*], [$1_LIBS="$$1_LIBS -Wl,-rpath,`echo " $flag" | cut -c4-`"])
    done
])

# PW_REQUIRE(VAR, pkg-config name, Debian package, header, what its macros say if it is new enough)
# The header is asked too, since VAR_CFLAGS and VAR_LIBS take the place of pkg-config.
AC_DEFUN([PW_REQUIRE], [
    PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR([$2 is required.
Install it (Debian: $3), add it to PKG_CONFIG_PATH, or set $1_CFLAGS and $1_LIBS.])])
    PW_USE([$1])
    m4_ifval([$4], [
        saved_CPPFLAGS=$CPPFLAGS
        CPPFLAGS="$$1_CFLAGS $CPPFLAGS"
        AC_COMPILE_IFELSE([AC_LANG_PROGRAM([@%:@include <$4>], [_Static_assert($5, "too old");])], [],
            [AC_MSG_ERROR([$2 is required, but the $4 that $1_CFLAGS leads to is older, or missing.])])
        CPPFLAGS=$saved_CPPFLAGS
    ])
])

# What sets each lowest version: hwloc_topology_set_components, H5Dread_chunk, the two macros below
# (which make any newer call a warning), json_object_update_new and crc32_z.
PW_REQUIRE([HWLOC], [hwloc >= 2.1], [libhwloc-dev], [hwloc.h], [HWLOC_API_VERSION >= 0x020100])
PW_REQUIRE([HDF5], [hdf5 >= 1.10.3], [libhdf5-dev], [hdf5.h], [H5_VERSION_GE(1, 10, 3)])
PW_REQUIRE([GLIB], [glib-2.0 >= 2.56], [libglib2.0-dev], [glib.h], [GLIB_CHECK_VERSION(2, 56, 0)])
GLIB_CFLAGS="$GLIB_CFLAGS -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56"
GLIB_CFLAGS="$GLIB_CFLAGS -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56"
PW_REQUIRE([JANSSON], [jansson >= 2.13], [libjansson-dev], [jansson.h], [JANSSON_VERSION_HEX >= 0x020d00])
PW_REQUIRE([ZLIB], [zlib >= 1.2.9], [zlib1g-dev], [zlib.h], [ZLIB_VERNUM >= 0x1290])
PKG_CHECK_EXISTS([lapack], [lapack_name=lapack], [lapack_name=openblas])
PW_REQUIRE([LAPACK], [$lapack_name], [liblapack-dev])
saved_LIBS=$LIBS
AC_SEARCH_LIBS([dlsym], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SUBST([LIBC_LIBS], [$LIBS])
LIBS=$saved_LIBS

# PW_OPTIONAL_LIBRARY(NAME, option, what --without does, check that sets found=1, what if not)
AC_DEFUN([PW_OPTIONAL_LIBRARY], [
    AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [$3])])
    found=0 $1_status="off: --without-$2"
    AS_IF([test "$with_$2" != no], [
        $4
        AS_IF([test "$found" = 1], [$1_status=on], [$1_status="off: $5"])
    ])
    AS_IF([test "$with_$2$found" = yes0], [AC_MSG_ERROR([$2 is $$1_status])])
    AC_DEFINE_UNQUOTED([HAVE_$1], [$found], [1 if $2 is there.])
    AM_CONDITIONAL([HAVE_$1], [test "$found" = 1])
])

# Of these two only the headers are used. PMIx is the one that the application's MPI has loaded,
# and libpfm4 is loaded when an event is first named.
PW_OPTIONAL_LIBRARY([PMIX], [pmix], [do not ask PMIx who a rank is],
    [PKG_CHECK_MODULES([PMIX], [pmix], [found=1; PW_USE([PMIX])], [:])],
    [pkg-config finds no pmix; ranks come from the launcher's variables])
PW_OPTIONAL_LIBRARY([LIBPFM], [libpfm], [know the default counters only],
    [AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h], [found=1])],
    [no libpfm4; only the default counters are known])
PW_OPTIONAL_LIBRARY([LIBDW], [libdw], [name no functions and lines, and unwind by frame pointers],
    [PKG_CHECK_MODULES([DW], [libdw >= 0.170], [found=1; PW_USE([DW])], [:])],
    [pkg-config finds no libdw; samples give module and offset])
PW_OPTIONAL_LIBRARY([SQLITE], [sqlite], [build no ledger, and export no database],
    [PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.25], [found=1; PW_USE([SQLITE])], [:])],
    [pkg-config finds no sqlite3 of 3.25 or later])
PW_OPTIONAL_LIBRARY([CAPSTONE], [capstone], [keep no assembly of the largest functions],
    [PKG_CHECK_MODULES([CAPSTONE], [capstone >= 4], [found=1; PW_USE([CAPSTONE])], [:])],
    [pkg-config finds no capstone; --function shows source lines only])
PW_OPTIONAL_LIBRARY([DEMANGLER], [demangler], [leave C++ names mangled],
    [AC_CHECK_LIB([stdc++], [__cxa_demangle], [found=1; AC_SUBST([DEMANGLER_LIBS], [-lstdc++])])],
    [no libstdc++])

AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm@<:@=PREFIX@:>@],
    [build the SPANK plugin for the Slurm in PREFIX])])
AS_CASE([$with_slurm], [/*], [SLURM_CFLAGS="-isystem $with_slurm/include"])
AS_IF([test "$with_slurm" = no], [slurm_status="off: --without-slurm"], [
    saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $SLURM_CFLAGS"
    AC_CHECK_HEADER([slurm/spank.h], [slurm_status=on], [slurm_status="off: no slurm/spank.h"])
    CPPFLAGS=$saved_CPPFLAGS
])
AS_IF([test "${with_slurm:-no}" != no && test "$slurm_status" != on],
    [AC_MSG_ERROR([the Slurm plugin is $slurm_status])])
AC_SUBST([SLURM_CFLAGS])
AM_CONDITIONAL([HAVE_SLURM], [test "$slurm_status" = on])

# PW_OPTIONAL_PROGRAM(VAR, option, candidates, what it builds)
AC_DEFUN([PW_OPTIONAL_PROGRAM], [
    AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [do not build $4])])
    AC_ARG_VAR([$1], [builds $4; by default the first of: $3])
    AS_IF([test "$with_$2" = no], [$1= $1_status="off: --without-$2"], [
        # This machine's own compilers are of no use to a cross build.
        AS_IF([test "$cross_compiling" = yes], [$1_names="m4_map_args_w([$3], [$host_alias-], [], [ ])"],
            [$1_names="$3"])
        AC_CHECK_PROGS([$1], [$$1_names])
        AS_IF([test -n "$$1"], [$1_status="on ($$1)"], [$1_status="off: found none of $$1_names"])
    ])
    AS_IF([test "$with_$2" = yes && test -z "$$1"], [AC_MSG_ERROR([$2 is $$1_status; set $1])])
    AM_CONDITIONAL([HAVE_$1], [test -n "$$1"])
])

PW_OPTIONAL_PROGRAM([FORTRAN], [fortran], [gfortran ifx flang], [the Fortran module])
PW_OPTIONAL_PROGRAM([MPICC], [mpi], [mpicc.openmpi mpicc mpicc.mpich],
    [the parallel merge and the examples])

# A user's LD_LIBRARY_PATH is for the application. DT_RPATH comes before it, also for the libraries
# that ours need. It names the folders in which the loader finds them now, the system's last.
AC_ARG_ENABLE([rpath], [AS_HELP_STRING([--disable-rpath],
    [let LD_LIBRARY_PATH choose the commands' libraries])])
library_folders() {
    ldd ./conftest$EXEEXT | sed -n 's|.* => \(/.*\)/@<:@^/@:>@* (0x.*|\1|p' |
        $AWK '!seen@<:@$[]0@:>@++ { print (/^(\/usr)?\/lib/ ? 2 : 1), $[]0 }' | sort -s -k1,1 |
        cut -c3- | paste -s -d:
}
AC_MSG_CHECKING([for the folders of the commands' libraries])
folders=
AS_IF([test "$enable_rpath" != no && test "$cross_compiling" != yes], [
    saved_CC=$CC saved_LIBS=$LIBS
    CC=${MPICC:-$CC}
    LIBS="-Wl,--no-as-needed $HWLOC_LIBS $HDF5_LIBS $GLIB_LIBS $JANSSON_LIBS $ZLIB_LIBS $LAPACK_LIBS"
    LIBS="$LIBS $SQLITE_LIBS $DW_LIBS $CAPSTONE_LIBS $DEMANGLER_LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM()], [folders=$(library_folders)])
    CC=$saved_CC LIBS=$saved_LIBS
])
AC_MSG_RESULT([${folders:-left to the loader}])
AC_SUBST([RPATH_LDFLAGS], [${folders:+-Wl,--disable-new-dtags,-rpath,$folders}])

AC_CHECK_PROG([openmpi_status], [mpirun.openmpi], [on], [off: no mpirun.openmpi])
AC_CHECK_PROG([mpich_status], [mpirun.mpich], [on], [off: no mpirun.mpich])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [unit_status=on], [unit_status="off: no cmocka"])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$unit_status" = on])

AC_ARG_VAR([TEST_PYTHON], [a Python with pytest and h5py, for the tests])
AC_MSG_CHECKING([for a Python with pytest and h5py])
for candidate in /usr/bin/python3 python3; do
    AS_IF([test -z "$TEST_PYTHON" && $candidate -c 'import h5py, pytest' 2>/dev/null],
        [TEST_PYTHON=$candidate])
done
AC_MSG_RESULT([${TEST_PYTHON:-none}])
AS_IF([test -n "$TEST_PYTHON"], [system_status=on], [system_status="off: no pytest and h5py"])
AM_CONDITIONAL([HAVE_PYTEST], [test -n "$TEST_PYTHON"])

# PW_RELATIVE(FROM, TO): @TO_from_FROM@ is the way between two folders. With it, installed files
# find each other after the prefix has moved.
expand_folder() (
    test "$prefix" = NONE && prefix=$ac_default_prefix
    test "$exec_prefix" = NONE && exec_prefix=$prefix
    eval "folder=\"$1\""
    eval "folder=\"$folder\""
    eval "echo \"$folder\""
)
AC_DEFUN([PW_RELATIVE], [AC_SUBST([$2_from_$1], [$(realpath --canonicalize-missing --no-symlinks \
    --relative-to="$(expand_folder '$$1')/" "$(expand_folder '$$2')/")])])
PW_RELATIVE([libdir], [prefix])
PW_RELATIVE([datadir], [prefix])
m4_foreach_w([folder], [bindir libdir includedir datadir mandir], [PW_RELATIVE([prefix], folder)
])
AC_SUBST([configured_prefix], [$(expand_folder '$prefix')])

AC_CONFIG_FILES([
    Makefile
    api/pwrwrap.pc
    packaging/cmake/pwrwrap-config.cmake
    packaging/cmake/pwrwrap-config-version.cmake
    packaging/modules/$PACKAGE_VERSION:packaging/modules/pwrwrap.in
])
AC_OUTPUT

cat <<EOF

pwrwrap $PACKAGE_VERSION will be installed in $prefix

  PMIx                    $PMIX_status
  Counters by name        $LIBPFM_status
  Functions and lines     $LIBDW_status
  Assembly view           $CAPSTONE_status
  C++ names               $DEMANGLER_status
  Ledger and data frames  $SQLITE_status
  Slurm plugin            $slurm_status
  Fortran module          $FORTRAN_status
  MPI merge and examples  $MPICC_status
  Unit tests              $unit_status
  System tests            $system_status
    with Open MPI         $openmpi_status
    with MPICH            $mpich_status
EOF
