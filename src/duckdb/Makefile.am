libengine_la_SOURCES += \
	src/duckdb/average.c src/duckdb/average.h \
	src/duckdb/batch.h src/duckdb/batch_decoding.c src/duckdb/batch_encoding.c \
	src/duckdb/batch_cursor.c src/duckdb/batch_cursor.h \
	src/duckdb/columns.c src/duckdb/columns.h \
	src/duckdb/connection.c src/duckdb/connection.h \
	src/duckdb/key_filter.c src/duckdb/key_filter.h \
	src/duckdb/layout.c src/duckdb/layout.h \
	src/duckdb/library.c src/duckdb/library.h \
	src/duckdb/namespace.c src/duckdb/namespace.h \
	src/duckdb/quoting.c src/duckdb/quoting.h \
	src/duckdb/source.c src/duckdb/source.h \
	src/duckdb/type_text.c src/duckdb/type_text.h

unit_tests += tests/unit/test_duckdb

libengine_la_SOURCES += src/duckdb/version.h
EXTRA_DIST += src/duckdb/probe.c
