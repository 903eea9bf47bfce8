libengine_la_SOURCES += \
	src/launch/batch_script.c src/launch/batch_script.h \
	src/launch/launcher.c src/launch/launcher.h \
	src/launch/launcher_view.c src/launch/launcher_view.h \
	src/launch/mpirun.c src/launch/mpirun.h \
	src/launch/relay.c src/launch/relay.h \
	src/launch/relay_record.c src/launch/relay_record.h \
	src/launch/roll_call.c src/launch/roll_call.h \
	src/launch/transport_choice.c src/launch/transport_choice.h

unit_tests += tests/unit/test_relay_record
tests_unit_test_relay_record_SOURCES = tests/unit/test_relay_record.c $(test_support)
