libengine_la_SOURCES += \
	src/shell/archive.c src/shell/archive.h \
	src/shell/attributes.c \
	src/shell/call.c src/shell/call.h \
	src/shell/content.c \
	src/shell/copy.c \
	src/shell/display.c src/shell/display.h \
	src/shell/file_copy.c src/shell/file_copy.h \
	src/shell/items.c src/shell/items.h \
	src/shell/list.c \
	src/shell/merge.c \
	src/shell/names.c \
	src/shell/shell.c src/shell/shell.h \
	src/shell/sizes.c \
	src/shell/spread_copy.c src/shell/spread_copy.h \
	src/shell/table_joiner.c src/shell/table_joiner.h \
	src/shell/text.c src/shell/text.h \
	src/shell/transfer.c src/shell/transfer.h \
	src/shell/trash.c src/shell/trash.h

unit_tests += tests/unit/test_shell
tests_unit_test_shell_SOURCES = tests/unit/test_shell.c $(test_support)
