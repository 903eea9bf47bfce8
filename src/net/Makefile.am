libengine_la_SOURCES += \
	src/net/channel.c src/net/channel.h \
	src/net/collective.c src/net/collective.h \
	src/net/dismissal.c src/net/dismissal.h \
	src/net/fabric.c src/net/fabric.h \
	src/net/forwarding.c src/net/forwarding.h \
	src/net/guest.c src/net/guest.h \
	src/net/library.c src/net/library.h \
	src/net/links.c src/net/links.h \
	src/net/origin.c src/net/origin.h \
	src/net/peers.c src/net/peers.h \
	src/net/socket.c src/net/socket.h \
	src/net/task_variables.c src/net/task_variables.h \
	src/net/team.c src/net/team.h \
	src/net/topology.c src/net/topology.h \
	src/net/transport.c src/net/transport.h \
	src/net/watchdog.c src/net/watchdog.h \
	src/net/world.c src/net/world.h

unit_tests += tests/unit/test_world
tests_unit_test_world_SOURCES = tests/unit/test_world.c $(test_support)

unit_tests += tests/unit/test_channel
tests_unit_test_channel_SOURCES = tests/unit/test_channel.c $(test_support)
