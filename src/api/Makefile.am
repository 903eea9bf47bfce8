libengine_la_SOURCES += \
	src/api/array_output.c src/api/array_output.h \
	src/api/column_set.h \
	src/api/columns.c \
	src/api/context.c src/api/context.h \
	src/api/continued_groups.c src/api/continued_groups.h \
	src/api/continuing.c src/api/continuing.h \
	src/api/emit.c \
	src/api/exceptions.c src/api/exceptions.h \
	src/api/fields.c \
	src/api/front_end.c src/api/front_end.h \
	src/api/held.c \
	src/api/job_kind.c src/api/job_kind.h \
	src/api/key_review.c \
	src/api/keyed_lookup.c \
	src/api/lookup.c \
	src/api/memory/cache.c src/api/memory/cache.h \
	src/api/memory/index.c \
	src/api/memory/run_file.c src/api/memory/run_file.h \
	src/api/named_outputs.c \
	src/api/parameters.c src/api/parameters.h \
	src/api/part_writer.c src/api/part_writer.h \
	src/api/registry.c src/api/registry.h \
	src/api/self_recording.h \
	src/api/slabs.c \
	src/api/spool.c src/api/spool.h \
	src/api/summary.c \
	src/api/tables.h \
	src/api/values.c
