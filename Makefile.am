AM_CPPFLAGS = -I$(srcdir)/src -Isrc -D_GNU_SOURCE
AM_CFLAGS = -std=gnu11 $(WARNING_FLAGS) -Wstrict-prototypes -Wmissing-prototypes
AM_CXXFLAGS = -std=gnu++17 $(WARNING_FLAGS)
ARFLAGS = cr

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md bootstrap build-aux/lint build-aux/run-test
check_PROGRAMS =
TESTS =

# The analyzer: everything but the command line is a library, which the unit tests link too.

# Installed files are found from the executable's folder, so that a prefix can move.
from_bindir = $(shell realpath -ms --relative-to='$(bindir)' '$(1)')
analyzer_cppflags = $(AM_CPPFLAGS) $(ANALYZER_CFLAGS) -DPCRE2_CODE_UNIT_WIDTH=8 \
	-DG_LOG_DOMAIN='"dmprof"' \
	-DLIBDIR_FROM_BINDIR='"$(call from_bindir,$(libdir))"' \
	-DDATADIR_FROM_BINDIR='"$(call from_bindir,$(pkgdatadir))"'
analyzer_cflags = $(AM_CFLAGS) $(SANITIZER_FLAGS)
analyzer_libs = libanalyzer.a $(ANALYZER_LIBS)

noinst_LIBRARIES = libanalyzer.a
libanalyzer_a_CPPFLAGS = $(analyzer_cppflags)
libanalyzer_a_CFLAGS = $(analyzer_cflags)
libanalyzer_a_SOURCES = src/format/format.h src/format/kind.h

bin_PROGRAMS = dmprof
dmprof_CPPFLAGS = $(analyzer_cppflags)
dmprof_CFLAGS = $(analyzer_cflags)
dmprof_LDADD = $(analyzer_libs)
dmprof_SOURCES = \
	src/cli/command.c src/cli/command.h \
	src/cli/installed.c src/cli/installed.h \
	src/cli/main.c

# Manual

dist_man_MANS = man/dmprof-dump.5
EXTRA_DIST += $(dist_man_MANS:=.scd)
MAINTAINERCLEANFILES = $(dist_man_MANS)

man/%: man/%.scd
	$(AM_V_GEN)$(MKDIR_P) man && $(SCDOC) <$< >$@.tmp && mv $@.tmp $@

# Tests

TEST_EXTENSIONS = .bats
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh
LOG_COMPILER = $(srcdir)/build-aux/run-test
BATS_LOG_DRIVER = $(LOG_DRIVER)
BATS_LOG_COMPILER = $(LOG_COMPILER)
EXTRA_DIST += tests/common.bash

unit_cppflags = $(analyzer_cppflags) $(CHECK_CFLAGS)
unit_libs = $(analyzer_libs) $(CHECK_LIBS)

.PHONY: lint
lint: $(BUILT_SOURCES)
	@$(srcdir)/build-aux/lint $(srcdir) $(FILES) -- \
		-DHAVE_CONFIG_H -I$(abs_builddir) -I$(abs_builddir)/src -I$(abs_srcdir)/src $(unit_cppflags)

include build-aux/analyzer.am
include build-aux/symbols.am
include build-aux/policy.am
include build-aux/runtime.am
include build-aux/export.am
include build-aux/page.am
include build-aux/analysis.am
include build-aux/release.am
include build-aux/fuzz.am
