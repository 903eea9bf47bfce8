libengine_la_SOURCES += \
	src/format/decimal.c src/format/decimal.h \
	src/format/fixed_input.c \
	src/format/formats.c src/format/formats.h \
	src/format/glob.c src/format/glob.h \
	src/format/input.c src/format/input.h \
	src/format/listing.c src/format/listing.h \
	src/format/output.h \
	src/format/part_file.c src/format/part_file.h \
	src/format/raw_output.c \
	src/format/rows_input.c \
	src/format/scan.c src/format/scan.h src/format/scan_vector.c \
	src/format/splits.c src/format/splits.h \
	src/format/text_delimited.c \
	src/format/text_input.c \
	src/format/text_lines.c \
	src/format/text_output.c \
	src/format/text_reader.h \
	src/format/window.c src/format/window.h
