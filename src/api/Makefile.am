libengine_la_SOURCES += \
	src/api/context.c src/api/context.h \
	src/api/exceptions.c src/api/exceptions.h \
	src/api/fields.c \
	src/api/front_end.c src/api/front_end.h \
	src/api/held.c \
	src/api/job_kind.c src/api/job_kind.h \
	src/api/keyed_lookup.c \
	src/api/lookup.c \
	src/api/parameters.c src/api/parameters.h \
	src/api/registry.c src/api/registry.h \
	src/api/self_recording.h \
	src/api/slabs.c \
	src/api/summary.c \
	src/api/tables.h \
	src/api/values.c \
	src/api/columns/column_set.h \
	src/api/columns/columns.c \
	src/api/columns/key_review.c \
	src/api/memory/cache.c src/api/memory/cache.h \
	src/api/memory/index.c \
	src/api/memory/run_file.c src/api/memory/run_file.h \
	src/api/output/array_output.c src/api/output/array_output.h \
	src/api/output/continued_groups.c src/api/output/continued_groups.h \
	src/api/output/continuing.c src/api/output/continuing.h \
	src/api/output/emit.c \
	src/api/output/named_outputs.c \
	src/api/output/part_writer.c src/api/output/part_writer.h \
	src/api/output/spool.c src/api/output/spool.h
