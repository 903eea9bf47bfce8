libengine_la_SOURCES += \
	src/sort/runs/packed_block.c src/sort/runs/packed_block.h \
	src/sort/runs/record.c src/sort/runs/record.h \
	src/sort/runs/run_space.c src/sort/runs/run_space.h \
	src/sort/runs/run_store.c src/sort/runs/run_store.h \
	src/sort/runs/run_writer.c src/sort/runs/run_writer.h \
	src/sort/runs/segment_index.c src/sort/runs/segment_index.h \
	src/sort/runs/segment_reader.c src/sort/runs/segment_reader.h
