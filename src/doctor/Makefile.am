libengine_la_SOURCES += \
	src/doctor/child.c src/doctor/child.h \
	src/doctor/findings.c src/doctor/findings.h \
	src/doctor/host_facts.c src/doctor/host_facts.h \
	src/doctor/host_names.c src/doctor/host_names.h \
	src/doctor/judge.c src/doctor/judge.h \
	src/doctor/judge_host.c src/doctor/judge_host.h \
	src/doctor/launched_survey.c src/doctor/launched_survey.h \
	src/doctor/link_rate.c src/doctor/link_rate.h \
	src/doctor/request.h \
	src/doctor/show.c src/doctor/show.h \
	src/doctor/start_failure.c src/doctor/start_failure.h \
	src/doctor/survey.c src/doctor/survey.h \
	src/doctor/test_directory.c src/doctor/test_directory.h \
	src/doctor/tools.c src/doctor/tools.h \
	src/doctor/trial.c src/doctor/trial.h \
	src/doctor/visit.c src/doctor/visit.h

unit_tests += tests/unit/test_doctor
tests_unit_test_doctor_SOURCES = tests/unit/test_doctor.c $(test_support)
