libengine_la_SOURCES += \
	src/follow/fingerprint.c src/follow/fingerprint.h \
	src/follow/follower.c src/follow/follower.h \
	src/follow/job.c src/follow/job.h \
	src/follow/ledger.c src/follow/ledger.h \
	src/follow/matching.c src/follow/matching.h \
	src/follow/names.c src/follow/names.h \
	src/follow/output.c src/follow/output.h \
	src/follow/parts.c src/follow/parts.h \
	src/follow/selection.c src/follow/selection.h \
	src/follow/survey.c \
	src/follow/watcher.h

unit_tests += tests/unit/test_follow
tests_unit_test_follow_SOURCES = tests/unit/test_follow.c $(test_support)
