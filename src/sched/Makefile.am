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
	src/sched/speculation.c src/sched/speculation.h \
	src/sched/state.c src/sched/state.h \
	src/sched/steps.h \
	src/sched/tournament.c src/sched/tournament.h

unit_tests += tests/unit/test_sched tests/sim/test_sim tests/sim/test_stragglers \
	tests/sim/test_locality tests/sim/test_sharing tests/unit/test_pool tests/unit/test_queues
tests_unit_test_sched_SOURCES = tests/unit/test_sched.c
tests_sim_test_sim_SOURCES = tests/sim/test_sim.c $(simulator_sources)
tests_sim_test_stragglers_SOURCES = tests/sim/test_stragglers.c $(simulator_sources)
tests_sim_test_locality_SOURCES = tests/sim/test_locality.c $(simulator_sources)
tests_sim_test_sharing_SOURCES = tests/sim/test_sharing.c tests/sim/sharing.c tests/sim/sharing.h \
	$(simulator_sources)
tests_unit_test_pool_SOURCES = tests/unit/test_pool.c
tests_unit_test_queues_SOURCES = tests/unit/test_queues.c

simulator_sources = \
	tests/sim/agenda.c tests/sim/agenda.h \
	tests/sim/model_master.c \
	tests/sim/model_rank.c \
	tests/sim/random.h \
	tests/sim/referee.c \
	tests/sim/scenario.c \
	tests/sim/sim.c tests/sim/sim.h \
	tests/sim/world.h

EXTRA_PROGRAMS += benchmarks/scheduler
benchmarks_scheduler_SOURCES = benchmarks/scheduler.c tests/sim/agenda.c
