libengine_la_SOURCES += \
	src/shuffle/alltoall.c src/shuffle/alltoall.h \
	src/shuffle/copies.c src/shuffle/copies.h \
	src/shuffle/exchange.c src/shuffle/exchange.h \
	src/shuffle/gateways.c src/shuffle/gateways.h \
	src/shuffle/gather.c src/shuffle/gather.h \
	src/shuffle/inbox.c src/shuffle/inbox.h \
	src/shuffle/listing.c src/shuffle/listing.h \
	src/shuffle/output_maker.c src/shuffle/output_maker.h \
	src/shuffle/outputs.c src/shuffle/outputs.h \
	src/shuffle/pull.h \
	src/shuffle/pull_client.c \
	src/shuffle/pull_server.c

unit_tests += tests/unit/test_gateways
tests_unit_test_gateways_SOURCES = tests/unit/test_gateways.c $(test_support)

unit_tests += tests/unit/test_inbox
tests_unit_test_inbox_SOURCES = tests/unit/test_inbox.c $(test_support)

EXTRA_PROGRAMS += benchmarks/bookkeeping
benchmarks_bookkeeping_SOURCES = benchmarks/bookkeeping.c
