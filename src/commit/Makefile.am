libengine_la_SOURCES += \
	src/commit/checkpoint.c src/commit/checkpoint.h \
	src/commit/clearing.c \
	src/commit/commit.c src/commit/commit.h \
	src/commit/destination.c src/commit/destination.h \
	src/commit/fence.c src/commit/fence.h \
	src/commit/file_action.c src/commit/file_action.h \
	src/commit/file_list.c src/commit/file_list.h \
	src/commit/holders.c src/commit/holders.h \
	src/commit/job_notes.c src/commit/job_notes.h \
	src/commit/owner.c src/commit/owner.h \
	src/commit/paths.h \
	src/commit/versions/garbage.c \
	src/commit/versions/holds.c \
	src/commit/versions/jobs.c src/commit/versions/jobs.h \
	src/commit/versions/latest.c \
	src/commit/versions/layout.h \
	src/commit/versions/versions.c src/commit/versions/versions.h \
	src/commit/writers.c src/commit/writers.h

unit_tests += tests/unit/test_commit
tests_unit_test_commit_SOURCES = tests/unit/test_commit.c $(test_support)
