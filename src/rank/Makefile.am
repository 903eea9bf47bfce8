libengine_la_SOURCES += \
	src/rank/assignment.h \
	src/rank/chain.c src/rank/chain.h \
	src/rank/command_program.c src/rank/command_program.h \
	src/rank/holders.c src/rank/holders.h \
	src/rank/job_program.c src/rank/job_program.h \
	src/rank/leader.c src/rank/leader.h \
	src/rank/master.c src/rank/master.h \
	src/rank/master_ending.c \
	src/rank/master_faults.c \
	src/rank/master_joining.c \
	src/rank/master_state.h \
	src/rank/master_tasks.c \
	src/rank/naps.c src/rank/naps.h \
	src/rank/program.h \
	src/rank/rank.c src/rank/rank.h \
	src/rank/share.c src/rank/share.h \
	src/rank/standby.c src/rank/standby.h \
	src/rank/state.c src/rank/state.h \
	src/rank/storage.c src/rank/storage.h \
	src/rank/tenure.c src/rank/tenure.h \
	src/rank/waiting.c src/rank/waiting.h \
	src/rank/worker.c src/rank/worker.h
