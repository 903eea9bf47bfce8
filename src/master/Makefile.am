libengine_la_SOURCES += \
	src/master/observer.c src/master/observer.h
