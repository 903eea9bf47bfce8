libengine_la_SOURCES += \
	src/history/attempt_facts.c src/history/attempt_facts.h \
	src/history/chain_counters.c src/history/chain_counters.h \
	src/history/counters.c src/history/counters.h \
	src/history/event_log.c src/history/event_log.h \
	src/history/events.c src/history/events.h \
	src/history/hot_key.c src/history/hot_key.h \
	src/history/job_state.c src/history/job_state.h \
	src/history/log_reader.c src/history/log_reader.h \
	src/history/outline.c src/history/outline.h \
	src/history/partition_sizes.c src/history/partition_sizes.h \
	src/history/secrets.c src/history/secrets.h \
	src/history/side_inputs.c src/history/side_inputs.h \
	src/history/stage_times.c src/history/stage_times.h \
	src/history/transport_record.c src/history/transport_record.h

unit_tests += tests/unit/test_counters
tests_unit_test_counters_SOURCES = tests/unit/test_counters.c $(test_support)

unit_tests += tests/unit/test_event_log
tests_unit_test_event_log_SOURCES = tests/unit/test_event_log.c $(test_support)
