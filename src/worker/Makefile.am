libengine_la_SOURCES += \
	src/worker/budget.c src/worker/budget.h \
	src/worker/protocol.h \
	src/worker/slots.c src/worker/slots.h
