libengine_la_SOURCES += \
	src/vfs/backend.h \
	src/vfs/directory.c \
	src/vfs/file.c \
	src/vfs/har.c src/vfs/har.h \
	src/vfs/har_archive.c src/vfs/har_archive.h \
	src/vfs/har_index.c src/vfs/har_index.h \
	src/vfs/local.c src/vfs/local.h \
	src/vfs/local_file.c \
	src/vfs/network.c src/vfs/network.h \
	src/vfs/owners.c src/vfs/owners.h \
	src/vfs/path.c src/vfs/path.h \
	src/vfs/private_directory.c src/vfs/private_directory.h \
	src/vfs/vfs.h

# What unit tests share. It is built on this folder.
test_support = tests/unit/support.c tests/unit/support.h

unit_tests += tests/unit/test_base
tests_unit_test_base_SOURCES = tests/unit/test_base.c $(test_support)

unit_tests += tests/unit/test_vfs
tests_unit_test_vfs_SOURCES = tests/unit/test_vfs.c $(test_support)
