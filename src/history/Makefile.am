libengine_la_SOURCES += \
	src/history/counters.c src/history/counters.h \
	src/history/event_log.c src/history/event_log.h \
	src/history/events.c src/history/events.h \
	src/history/job_state.c src/history/job_state.h \
	src/history/json_text.c src/history/json_text.h
