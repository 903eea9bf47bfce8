libengine_la_SOURCES += \
	src/cluster/cluster.c src/cluster/cluster.h
