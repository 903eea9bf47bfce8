libengine_la_SOURCES += \
	src/attempt/attempt.c src/attempt/attempt.h \
	src/attempt/codec_memory.c \
	src/attempt/explain.c src/attempt/explain.h \
	src/attempt/finish_attempt.c \
	src/attempt/hot_key.c src/attempt/hot_key.h \
	src/attempt/map_attempt.c \
	src/attempt/map_input.c src/attempt/map_input.h \
	src/attempt/partition_input.c src/attempt/partition_input.h \
	src/attempt/passes.c src/attempt/passes.h \
	src/attempt/reduce_attempt.c \
	src/attempt/self_recording.c \
	src/attempt/single_file.c src/attempt/single_file.h \
	src/attempt/slot_memory.c src/attempt/slot_memory.h \
	src/attempt/task_output.c src/attempt/task_output.h \
	src/attempt/transcript.c src/attempt/transcript.h

unit_tests += tests/unit/test_slot_memory
tests_unit_test_slot_memory_SOURCES = tests/unit/test_slot_memory.c $(test_support)
