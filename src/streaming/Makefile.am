libengine_la_SOURCES += \
	src/streaming/aggregate.c src/streaming/aggregate.h \
	src/streaming/batches.c \
	src/streaming/children.c src/streaming/children.h \
	src/streaming/code_files.c src/streaming/code_files.h \
	src/streaming/code_search.c src/streaming/code_search.h \
	src/streaming/combining.c src/streaming/combining.h \
	src/streaming/command_names.c src/streaming/command_names.h \
	src/streaming/encoding.c src/streaming/encoding.h \
	src/streaming/filter.c src/streaming/filter.h \
	src/streaming/key_fields.c src/streaming/key_fields.h \
	src/streaming/map_side.c \
	src/streaming/program.c src/streaming/program.h \
	src/streaming/properties.c src/streaming/properties.h \
	src/streaming/reduce_side.c \
	src/streaming/reporter.c src/streaming/reporter.h \
	src/streaming/shell_names.c src/streaming/shell_names.h \
	src/streaming/shipping.c src/streaming/shipping.h \
	src/streaming/side_files.c src/streaming/side_files.h \
	src/streaming/sort_key.c src/streaming/sort_key.h \
	src/streaming/stream.c src/streaming/stream.h \
	src/streaming/stream_config.c src/streaming/stream_config.h \
	src/streaming/streaming.c \
	src/streaming/table_rows.c src/streaming/table_rows.h \
	src/streaming/unpack.c src/streaming/unpack.h \
	src/streaming/warnings.c src/streaming/warnings.h \
	src/streaming/workplace.c src/streaming/workplace.h

unit_tests += tests/unit/test_streaming
tests_unit_test_streaming_SOURCES = tests/unit/test_streaming.c $(test_support)
