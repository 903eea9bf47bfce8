e2e_tests = $(sort $(wildcard $(srcdir)/tests/e2e/test_*.py))
EXTRA_DIST += $(wildcard $(srcdir)/tests/e2e/*)
