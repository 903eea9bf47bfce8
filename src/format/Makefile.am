libengine_la_SOURCES += \
	src/format/batch.c src/format/batch.h \
	src/format/continuable.h \
	src/format/counting.c src/format/counting.h \
	src/format/file_view.c src/format/file_view.h \
	src/format/formats.c src/format/formats.h \
	src/format/growth.h \
	src/format/input.c src/format/input.h \
	src/format/kept_reader.c src/format/kept_reader.h \
	src/format/output.h \
	src/format/parameters.c src/format/parameters.h \
	src/format/part_file.c src/format/part_file.h \
	src/format/piece.c src/format/piece.h \
	src/format/schema.c src/format/schema.h \
	src/format/separators.c src/format/separators.h \
	src/format/sizing.c src/format/sizing.h \
	src/format/splits.c src/format/splits.h \
	src/format/typed_bytes.c src/format/typed_bytes.h \
	src/format/window.c src/format/window.h \
	src/format/writable.c src/format/writable.h \
	src/format/binary/fixed_input.c \
	src/format/binary/paths_input.c \
	src/format/binary/raw_output.c \
	src/format/binary/rows_input.c \
	src/format/binary/whole_input.c \
	src/format/csv/clues.c src/format/csv/clues.h \
	src/format/csv/columns.c \
	src/format/csv/dialect.c \
	src/format/csv/errors.c \
	src/format/csv/first_rows.c \
	src/format/csv/grouping.c src/format/csv/grouping.h \
	src/format/csv/growth.c \
	src/format/csv/head.c \
	src/format/csv/input.c \
	src/format/csv/key_spelling.c src/format/csv/key_spelling.h \
	src/format/csv/marks.c src/format/csv/marks.h \
	src/format/csv/names.c \
	src/format/csv/odd_rows.c \
	src/format/csv/options.c \
	src/format/csv/output.c \
	src/format/csv/reader.c \
	src/format/csv/seek.c \
	src/format/csv/steps.h \
	src/format/csv/syntax.c src/format/csv/syntax.h \
	src/format/csv/table.h \
	src/format/files/glob.c src/format/files/glob.h \
	src/format/files/hidden.c src/format/files/hidden.h \
	src/format/files/listing.c src/format/files/listing.h \
	src/format/files/output_names.h \
	src/format/files/planned.c src/format/files/planned.h \
	src/format/files/region.c src/format/files/region.h \
	src/format/files/stamp.c src/format/files/stamp.h \
	src/format/hadoop/map_file.c src/format/hadoop/map_file.h \
	src/format/hadoop/sequence.h \
	src/format/hadoop/sequence_input.c \
	src/format/hadoop/sequence_output.c \
	src/format/hadoop/sequence_reader.c \
	src/format/hadoop/sequence_writer.c \
	src/format/hdf5/arrays.h \
	src/format/hdf5/attributes.c src/format/hdf5/attributes.h \
	src/format/hdf5/cell_store.c src/format/hdf5/cell_store.h \
	src/format/hdf5/cells.c src/format/hdf5/cells.h \
	src/format/hdf5/column_set.c src/format/hdf5/column_set.h \
	src/format/hdf5/column_sets.c src/format/hdf5/column_sets.h \
	src/format/hdf5/input.c \
	src/format/hdf5/join.c \
	src/format/hdf5/output.c \
	src/format/hdf5/part_reader.c src/format/hdf5/part_reader.h \
	src/format/hdf5/parts.h \
	src/format/hdf5/plan.c \
	src/format/hdf5/shape.c src/format/hdf5/shape.h \
	src/format/hdf5/shaped.c src/format/hdf5/shaped.h \
	src/format/hdf5/table.c src/format/hdf5/table.h \
	src/format/jsonl/input.c \
	src/format/jsonl/output.c \
	src/format/jsonl/reader.c src/format/jsonl/reader.h \
	src/format/jsonl/sql_value.c src/format/jsonl/sql_value.h \
	src/format/jsonl/syntax.c src/format/jsonl/syntax.h \
	src/format/mixed/input.c \
	src/format/parquet/cell_text.c src/format/parquet/cell_text.h \
	src/format/parquet/draft.c src/format/parquet/draft.h \
	src/format/parquet/input.c src/format/parquet/input.h \
	src/format/parquet/output.c \
	src/format/parquet/range.c src/format/parquet/range.h \
	src/format/parquet/reader.c src/format/parquet/reader.h \
	src/format/parquet/stored_types.c src/format/parquet/stored_types.h \
	src/format/text/aligned_splits.c \
	src/format/text/bom.h \
	src/format/text/content.c \
	src/format/text/delimited.c \
	src/format/text/fasta_lines.c \
	src/format/text/growth.c \
	src/format/text/input.c \
	src/format/text/keyed_lines.c \
	src/format/text/line_groups.c \
	src/format/text/lines.c \
	src/format/text/output.c \
	src/format/text/reader.h \
	src/format/text/scan.c src/format/text/scan.h \
	src/format/text/scan_vector.c src/format/text/scan_avx2.h src/format/text/scan_neon.h \
	src/format/text/sequences.c \
	src/format/text/shape.c src/format/text/shape.h \
	src/format/typed/cell_reader.c src/format/typed/cell_reader.h \
	src/format/typed/cell_type.c src/format/typed/cell_type.h \
	src/format/typed/name_table.c src/format/typed/name_table.h \
	src/format/typed/output_columns.c src/format/typed/output_columns.h

unit_tests += tests/unit/test_lines
tests_unit_test_lines_SOURCES = tests/unit/test_lines.c $(test_support)

unit_tests += tests/unit/test_line_groups
tests_unit_test_line_groups_SOURCES = tests/unit/test_line_groups.c tests/unit/packing.c $(test_support)

unit_tests += tests/unit/test_listing
tests_unit_test_listing_SOURCES = tests/unit/test_listing.c $(test_support)

unit_tests += tests/unit/test_output
tests_unit_test_output_SOURCES = tests/unit/test_output.c $(test_support)

unit_tests += tests/unit/test_parquet
tests_unit_test_parquet_SOURCES = tests/unit/test_parquet.c $(test_support)

unit_tests += tests/unit/test_processor
tests_unit_test_processor_SOURCES = tests/unit/test_processor.c $(test_support)

unit_tests += tests/unit/test_scan
tests_unit_test_scan_SOURCES = tests/unit/test_scan.c $(test_support)

unit_tests += tests/unit/test_sequence
tests_unit_test_sequence_SOURCES = tests/unit/test_sequence.c $(test_support)

unit_tests += tests/unit/test_keyed_lines
tests_unit_test_keyed_lines_SOURCES = tests/unit/test_keyed_lines.c $(test_support)

unit_tests += tests/unit/test_table
tests_unit_test_table_SOURCES = tests/unit/test_table.c tests/unit/packing.c $(test_support)

unit_tests += tests/unit/test_splits
tests_unit_test_splits_SOURCES = tests/unit/test_splits.c $(test_support)

unit_tests += tests/unit/test_splits_fixed
tests_unit_test_splits_fixed_SOURCES = tests/unit/test_splits_fixed.c $(test_support)

EXTRA_DIST += tests/data
EXTRA_DIST += tests/hadoop_reads.py
