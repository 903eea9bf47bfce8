libengine_la_SOURCES += \
	src/report/bulletin.c src/report/bulletin.h \
	src/report/console.c src/report/console.h \
	src/report/event_console.c src/report/event_console.h \
	src/report/explanation.c src/report/explanation.h \
	src/report/job_page.c src/report/job_page.h \
	src/report/page.c src/report/page.h \
	src/report/profile.c src/report/profile.h \
	src/report/query.c src/report/query.h \
	src/report/stage_table.c src/report/stage_table.h \
	src/report/summary.c src/report/summary.h \
	src/report/findings/advice.c src/report/findings/advice.h \
	src/report/findings/finding.c src/report/findings/finding.h \
	src/report/findings/findings.c src/report/findings/findings.h \
	src/report/findings/idle.c src/report/findings/idle.h \
	src/report/findings/skew.c src/report/findings/skew.h \
	src/report/findings/slow_ranks.c src/report/findings/slow_ranks.h \
	src/report/findings/study.c src/report/findings/study.h \
	src/report/findings/uneven_work.c src/report/findings/uneven_work.h

# The pages' scripts and style. Each becomes FILE.inc, the numbers of a C array.
page_files = \
	src/report/page/base.js \
	src/report/page/charts.js \
	src/report/page/graph.js \
	src/report/page/job.js \
	src/report/page/live.js \
	src/report/page/query.js \
	src/report/page/style.css \
	src/report/page/timeline.js

EXTRA_DIST += $(page_files)
BUILT_SOURCES += $(page_files:=.inc)
CLEANFILES += $(page_files:=.inc)
src/%.inc: $(srcdir)/src/%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -td1 $< | sed 's/[0-9][0-9]*/&,/g' > $@

unit_tests += tests/unit/test_idle_slots
tests_unit_test_idle_slots_SOURCES = tests/unit/test_idle_slots.c $(test_support)
