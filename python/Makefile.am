# The package is put together in python/faro of the build directory, from links to its sources.
python_sources = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/python/faro/*.py $(srcdir)/python/faro/*.pyi)) \
	python/faro/py.typed
EXTRA_DIST += $(python_sources) pyproject.toml python/site_directory.py $(wildcard $(srcdir)/python/pip/*.py)

if HAVE_PYTHON
noinst_LTLIBRARIES += python/_engine.la
python__engine_la_SOURCES = \
	python/engine/cursor.c python/engine/cursor.h \
	python/engine/engine.h \
	python/engine/files.c \
	python/engine/groups.c python/engine/groups.h \
	python/engine/keyed.h \
	python/engine/keyed_reading.c \
	python/engine/keyed_writing.c \
	python/engine/keys.c python/engine/keys.h \
	python/engine/module.c \
	python/engine/parquet.c \
	python/engine/plain_xxhash.c \
	python/engine/records.c \
	python/engine/shuffle.c python/engine/shuffle.h \
	python/engine/slabs.c \
	python/engine/stable_abi.h \
	python/engine/steps.c python/engine/steps.h \
	python/engine/tables.c \
	python/engine/task.c \
	python/engine/values.c python/engine/values.h
# From the archive, the linker takes only what an executor needs. That leaves MPI out.
python__engine_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -rpath $(pkglibdir) \
	-Wl,--as-needed,.libs/libengine.a,--exclude-libs,ALL $(addprefix -XCClinker ,$(CORE_LIBS) $(OPTIONAL_LIBS) $(LIBS))
python__engine_la_DEPENDENCIES = libengine.la

all-local: python/_engine.la faro$(EXEEXT)
	@$(MKDIR_P) python/faro/bin
	@ln -sf ../.libs/_engine.so python/faro/_engine.abi3.so
	@ln -sf ../../../faro$(EXEEXT) python/faro/bin/faro
	@test '$(srcdir)' = . || ln -sf $(addprefix '$(abs_srcdir)'/,$(python_sources)) python/faro
	@find python/faro -xtype l -delete

wheel: all
	@$(PYTHON) -B $(srcdir)/python/pip/faro_wheel.py python/faro dist

# A venv or a conda environment that is the prefix need not be active.
prefix_python = $(or $(and $(filter python3,$(PYTHON)),$(wildcard $(prefix)/bin/python3)),$(PYTHON))
pythondir = $(shell $(prefix_python) -B $(srcdir)/python/site_directory.py '$(prefix)')
# One copy serves every Python. The program looks for it in ../lib and ../lib64, so another libdir gets a link.
package_in = $(1)/faro/python/faro
installed_package = $(DESTDIR)$(call package_in,$(libdir))
odd_libdir = $(filter-out $(abspath $(exec_prefix)/lib $(exec_prefix)/lib64),$(abspath $(libdir)))
package_links = '$(DESTDIR)$(or $(pythondir),$(error $(PYTHON) does not run: set PYTHON or pythondir))/faro' \
	$(if $(odd_libdir),'$(DESTDIR)$(call package_in,$(exec_prefix)/lib)')

# The links are relative, so that a prefix can be staged or moved.
install-exec-hook: all-local
	rm -rf '$(installed_package)'
	$(MKDIR_P) '$(installed_package)/bin'
	$(INSTALL_DATA) $(addprefix $(srcdir)/,$(python_sources)) '$(installed_package)'
	$(INSTALL_PROGRAM) python/faro/_engine.abi3.so '$(installed_package)'
	ln -sr '$(DESTDIR)$(bindir)'/"$$(echo faro | sed '$(transform)')$(EXEEXT)" '$(installed_package)/bin/faro'
	$(prefix_python) -m compileall -q -d '$(call package_in,$(libdir))' '$(installed_package)'
	@for link in $(package_links); do \
		test -L "$$link" || test ! -e "$$link" || \
			{ echo "$$link is another copy of Faro: remove it first, as with pip uninstall faro" >&2; exit 1; }; \
		$(MKDIR_P) "$${link%/*}" && rm -f "$$link" && ln -sr '$(installed_package)' "$$link" || exit; \
	done
	@test -n '$(DESTDIR)' || $(prefix_python) -c \
		'import os, sys; sys.exit(os.path.realpath(sys.argv[1]) not in map(os.path.realpath, sys.path))' '$(pythondir)' || \
		echo 'For "import faro", add $(libdir)/faro/python to PYTHONPATH: $(prefix_python) does not look under $(prefix).'

uninstall-python:
	for link in $(package_links); do test ! -L "$$link" || rm "$$link"; done
	rm -rf '$(installed_package)'
else
wheel:
	@echo 'Faro was configured without the Python package: run configure --with-python to see why.' >&2; exit 1

uninstall-python:
endif

clean-python:
	rm -rf python/faro/bin python/faro/_engine.abi3.so python/faro/__pycache__ dist/faro-*.whl
	test '$(srcdir)' = . || test ! -d python/faro || find python/faro -type l -delete

.PHONY: wheel uninstall-python clean-python
