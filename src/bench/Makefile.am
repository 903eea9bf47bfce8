libengine_la_SOURCES += \
	src/bench/bare.c src/bench/bare.h \
	src/bench/bench_rank.c src/bench/bench_rank.h \
	src/bench/csv.c src/bench/hdf5.c src/bench/table.c src/bench/show.h \
	src/bench/engine.c src/bench/engine.h \
	src/bench/plan.c src/bench/plan.h \
	src/bench/results.c src/bench/results.h \
	src/bench/sample.h \
	src/bench/sweep.c src/bench/sweep.h \
	src/bench/sweep_page.c src/bench/sweep_page.h \
	src/bench/workload.c src/bench/workload.h

EXTRA_DIST += src/bench/sweep.js
BUILT_SOURCES += src/bench/sweep.js.inc
CLEANFILES += src/bench/sweep.js.inc
