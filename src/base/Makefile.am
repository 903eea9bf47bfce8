libengine_la_SOURCES += \
	src/base/ascii.h \
	src/base/buffer.c src/base/buffer.h \
	src/base/bytes.c src/base/bytes.h \
	src/base/clock.h \
	src/base/crc32c.c src/base/crc32c.h \
	src/base/decimal.c src/base/decimal.h src/base/decimal_reading.c src/base/shortest.h \
	src/base/descriptor.c src/base/descriptor.h \
	src/base/digits.c src/base/digits.h \
	src/base/error.c src/base/error.h \
	src/base/escape.c src/base/escape.h \
	src/base/exact_sum.c src/base/exact_sum.h \
	src/base/extended.c src/base/extended.h \
	src/base/hash.h \
	src/base/helper_thread.c src/base/helper_thread.h \
	src/base/java_hash.h \
	src/base/library_function.h \
	src/base/moments.c src/base/moments.h \
	src/base/neon.h \
	src/base/number.c src/base/number.h \
	src/base/pages.c src/base/pages.h \
	src/base/params.c src/base/params.h \
	src/base/process.c src/base/process.h \
	src/base/shell_words.c src/base/shell_words.h \
	src/base/stop_signals.c src/base/stop_signals.h \
	src/base/task_id.h \
	src/base/units.c src/base/units.h \
	src/base/wire.c src/base/wire.h \
	src/base/word_list.c src/base/word_list.h
