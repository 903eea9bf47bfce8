libengine_la_SOURCES += \
	src/master/actions.c \
	src/master/assignment.h \
	src/master/chain.c \
	src/master/claim.c \
	src/master/control.c src/master/control.h \
	src/master/datasets.c \
	src/master/ending.c \
	src/master/failures.c \
	src/master/inject.c \
	src/master/leader.c src/master/leader.h \
	src/master/master.c src/master/master.h \
	src/master/observer.c src/master/observer.h \
	src/master/planning.c \
	src/master/progress.c \
	src/master/resume.c \
	src/master/state.h \
	src/master/steps.c \
	src/master/tasks.c

unit_tests += tests/sim/test_control tests/sim/test_out_of_memory
tests_sim_test_control_SOURCES = tests/sim/test_control.c $(simulator_sources)
tests_sim_test_control_LDFLAGS = $(AM_LDFLAGS) $(simulator_wraps)
tests_sim_test_out_of_memory_SOURCES = tests/sim/test_out_of_memory.c $(simulator_sources)
tests_sim_test_out_of_memory_LDFLAGS = $(AM_LDFLAGS) $(simulator_wraps) \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=free \
	-Wl,--wrap=strdup,--wrap=asprintf,--wrap=vasprintf,--wrap=__asprintf_chk,--wrap=__vasprintf_chk

simulator_sources = \
	tests/sim/agenda.c tests/sim/agenda.h \
	tests/sim/answer.c \
	tests/sim/disk.c \
	tests/sim/driver.c \
	tests/sim/executor.c \
	tests/sim/mishaps.c \
	tests/sim/network.c \
	tests/sim/parts.h \
	tests/sim/random.h \
	tests/sim/rank.c \
	tests/sim/referee.c \
	tests/sim/scenario.c tests/sim/scenario.h \
	tests/sim/simulation.c tests/sim/simulation.h \
	tests/sim/worker.c \
	tests/sim/wrapper.h
simulator_wraps = -Wl,--wrap=master_enter \
	-Wl,--wrap=vfs_open,--wrap=vfs_write,--wrap=vfs_sync,--wrap=vfs_stat,--wrap=vfs_list \
	-Wl,--wrap=vfs_make_directory,--wrap=vfs_make_directories,--wrap=vfs_rename \
	-Wl,--wrap=vfs_rename_exclusive \
	-Wl,--wrap=vfs_remove,--wrap=vfs_remove_tree
