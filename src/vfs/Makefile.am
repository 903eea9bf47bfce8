libengine_la_SOURCES += \
	src/vfs/directory.c \
	src/vfs/file.c \
	src/vfs/path.c src/vfs/path.h \
	src/vfs/vfs.h
