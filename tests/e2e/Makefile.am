cluster_tests = $(sort $(wildcard $(srcdir)/tests/e2e/test_cluster_*.py))
e2e_patterns = $(patsubst %,$(srcdir)/tests/e2e/test_%.py,$(or $(E2E_TESTS),*))
e2e_tests = $(filter-out $(cluster_tests),$(sort $(wildcard $(e2e_patterns))))
EXTRA_DIST += $(wildcard $(srcdir)/tests/e2e/*)
