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
LDADD = libengine.la $(CMOCKA_LIBS)

include src/base/Makefile.am
include src/vfs/Makefile.am
include src/format/Makefile.am
include src/sched/Makefile.am

if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
endif
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export FARO_TEST_DATA='$(abs_srcdir)/tests/data';
