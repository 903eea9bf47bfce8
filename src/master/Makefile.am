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
