libengine_la_SOURCES += \
	src/cluster/cluster.c src/cluster/cluster.h

unit_tests += tests/unit/test_membership
tests_unit_test_membership_SOURCES = tests/unit/test_membership.c
