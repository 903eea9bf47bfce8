# The package is put together in python/faro of the build directory, from links to its sources.
python_sources = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/python/faro/*.py $(srcdir)/python/faro/*.pyi)) \
	python/faro/py.typed
EXTRA_DIST += $(python_sources)

if HAVE_PYTHON
noinst_LTLIBRARIES += python/_engine.la
python__engine_la_SOURCES = \
	python/engine/cursor.c python/engine/cursor.h \
	python/engine/engine.h \
	python/engine/groups.c \
	python/engine/keys.c python/engine/keys.h \
	python/engine/module.c \
	python/engine/records.c \
	python/engine/shuffle.c python/engine/shuffle.h \
	python/engine/slabs.c \
	python/engine/tables.c \
	python/engine/task.c \
	python/engine/values.c python/engine/values.h
# From the archive, the linker takes only what an executor needs. That leaves MPI out.
python__engine_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -rpath $(pkglibdir) \
	-Wl,--as-needed,.libs/libengine.a,--exclude-libs,ALL $(addprefix -XCClinker ,$(CORE_LIBS) $(OPTIONAL_LIBS) $(LIBS))
python__engine_la_DEPENDENCIES = libengine.la

all-local: python/_engine.la faro
	@$(MKDIR_P) python/faro/bin
	@ln -sf ../.libs/_engine.so python/faro/_engine.abi3.so
	@ln -sf ../../../faro python/faro/bin/faro
	@test '$(srcdir)' = . || ln -sf $(addprefix $(abs_srcdir)/,$(python_sources)) python/faro
endif
