libengine_la_SOURCES += src/sched/sched.h
