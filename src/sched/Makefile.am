libengine_la_SOURCES += \
	src/sched/durations.c src/sched/durations.h \
	src/sched/failures.c src/sched/failures.h \
	src/sched/list.h \
	src/sched/outputs.c src/sched/outputs.h \
	src/sched/pace.c src/sched/pace.h \
	src/sched/placement.c src/sched/placement.h \
	src/sched/sched.c src/sched/sched.h \
	src/sched/speculation.c src/sched/speculation.h \
	src/sched/state.c src/sched/state.h \
	src/sched/tournament.c src/sched/tournament.h
