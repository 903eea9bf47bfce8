libengine_la_SOURCES += \
	src/worker/attempts.c src/worker/attempts.h \
	src/worker/budget.c src/worker/budget.h \
	src/worker/holdings.c src/worker/holdings.h \
	src/worker/protocol.h \
	src/worker/scratch.c src/worker/scratch.h \
	src/worker/slots.c src/worker/slots.h \
	src/worker/state.h \
	src/worker/worker.c src/worker/worker.h
