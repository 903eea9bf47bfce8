ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -iquote $(srcdir)/src $(CORE_CFLAGS) $(CMOCKA_CFLAGS) \
	$(if $(filter src/sql/tables/text/cells.%,$@),,$(mpi_and_hdf5_flags)) $(OPTIONAL_CFLAGS) $(PYTHON_CFLAGS)
# Either's directory may also hold another version of the other, as a conda environment does.
# It may hold GNU's iconv.h too, whose library is not linked, so the file that calls iconv gets neither.
mpi_and_hdf5_flags = $(if $(filter src/net/% src/embed/%,$@),$(MPI_CFLAGS)) $(HDF5_CFLAGS) $(MPI_CFLAGS)
# The second line makes Arm compute as x86 does. Jobs that Faro compiles get the same.
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -fno-semantic-interposition $(WARNING_FLAGS) \
	-ffp-contract=off -fsigned-char \
	$(SANITIZER_FLAGS) $(COVERAGE_CFLAGS)
AM_LDFLAGS = -pthread $(SANITIZER_FLAGS) $(COVERAGE_LDFLAGS)

include_HEADERS = include/faro.h
# Each comes after those that it includes.
topic_headers = include/faro/core.h include/faro/numbers.h include/faro/groups.h \
	include/faro/files.h include/faro/tables.h include/faro/hdf5.h include/faro/chains.h \
	include/faro/memory.h include/faro/kv.h include/faro/cxx.h
pkginclude_HEADERS = $(topic_headers) include/faro/mpi.h
pkgconfigdir = $(libdir)/pkgconfig
EXTRA_DIST = autogen.sh faro.pc.in quickstart.sh \
	$(wildcard $(addprefix $(srcdir)/,*.md LICENSE* docs slurm jobs/*.c examples/*.* benchmarks/*.* benchmarks/drivers/*.* benchmarks/tpch))

# Everything but main and the built-in jobs. Each folder's fragment adds its sources and unit tests.
noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES =
# Not in libengine_la_LIBADD, where libtool would drop the run-time path to Open MPI.
engine_libs = $(CORE_LIBS) $(MPI_LIBS) $(OPTIONAL_LIBS)
unit_tests =
EXTRA_PROGRAMS =
LDADD = libengine.la $(engine_libs) $(CMOCKA_LIBS)

include src/base/Makefile.am
include src/options/Makefile.am
include src/vfs/Makefile.am
include src/codec/Makefile.am
include src/hdf5/Makefile.am
include src/duckdb/Makefile.am
include src/format/Makefile.am
include src/shell/Makefile.am
include src/sort/Makefile.am
include src/sort/runs/Makefile.am
include src/history/Makefile.am
include src/sched/Makefile.am
include src/graph/Makefile.am
include src/commit/Makefile.am
include src/keyed/Makefile.am
include src/api/Makefile.am
include src/attempt/Makefile.am
include src/plan/Makefile.am
include src/executor/Makefile.am
include src/streaming/Makefile.am
include src/sweep/Makefile.am
include src/python/Makefile.am
include src/sql/Makefile.am
include src/database/Makefile.am
include src/kv/Makefile.am
include src/net/Makefile.am
include src/store/Makefile.am
include src/shuffle/Makefile.am
include src/worker/Makefile.am
include src/cluster/Makefile.am
include src/master/Makefile.am
include src/rank/Makefile.am
include src/report/Makefile.am
include src/replay/Makefile.am
include src/bench/Makefile.am
include src/serve/Makefile.am
include src/follow/Makefile.am
include src/web/Makefile.am
include src/launch/Makefile.am
include src/doctor/Makefile.am
include src/cli/Makefile.am
include src/embed/Makefile.am
include python/Makefile.am
include tests/e2e/Makefile.am
include man/Makefile.am

lib_LTLIBRARIES = libfaro.la
libfaro_la_SOURCES =
libfaro_la_LIBADD = libengine.la $(engine_libs)
libfaro_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0

# The program exports the job API to the jobs that it loads, so it takes the engine's objects: from
# libengine.la the linker would drop those that only a job calls, and with libfaro.la libtool would
# leave a wrapper script in the program's place.
bin_PROGRAMS = faro
faro_SOURCES = src/cli/main.c jobs/grep.c jobs/histogram.c jobs/kmeans.c \
	jobs/pagerank.c jobs/sort.c jobs/teragen.c jobs/terasort.c \
	jobs/teravalidate.c jobs/wordcount.c
faro_SOURCES += jobs/bin.c jobs/distinct.c jobs/filter.c jobs/invertedindex.c jobs/join.c \
	jobs/secondarysort.c jobs/stats.c jobs/topn.c
faro_LDADD = $(libengine_la_OBJECTS) $(engine_libs)
faro_LDFLAGS = $(AM_LDFLAGS) -export-dynamic

# $(call fill_pc,LIBDIR,INCLUDEDIR)
fill_pc = sed -e 's|%prefix%|$(prefix)|; s|%libdir%|$(1)|; s|%includedir%|$(2)|; s|%mpicc%|$(MPICC)|' \
	-e 's|%version%|$(VERSION)|; s|%sanitizers%|$(SANITIZER_FLAGS)|' $(srcdir)/faro.pc.in

# With this directory in PKG_CONFIG_PATH, programs link with the library where it was built.
noinst_DATA = faro-uninstalled.pc
CLEANFILES += faro-uninstalled.pc
faro-uninstalled.pc: faro.pc.in Makefile
	$(AM_V_GEN)$(call fill_pc,$(abs_builddir)/.libs,$(abs_srcdir)/include) > $@

# faro.pc is written as it is installed, so that it follows "make install prefix=...".
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(pkgconfigdir)'
	$(call fill_pc,$(libdir),$(includedir)) > '$(DESTDIR)$(pkgconfigdir)/faro.pc'
	chmod 644 '$(DESTDIR)$(pkgconfigdir)/faro.pc'
if DUCKDB_IS_IN_BUILD
	@echo 'DuckDB stays in $(abs_builddir). For SQL without that directory, install libduckdb under' \
		'$(exec_prefix), in a conda environment or with apt, or name one in FARO_DUCKDB.'
endif

uninstall-local: uninstall-python
	rm -f '$(DESTDIR)$(pkgconfigdir)/faro.pc'

if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
endif

# The jobs that tests compile get the program's sanitizers through CFLAGS.
run_tests = FARO='$(abs_builddir)/faro' MPIRUN='$(MPIRUN)' FARO_TEST_DATA='$(abs_srcdir)/tests/data' \
	$(if $(SANITIZER_FLAGS),CFLAGS='-g $(SANITIZER_FLAGS)') \
	$(PYTHON) -B $(srcdir)/tests/run.py --logs test-logs $(if $(TEST_JOBS),--jobs $(TEST_JOBS))
EXTRA_DIST += tests/run.py tests/coverage_by_folder.py
CLEANFILES += $(EXTRA_PROGRAMS)

# TESTS='tests/unit/test_base ../tests/e2e/test_install.py' chooses among them, and
# TEST_JOBS=1 runs one at a time.
check-local: $(check_PROGRAMS) | have-cmocka
	@$(run_tests) $(or $(TESTS),$(unit_tests) $(e2e_tests))

# In a second make, because automake builds "all" in one of its own, and the two would race.
check-programs: all | have-cmocka
	@$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check-unit: check-programs
	@$(run_tests) $(or $(TESTS),$(unit_tests))

check-e2e: all
	@$(run_tests) $(or $(TESTS),$(e2e_tests))

# An extension with gcc's sanitizers loads only into a Python that starts with their library. Python's
# own allocator would hide an object's bounds from them.
python_sanitizing = LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)" ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc
check-python: all
	@$(if $(SANITIZER_FLAGS),$(python_sanitizing)) \
		$(run_tests) $(or $(TESTS),$(wildcard $(srcdir)/tests/e2e/test_python_*.py))

# On hosts made of namespaces, and a Slurm among them. These skip unless run as root.
check-cluster: all
	@$(run_tests) $(or $(TESTS),$(cluster_tests))

# Of all that has run since the build, which needs --enable-coverage.
coverage: counted = -instr-profile coverage/all.profdata faro \
	$(addprefix -object ,$(wildcard $(unit_tests) python/.libs/_engine.so))
coverage:
	@llvm-profdata merge -o coverage/all.profdata coverage/*.profraw
	@llvm-cov show -format html -output-dir coverage $(counted)
	@llvm-cov export -summary-only $(counted) | $(PYTHON) -B $(srcdir)/tests/coverage_by_folder.py

have-cmocka:
if !HAVE_CMOCKA
	@echo 'The unit tests need cmocka: install libcmocka-dev, and run configure again.' >&2; exit 1
endif

# For tools that compile the sources themselves.
generated-headers: config.h $(BUILT_SOURCES)

clean-local: clean-python
	rm -rf test-logs coverage

# Enough to show that the tarball is whole. "make check" is what tests the product.
AM_DISTCHECK_CONFIGURE_FLAGS = E2E_TESTS='cli install install_python manual streaming'

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -r {} +

.PHONY: check-programs check-unit check-e2e check-python check-cluster coverage generated-headers have-cmocka
