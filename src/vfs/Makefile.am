libengine_la_SOURCES += src/vfs/vfs.h
