ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -iquote $(srcdir)/src $(CORE_CFLAGS) $(CMOCKA_CFLAGS) \
	$(MPI_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -fno-semantic-interposition $(WARNING_FLAGS) \
	$(SANITIZER_FLAGS)
AM_LDFLAGS = -pthread $(SANITIZER_FLAGS)

include_HEADERS = include/faro.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = faro.pc
EXTRA_DIST = README.md autogen.sh quickstart.sh docs

# Everything but main and the built-in jobs. Each folder's fragment adds its sources and unit tests.
noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES =
libengine_la_LIBADD = $(CORE_LIBS) $(MPI_LIBS)
unit_tests =
EXTRA_PROGRAMS =
LDADD = libengine.la $(CMOCKA_LIBS)

include src/base/Makefile.am
include src/vfs/Makefile.am
include src/format/Makefile.am
include src/sort/Makefile.am
include src/history/Makefile.am
include src/sched/Makefile.am
include src/task/Makefile.am
include src/net/Makefile.am
include src/shuffle/Makefile.am
include src/rank/Makefile.am
include src/report/Makefile.am
include src/cli/Makefile.am

lib_LTLIBRARIES = libfaro.la
libfaro_la_SOURCES =
libfaro_la_LIBADD = libengine.la
libfaro_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0

# The program holds the whole engine, and exports the job API to the jobs that it loads.
bin_PROGRAMS = faro
faro_SOURCES = src/cli/main.c jobs/grep.c jobs/sort.c jobs/teragen.c jobs/terasort.c \
	jobs/teravalidate.c jobs/wordcount.c
faro_LDADD = $(libengine_la_OBJECTS) $(libengine_la_LIBADD)
faro_LDFLAGS = $(AM_LDFLAGS) -export-dynamic

if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
endif
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export FARO_TEST_DATA='$(abs_srcdir)/tests/data';
