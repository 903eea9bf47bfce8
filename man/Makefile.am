# The pages are made from --help and faro.h, and the completion asks --help, so none can drift.
if PROGRAMS_RUN_HERE
man1_MANS = man/faro.1
endif
man3_MANS = man/faro.3
EXTRA_DIST += man/faro.1.in man/faro.3.in man/help.awk man/header.awk man/roff.awk
CLEANFILES += $(man1_MANS) $(man3_MANS)
make_page = $(MKDIR_P) man && $(AWK) -v version='$(VERSION)' -f $(srcdir)/man/roff.awk

man/faro.1: man/faro.1.in man/roff.awk man/help.awk faro$(EXEEXT)
	$(AM_V_GEN)$(make_page) -f $(srcdir)/man/help.awk -v faro=./faro$(EXEEXT) \
		$(srcdir)/man/faro.1.in > $@.new && mv $@.new $@

man/faro.3: man/faro.3.in man/roff.awk man/header.awk $(topic_headers) include/faro/mpi.h
	$(AM_V_GEN)$(make_page) -f $(srcdir)/man/header.awk -v headers='$(filter %.h,$^)' \
		$(srcdir)/man/faro.3.in > $@.new && mv $@.new $@

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = man/completion/faro

nobase_doc_DATA = README.md CHANGELOG.md \
	$(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/docs/*.* $(srcdir)/docs/*/*.*))
