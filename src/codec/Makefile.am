libengine_la_SOURCES += \
	src/codec/allowance.c src/codec/allowance.h \
	src/codec/bgzf.c src/codec/bgzf.h \
	src/codec/codec.c src/codec/codec.h \
	src/codec/content.c \
	src/codec/deflate.c \
	src/codec/framing.c src/codec/framing.h \
	src/codec/lz4.c \
	src/codec/lzo.c \
	src/codec/lzo_index.c src/codec/lzo_index.h \
	src/codec/method.h \
	src/codec/packed.c src/codec/packed.h \
	src/codec/snappy.c \
	src/codec/stream.c \
	src/codec/zstd.c \
	src/codec/bzip2/bzip2.c \
	src/codec/bzip2/bzip2_bits.c src/codec/bzip2/bzip2_bits.h \
	src/codec/bzip2/bzip2_block.h src/codec/bzip2/bzip2_symbols.c src/codec/bzip2/bzip2_text.c

unit_tests += tests/unit/test_codec
tests_unit_test_codec_SOURCES = tests/unit/test_codec.c $(test_support)

unit_tests += tests/unit/test_compressed_input
tests_unit_test_compressed_input_SOURCES = tests/unit/test_compressed_input.c \
	tests/unit/packing.c tests/unit/packing.h $(test_support)

EXTRA_DIST += $(wildcard $(addprefix $(srcdir)/tests/fuzz/,run *.[ch]))
