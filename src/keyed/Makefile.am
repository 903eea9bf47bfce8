libengine_la_SOURCES += \
	src/keyed/cells.c src/keyed/cells.h \
	src/keyed/change.c src/keyed/change.h \
	src/keyed/compaction.c src/keyed/compaction.h \
	src/keyed/cutting.c \
	src/keyed/file_layout.h \
	src/keyed/file_reader.c src/keyed/file_reader.h \
	src/keyed/file_writer.c src/keyed/file_writer.h \
	src/keyed/history.c \
	src/keyed/key.c \
	src/keyed/layer.c src/keyed/layer.h \
	src/keyed/manifest.c src/keyed/manifest.h \
	src/keyed/merge.c src/keyed/merge.h \
	src/keyed/row.h \
	src/keyed/schema.c src/keyed/schema.h \
	src/keyed/sorting.c src/keyed/sorting.h \
	src/keyed/table.c src/keyed/table.h

unit_tests += tests/unit/test_keyed
tests_unit_test_keyed_SOURCES = tests/unit/test_keyed.c $(test_support)

EXTRA_PROGRAMS += benchmarks/keyed_calls
benchmarks_keyed_calls_SOURCES = benchmarks/keyed_calls.c
benchmarks_keyed_calls_LDADD = libengine.la $(engine_libs) -lsqlite3
