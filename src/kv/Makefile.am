libengine_la_SOURCES += \
	src/kv/batch.c src/kv/batch.h \
	src/kv/compact.c \
	src/kv/continuing.c src/kv/continuing.h \
	src/kv/converter.c src/kv/converter.h \
	src/kv/finish.c src/kv/finish.h \
	src/kv/input_format.c \
	src/kv/jobs.h \
	src/kv/key_order.c src/kv/key_order.h \
	src/kv/load.c \
	src/kv/output_format.c \
	src/kv/parameters.c src/kv/parameters.h \
	src/kv/reading.c src/kv/reading.h \
	src/kv/records.h \
	src/kv/states.c src/kv/states.h
