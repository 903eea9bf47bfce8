libengine_la_SOURCES += \
	src/attempt/attempt.c src/attempt/attempt.h \
	src/attempt/explain.c src/attempt/explain.h \
	src/attempt/finish_attempt.c \
	src/attempt/map_attempt.c \
	src/attempt/map_input.c src/attempt/map_input.h \
	src/attempt/partition_input.c src/attempt/partition_input.h \
	src/attempt/reduce_attempt.c \
	src/attempt/task_output.c src/attempt/task_output.h \
	src/attempt/transcript.c src/attempt/transcript.h
