libengine_la_SOURCES += \
	src/database/connection.c src/database/connection.h \
	src/database/export.c src/database/export.h \
	src/database/export_format.c \
	src/database/export_records.c src/database/export_records.h \
	src/database/export_text.c src/database/export_text.h \
	src/database/import.c src/database/import.h \
	src/database/import_table.c \
	src/database/job.h \
	src/database/names.c src/database/names.h \
	src/database/postgres/connection.c src/database/postgres/connection.h \
	src/database/postgres/copy_text.c src/database/postgres/copy_text.h \
	src/database/postgres/library.c src/database/postgres/library.h \
	src/database/postgres/sink.c \
	src/database/postgres/source.c \
	src/database/postgres/values.c src/database/postgres/values.h \
	src/database/sqlite/connection.c src/database/sqlite/connection.h \
	src/database/sqlite/library.c src/database/sqlite/library.h \
	src/database/sqlite/numbers.c src/database/sqlite/numbers.h \
	src/database/sqlite/sink.c \
	src/database/sqlite/source.c \
	src/database/url.c src/database/url.h

unit_tests += tests/unit/test_database
