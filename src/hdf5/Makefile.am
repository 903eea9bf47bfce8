libengine_la_SOURCES += \
	src/hdf5/library.c src/hdf5/library.h
