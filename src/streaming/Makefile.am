libengine_la_SOURCES += \
	src/streaming/aggregate.c src/streaming/aggregate.h \
	src/streaming/batches.c \
	src/streaming/combining.c src/streaming/combining.h \
	src/streaming/continuing.c src/streaming/continuing.h \
	src/streaming/line_batch.c src/streaming/line_batch.h \
	src/streaming/map_side.c \
	src/streaming/reduce_side.c \
	src/streaming/stream.c src/streaming/stream.h \
	src/streaming/streaming.c \
	src/streaming/table_rows.c src/streaming/table_rows.h \
	src/streaming/warnings.c src/streaming/warnings.h \
	src/streaming/config/encoding.c src/streaming/config/encoding.h \
	src/streaming/config/key_fields.c src/streaming/config/key_fields.h \
	src/streaming/config/properties.c src/streaming/config/properties.h \
	src/streaming/config/sort_key.c src/streaming/config/sort_key.h \
	src/streaming/config/stream_config.c src/streaming/config/stream_config.h \
	src/streaming/files/code_files.c src/streaming/files/code_files.h \
	src/streaming/files/code_search.c src/streaming/files/code_search.h \
	src/streaming/files/command_names.c src/streaming/files/command_names.h \
	src/streaming/files/program.c src/streaming/files/program.h \
	src/streaming/files/runnable.c src/streaming/files/runnable.h \
	src/streaming/files/shell_names.c src/streaming/files/shell_names.h \
	src/streaming/files/shipping.c src/streaming/files/shipping.h \
	src/streaming/files/unpack.c src/streaming/files/unpack.h \
	src/streaming/process/children.c src/streaming/process/children.h \
	src/streaming/process/filter.c src/streaming/process/filter.h \
	src/streaming/process/reporter.c src/streaming/process/reporter.h \
	src/streaming/process/side_files.c src/streaming/process/side_files.h \
	src/streaming/process/spawn.c src/streaming/process/spawn.h \
	src/streaming/process/workplace.c src/streaming/process/workplace.h

unit_tests += tests/unit/test_streaming
tests_unit_test_streaming_SOURCES = tests/unit/test_streaming.c $(test_support)
