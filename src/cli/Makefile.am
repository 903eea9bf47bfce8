libengine_la_SOURCES += \
	src/cli/command.c src/cli/command.h \
	src/cli/commands.h \
	src/cli/following.c src/cli/following.h \
	src/cli/help.c src/cli/help.h \
	src/cli/invocation.c src/cli/invocation.h \
	src/cli/job_events.c src/cli/job_events.h \
	src/cli/live_pages.c src/cli/live_pages.h \
	src/cli/python_job.c src/cli/python_job.h \
	src/cli/script.c src/cli/script.h \
	src/cli/script_keeper.c src/cli/script_keeper.h \
	src/cli/server_client.c src/cli/server_client.h \
	src/cli/serving.c src/cli/serving.h \
	src/cli/store_access.c src/cli/store_access.h \
	src/cli/commands/admin.c \
	src/cli/commands/archive.c \
	src/cli/commands/bench.c \
	src/cli/commands/case.c \
	src/cli/commands/doctor.c \
	src/cli/commands/export.c \
	src/cli/commands/fs.c \
	src/cli/commands/fsck.c \
	src/cli/commands/import.c \
	src/cli/commands/job.c \
	src/cli/commands/kv.c \
	src/cli/commands/lookup.c \
	src/cli/commands/report.c \
	src/cli/commands/run.c src/cli/commands/run.h \
	src/cli/commands/sbatch.c \
	src/cli/commands/serve.c \
	src/cli/commands/sql.c \
	src/cli/commands/streaming.c \
	src/cli/commands/submit.c \
	src/cli/commands/sweep.c \
	src/cli/kv/changing.c \
	src/cli/kv/commands.c src/cli/kv/commands.h \
	src/cli/kv/history.c \
	src/cli/kv/jobs.c \
	src/cli/kv/keys.c src/cli/kv/keys.h \
	src/cli/kv/reading.c \
	src/cli/kv/turns.c src/cli/kv/turns.h \
	src/cli/options/conf_file.c src/cli/options/conf_file.h \
	src/cli/options/database_options.c src/cli/options/database_options.h \
	src/cli/options/file_options.c src/cli/options/file_options.h \
	src/cli/options/job_command.c src/cli/options/job_command.h \
	src/cli/options/job_output.c src/cli/options/job_output.h \
	src/cli/options/replay_option.c src/cli/options/replay_option.h \
	src/cli/options/run_options.c src/cli/options/run_options.h \
	src/cli/options/streaming_options.c src/cli/options/streaming_options.h \
	src/cli/options/streaming_paths.c src/cli/options/streaming_paths.h \
	src/cli/options/sweep_options.c src/cli/options/sweep_options.h \
	src/cli/pipes/copy.c src/cli/pipes/copy.h \
	src/cli/pipes/inputs.c src/cli/pipes/inputs.h \
	src/cli/pipes/spool.c src/cli/pipes/spool.h \
	src/cli/sql/changes.c src/cli/sql/changes.h \
	src/cli/sql/client.c src/cli/sql/client.h \
	src/cli/sql/execution.c src/cli/sql/execution.h \
	src/cli/sql/grid.c src/cli/sql/grid.h \
	src/cli/sql/jobs.c src/cli/sql/jobs.h \
	src/cli/sql/line_editor.c src/cli/sql/line_editor.h \
	src/cli/sql/options.c src/cli/sql/options.h \
	src/cli/sql/printing.c src/cli/sql/printing.h \
	src/cli/sql/progress.c src/cli/sql/progress.h \
	src/cli/sql/prompt.c src/cli/sql/prompt.h \
	src/cli/sql/request.c src/cli/sql/request.h \
	src/cli/sql/rows.c src/cli/sql/rows.h \
	src/cli/sql/running.c src/cli/sql/running.h \
	src/cli/sql/syntax.c src/cli/sql/syntax.h

unit_tests += tests/unit/test_options
tests_unit_test_options_SOURCES = tests/unit/test_options.c $(test_support)
