libengine_la_SOURCES += \
	src/follow/fingerprint.c src/follow/fingerprint.h \
	src/follow/follower.c src/follow/follower.h \
	src/follow/job.c src/follow/job.h \
	src/follow/ledger.c src/follow/ledger.h \
	src/follow/matching/index.c src/follow/matching/index.h \
	src/follow/matching/matcher.h \
	src/follow/matching/matching.c src/follow/matching/matching.h \
	src/follow/matching/names.c src/follow/matching/names.h \
	src/follow/matching/unconsumed.c \
	src/follow/output.c src/follow/output.h \
	src/follow/parts.c src/follow/parts.h \
	src/follow/remarks.c \
	src/follow/selection.c src/follow/selection.h \
	src/follow/sightings.c \
	src/follow/survey.c src/follow/survey.h \
	src/follow/watcher.h

unit_tests += tests/unit/test_follow
tests_unit_test_follow_SOURCES = tests/unit/test_follow.c $(test_support)
