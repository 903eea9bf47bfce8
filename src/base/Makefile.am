libengine_la_SOURCES += \
	src/base/ascii.h \
	src/base/buffer.c src/base/buffer.h \
	src/base/bytes.c src/base/bytes.h \
	src/base/clock.h \
	src/base/crc32c.c src/base/crc32c.h \
	src/base/error.c src/base/error.h \
	src/base/escape.c src/base/escape.h \
	src/base/hash.h \
	src/base/java_hash.h \
	src/base/json_text.c src/base/json_text.h \
	src/base/neon.h \
	src/base/params.c src/base/params.h \
	src/base/task_id.h \
	src/base/units.c src/base/units.h \
	src/base/wire.c src/base/wire.h \
	src/base/numbers/decimal.c src/base/numbers/decimal.h src/base/numbers/decimal_reading.c src/base/numbers/shortest.h \
	src/base/numbers/digits.c src/base/numbers/digits.h \
	src/base/numbers/exact_sum.c src/base/numbers/exact_sum.h \
	src/base/numbers/extended.c src/base/numbers/extended.h \
	src/base/numbers/moments.c src/base/numbers/moments.h \
	src/base/numbers/number.c src/base/numbers/number.h \
	src/base/system/descriptor.c src/base/system/descriptor.h \
	src/base/system/helper_thread.c src/base/system/helper_thread.h \
	src/base/system/library_function.h \
	src/base/system/pages.c src/base/system/pages.h \
	src/base/system/process.c src/base/system/process.h \
	src/base/system/shell_words.c src/base/system/shell_words.h \
	src/base/system/stop_signals.c src/base/system/stop_signals.h \
	src/base/system/word_list.c src/base/system/word_list.h
