libengine_la_SOURCES += \
	src/store/client/backend.c \
	src/store/client/client.c src/store/client/client.h \
	src/store/client/external.c src/store/client/external.h \
	src/store/client/pipeline.c src/store/client/pipeline.h \
	src/store/client/protocol.c src/store/client/protocol.h \
	src/store/client/reader.c src/store/client/reader.h \
	src/store/client/replica.c src/store/client/replica.h \
	src/store/client/scan.c src/store/client/scan.h \
	src/store/client/writer.c src/store/client/writer.h \
	src/store/datanode/claim.c src/store/datanode/claim.h \
	src/store/datanode/datanode.c src/store/datanode/datanode.h \
	src/store/datanode/volume.c src/store/datanode/volume.h \
	src/store/datanode/volume_blocks.c \
	src/store/datanode/volume_journal.c \
	src/store/datanode/volume_set_aside.c \
	src/store/namenode/admin_requests.c \
	src/store/namenode/file_requests.c \
	src/store/namenode/journal.c \
	src/store/namenode/mounts.c \
	src/store/namenode/namenode.c src/store/namenode/namenode.h \
	src/store/namenode/namenode_state.h \
	src/store/namenode/opening.c \
	src/store/namenode/placement.c src/store/namenode/placement.h \
	src/store/namenode/recovery.c \
	src/store/namenode/repair.c \
	src/store/namenode/replicas.c \
	src/store/namespace/block_map.c src/store/namespace/block_map.h \
	src/store/namespace/edit_log.c src/store/namespace/edit_log.h \
	src/store/namespace/image.c src/store/namespace/image.h \
	src/store/namespace/namespace.c src/store/namespace/namespace.h \
	src/store/namespace/record.c src/store/namespace/record.h \
	src/store/namespace/tree.c src/store/namespace/tree.h \
	src/store/namespace/volume_table.c src/store/namespace/volume_table.h \
	src/store/rpc/gateway.c src/store/rpc/gateway.h \
	src/store/rpc/router.c src/store/rpc/router.h \
	src/store/rpc/setup.h \
	src/store/store.c src/store/store.h

unit_tests += tests/unit/test_namespace
tests_unit_test_namespace_SOURCES = tests/unit/test_namespace.c $(test_support)

unit_tests += tests/unit/test_placement
tests_unit_test_placement_SOURCES = tests/unit/test_placement.c $(test_support)

EXTRA_PROGRAMS += benchmarks/many_files
benchmarks_many_files_SOURCES = benchmarks/many_files.c
benchmarks_many_files_LDADD = libengine.la $(engine_libs)
