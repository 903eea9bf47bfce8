libengine_la_SOURCES += \
	src/report/console.c src/report/console.h \
	src/report/summary.c src/report/summary.h
