libengine_la_SOURCES += \
	src/executor/channel.h \
	src/executor/crash.c src/executor/crash.h \
	src/executor/executor.c src/executor/executor.h \
	src/executor/runner.c src/executor/runner.h \
	src/executor/spawner.c src/executor/spawner.h \
	src/executor/start.c src/executor/start.h \
	src/executor/symbols.c src/executor/symbols.h
