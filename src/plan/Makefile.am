libengine_la_SOURCES += \
	src/plan/chain.c src/plan/chain.h \
	src/plan/continuing.c src/plan/continuing.h \
	src/plan/driver.c src/plan/driver.h \
	src/plan/first_records.c src/plan/first_records.h \
	src/plan/inputs.c src/plan/inputs.h \
	src/plan/job_library.c src/plan/job_library.h \
	src/plan/job_to_plan.h \
	src/plan/open_tasks.c src/plan/open_tasks.h \
	src/plan/param_check.c src/plan/param_check.h \
	src/plan/plan_task.c src/plan/plan_task.h \
	src/plan/planner.c src/plan/planner.h \
	src/plan/sampler.c src/plan/sampler.h \
	src/plan/setup_cost.c src/plan/setup_cost.h \
	src/plan/sources.c src/plan/sources.h \
	src/plan/table_schemas.c src/plan/table_schemas.h \
	src/plan/widths.c src/plan/widths.h

# The public headers, joined, as the numbers of a C array for job_library.c.
BUILT_SOURCES = faro_h.inc
CLEANFILES = faro_h.inc
faro_h.inc: $(topic_headers)
	$(AM_V_GEN)sed '/^#include "/d' $^ | od -An -v -td1 | sed 's/[0-9][0-9]*/&,/g' > $@
