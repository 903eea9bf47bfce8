libengine_la_SOURCES += \
	src/rank/command_program.c src/rank/command_program.h \
	src/rank/file_threads.c src/rank/file_threads.h \
	src/rank/leave.c src/rank/leave.h \
	src/rank/naps.c src/rank/naps.h \
	src/rank/program.h \
	src/rank/rank.c src/rank/rank.h \
	src/rank/restart.c src/rank/restart.h \
	src/rank/state.c src/rank/state.h \
	src/rank/storage.c src/rank/storage.h \
	src/rank/wiring.c src/rank/wiring.h
