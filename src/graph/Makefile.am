libengine_la_SOURCES += \
	src/graph/job_spec.c src/graph/job_spec.h \
	src/graph/task_spec.c src/graph/task_spec.h
