libengine_la_SOURCES += \
	src/sweep/agenda.c src/sweep/agenda.h \
	src/sweep/capture.c src/sweep/capture.h \
	src/sweep/case_directory.c src/sweep/case_directory.h \
	src/sweep/case_process.c src/sweep/case_process.h \
	src/sweep/cases.c src/sweep/cases.h \
	src/sweep/conclusion.c src/sweep/conclusion.h \
	src/sweep/config.c src/sweep/config.h \
	src/sweep/record_index.c src/sweep/record_index.h \
	src/sweep/records.c src/sweep/records.h \
	src/sweep/results.c src/sweep/results.h \
	src/sweep/runner.c src/sweep/runner.h \
	src/sweep/sweep.c \
	src/sweep/template.c src/sweep/template.h
