libengine_la_SOURCES += \
	src/cli/admin_command.c \
	src/cli/archive_command.c \
	src/cli/bench_command.c \
	src/cli/command.c src/cli/command.h \
	src/cli/commands.h \
	src/cli/conf_file.c src/cli/conf_file.h \
	src/cli/file_options.c src/cli/file_options.h \
	src/cli/fs_command.c \
	src/cli/fsck_command.c \
	src/cli/help.c src/cli/help.h \
	src/cli/invocation.c src/cli/invocation.h \
	src/cli/job_command.c \
	src/cli/lookup_command.c \
	src/cli/report_command.c \
	src/cli/run_command.c src/cli/run_command.h \
	src/cli/run_options.c src/cli/run_options.h \
	src/cli/sbatch_command.c \
	src/cli/serve_command.c \
	src/cli/server_client.c src/cli/server_client.h \
	src/cli/store_access.c src/cli/store_access.h \
	src/cli/streaming_command.c \
	src/cli/streaming_options.c src/cli/streaming_options.h \
	src/cli/streaming_paths.c src/cli/streaming_paths.h \
	src/cli/submit_command.c

unit_tests += tests/unit/test_options
tests_unit_test_options_SOURCES = tests/unit/test_options.c $(test_support)
