libengine_la_SOURCES += \
	src/kv/compact.c \
	src/kv/converter.c src/kv/converter.h \
	src/kv/finish.c src/kv/finish.h \
	src/kv/input_format.c \
	src/kv/jobs.h \
	src/kv/load.c \
	src/kv/output_format.c \
	src/kv/parameters.c src/kv/parameters.h
