AM_CPPFLAGS = -I$(srcdir)/src -Isrc -D_GNU_SOURCE
AM_CFLAGS = -std=gnu11 $(WARNING_FLAGS) -Wstrict-prototypes -Wmissing-prototypes
AM_CXXFLAGS = -std=gnu++17 $(WARNING_FLAGS)
ARFLAGS = cr

EXTRA_DIST = CONTRIBUTING.md NEWS README.md bootstrap build-aux/python-heap-layout build-aux/python-layout \
	build-aux/screenshot.mjs docs

include src/capture/capture.am
include src/runtime/runtime.am

# The analyzer. Everything but the command line is a library, which the tests link too.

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
libanalyzer_a_SOURCES = $(shared_sources)
nodist_libanalyzer_a_SOURCES = src/format/pprof.pb-c.c src/report/export/perfetto.pb-c.c
# Link-time optimization loses the labels of the assembly that attach copies into a process.
src/control/inject/%.o: override CFLAGS += -fno-lto

schemas = src/format/pprof.proto src/report/export/perfetto.proto
src/%.pb-c.c src/%.pb-c.h: src/%.proto
	$(AM_V_GEN)$(MKDIR_P) src && $(PROTOC_C) --proto_path=$(srcdir)/src --c_out=src $(srcdir)/src/$*.proto

BUILT_SOURCES = $(schemas:.proto=.pb-c.c) $(schemas:.proto=.pb-c.h) policies.stamp
CLEANFILES += $(BUILT_SOURCES)
EXTRA_DIST += $(schemas)

include src/base/base.am
include src/languages/languages.am
include src/run/run.am
include src/symbols/symbols.am
include src/policy/policy.am
include src/ledger/ledger.am
include src/classic/classic.am
include src/query/query.am
include src/analysis/analysis.am
include src/analysis/policy/policy.am
include src/findings/findings.am
include src/report/report.am
include src/report/live/live.am
include src/report/top/top.am
include src/heap/heap.am
include src/heap/python/python.am
include src/heap/types/types.am
include src/control/control.am
include src/control/inject/inject.am
include src/upkeep/upkeep.am
include src/serve/serve.am
include src/cli/cli.am

# Policies

policydir = $(pkgdatadir)/policies
dist_policy_DATA = \
	policies/chromium.json \
	policies/l0.json \
	policies/l1.json \
	policies/l2.json \
	policies/libraries.txt \
	policies/policies.json \
	policies/wrappers.txt

# A dmprof that is not installed looks for them beside itself.
policies.stamp: $(addprefix $(srcdir)/,$(dist_policy_DATA))
	$(AM_V_GEN)test $(srcdir) -ef . || install -D -m 644 -t policies $^
	@touch $@

clean-local:
	test $(srcdir) -ef . || rm -rf policies
	rm -rf fuzzing $(packaging_folders)

include src/python/python.am
include man/man.am
include packaging/packaging.am
include tests/tests.am
