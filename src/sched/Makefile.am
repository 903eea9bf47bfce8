libengine_la_SOURCES += \
	src/sched/durations.c src/sched/durations.h \
	src/sched/failures.c src/sched/failures.h \
	src/sched/list.h \
	src/sched/locality.c src/sched/locality.h \
	src/sched/outputs.c src/sched/outputs.h \
	src/sched/pace.c src/sched/pace.h \
	src/sched/placement.c src/sched/placement.h \
	src/sched/pool.c src/sched/pool.h \
	src/sched/queues.c src/sched/queues.h \
	src/sched/sched.c src/sched/sched.h \
	src/sched/spans.c src/sched/spans.h \
	src/sched/speculation.c src/sched/speculation.h \
	src/sched/state.c src/sched/state.h \
	src/sched/steps.h \
	src/sched/tournament.c src/sched/tournament.h

unit_tests += tests/unit/test_sched tests/unit/test_pool tests/unit/test_queues \
	tests/sim/sched/test_rules tests/sim/sched/test_stragglers tests/sim/sched/test_locality \
	tests/sim/sched/test_sharing tests/sim/sched/test_spans
tests_unit_test_sched_SOURCES = tests/unit/test_sched.c
tests_unit_test_pool_SOURCES = tests/unit/test_pool.c
tests_unit_test_queues_SOURCES = tests/unit/test_queues.c
tests_sim_sched_test_rules_SOURCES = tests/sim/sched/test_rules.c $(sched_harness_sources)
tests_sim_sched_test_stragglers_SOURCES = tests/sim/sched/test_stragglers.c $(sched_harness_sources)
tests_sim_sched_test_locality_SOURCES = tests/sim/sched/test_locality.c $(sched_harness_sources)
tests_sim_sched_test_sharing_SOURCES = tests/sim/sched/test_sharing.c \
	tests/sim/sched/sharing.c tests/sim/sched/sharing.h $(sched_harness_sources)
tests_sim_sched_test_spans_SOURCES = tests/sim/sched/test_spans.c \
	tests/sim/sched/sharing.c tests/sim/sched/sharing.h $(sched_harness_sources)

sched_harness_sources = \
	tests/sim/agenda.c tests/sim/agenda.h \
	tests/sim/random.h \
	tests/sim/sched/harness.c \
	tests/sim/sched/model_rank.c \
	tests/sim/sched/referee.c \
	tests/sim/sched/scenario.c \
	tests/sim/sched/sim.c tests/sim/sched/sim.h \
	tests/sim/sched/world.h

EXTRA_PROGRAMS += benchmarks/scheduler
benchmarks_scheduler_SOURCES = benchmarks/scheduler.c tests/sim/agenda.c
