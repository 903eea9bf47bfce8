cluster_tests = $(sort $(wildcard $(srcdir)/tests/e2e/test_cluster_*.py))
e2e_tests = $(filter-out $(cluster_tests),$(sort $(wildcard $(srcdir)/tests/e2e/test_*.py)))
EXTRA_DIST += $(wildcard $(srcdir)/tests/e2e/*)
