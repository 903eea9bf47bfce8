libengine_la_SOURCES += \
	src/graph/code_files.h \
	src/graph/faults.c src/graph/faults.h \
	src/graph/graph.c src/graph/graph.h \
	src/graph/job_spec.c src/graph/job_spec.h \
	src/graph/runtime.h \
	src/graph/settings.h \
	src/graph/span.c src/graph/span.h \
	src/graph/task_name.c src/graph/task_name.h \
	src/graph/task_spec.c src/graph/task_spec.h
