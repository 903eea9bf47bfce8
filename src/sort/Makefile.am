libengine_la_SOURCES += \
	src/sort/collector.c src/sort/collector.h \
	src/sort/combine_table.c src/sort/combine_table.h \
	src/sort/combiner.h \
	src/sort/key_sort.c src/sort/key_sort.h \
	src/sort/key_table.c src/sort/key_table.h \
	src/sort/largest_group.h \
	src/sort/merge_passes.c src/sort/merge_passes.h \
	src/sort/merger.c src/sort/merger.h \
	src/sort/partitioner.c src/sort/partitioner.h \
	src/sort/presort.c src/sort/presort.h \
	src/sort/scatter_buffer.c src/sort/scatter_buffer.h \
	src/sort/sorter.c src/sort/sorter.h \
	src/sort/summed_values.c src/sort/summed_values.h

unit_tests += tests/unit/test_key_sort
tests_unit_test_key_sort_SOURCES = tests/unit/test_key_sort.c $(test_support)

unit_tests += tests/unit/test_partitioner
tests_unit_test_partitioner_SOURCES = tests/unit/test_partitioner.c $(test_support)

unit_tests += tests/unit/test_run_space
tests_unit_test_run_space_SOURCES = tests/unit/test_run_space.c $(test_support)

unit_tests += tests/unit/test_runs
tests_unit_test_runs_SOURCES = tests/unit/test_runs.c $(test_support)
