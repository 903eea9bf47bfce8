libengine_la_SOURCES += \
	src/options/arguments.c src/options/arguments.h \
	src/options/option.c src/options/option.h

unit_tests += tests/unit/test_arguments
tests_unit_test_arguments_SOURCES = tests/unit/test_arguments.c $(test_support)
