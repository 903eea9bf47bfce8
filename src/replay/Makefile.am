libengine_la_SOURCES += \
	src/replay/crew.c src/replay/crew.h \
	src/replay/preparation.c src/replay/preparation.h \
	src/replay/replay.c src/replay/replay.h \
	src/replay/stage.c src/replay/stage.h
