AM_CPPFLAGS = -I$(srcdir)/src -Isrc -D_GNU_SOURCE
AM_CFLAGS = -std=gnu11 $(WARNING_FLAGS) -Wstrict-prototypes -Wmissing-prototypes
AM_CXXFLAGS = -std=gnu++17 $(WARNING_FLAGS)
ARFLAGS = cr

EXTRA_DIST = README.md bootstrap build-aux/screenshot.mjs docs

# What the runtime and the command line share

shared_sources = \
	src/capture/arena.c src/capture/arena.h \
	src/capture/dump_text.c src/capture/dump_text.h \
	src/capture/mappings.c \
	src/capture/output.c src/capture/output.h \
	src/capture/recognize.c src/capture/recognize.h \
	src/capture/residency.c \
	src/capture/run_files.c src/capture/run_files.h \
	src/capture/survey.c src/capture/survey.h \
	src/capture/system.c src/capture/system.h \
	src/capture/tiling.c \
	src/capture/vector.c src/capture/vector.h \
	src/format/control.h \
	src/format/format.h \
	src/format/kind.h \
	src/format/settings.c src/format/settings.h

# The runtime. It is built as a program, which is how Automake links a shared object without Libtool.

runtimedir = $(libdir)
runtime_PROGRAMS = libdmprof.so
libdmprof_so_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden -fasynchronous-unwind-tables \
	-fno-plt -fno-tree-vectorize \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free
libdmprof_so_LDFLAGS = -shared -shared-libgcc -Wl,-soname,libdmprof.so \
	-Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs -Wl,--version-script=$(srcdir)/src/runtime/exports.map
EXTRA_libdmprof_so_DEPENDENCIES = src/runtime/exports.map
# A hook finds its caller by its return address, which takes tail calls, in a debugging build too.
src/runtime/%.o: override CFLAGS += -O2
libdmprof_so_SOURCES = $(shared_sources) \
	src/runtime/allocator.c \
	src/runtime/api.h \
	src/runtime/balance.c src/runtime/balance.h \
	src/runtime/call_frame.c \
	src/runtime/census.c src/runtime/census.h \
	src/runtime/census_pools.c \
	src/runtime/contexts.c src/runtime/contexts.h \
	src/runtime/control.c src/runtime/control.h \
	src/runtime/descriptors.c src/runtime/descriptors.h \
	src/runtime/dump.c src/runtime/dump.h \
	src/runtime/dump_tables.c src/runtime/dump_tables.h \
	src/runtime/events.c src/runtime/events.h \
	src/runtime/helper.c src/runtime/helper.h \
	src/runtime/hooks.h \
	src/runtime/hooks_exit.c \
	src/runtime/hooks_identity.c \
	src/runtime/hooks_jemalloc.c \
	src/runtime/hooks_malloc.c \
	src/runtime/hooks_mmap.c \
	src/runtime/hooks_operators.c \
	src/runtime/hooks_sandbox.c \
	src/runtime/hooks_thread.c \
	src/runtime/interrupted.c src/runtime/interrupted.h \
	src/runtime/labels.c src/runtime/labels.h \
	src/runtime/lock.c src/runtime/lock.h \
	src/runtime/modules.c src/runtime/modules.h \
	src/runtime/next.c src/runtime/next.h \
	src/runtime/orphan.c src/runtime/orphan.h \
	src/runtime/peak.c src/runtime/peak.h \
	src/runtime/pools.c src/runtime/pools.h \
	src/runtime/process.c src/runtime/process.h \
	src/runtime/profile.c \
	src/runtime/range_map.c src/runtime/range_map.h \
	src/runtime/readings.c src/runtime/readings.h \
	src/runtime/recorder.c src/runtime/recorder.h \
	src/runtime/regions.c src/runtime/regions.h \
	src/runtime/runtime.h \
	src/runtime/samples.c src/runtime/samples.h \
	src/runtime/schedule.c src/runtime/schedule.h \
	src/runtime/settings.c src/runtime/settings.h \
	src/runtime/shadow.c src/runtime/shadow.h \
	src/runtime/signals.c src/runtime/signals.h \
	src/runtime/slab.c src/runtime/slab.h \
	src/runtime/spans.c src/runtime/spans.h \
	src/runtime/stack_tree.c src/runtime/stack_tree.h \
	src/runtime/steering.c \
	src/runtime/table.c src/runtime/table.h \
	src/runtime/tasks.c \
	src/runtime/thread.c src/runtime/thread.h \
	src/runtime/trouble.c src/runtime/trouble.h \
	src/runtime/unwind.c src/runtime/unwind.h \
	src/runtime/unwind_libgcc.c \
	src/runtime/unwind_rules.c src/runtime/unwind_rules.h

include_HEADERS = src/runtime/dmprof.h

pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = dmprof.pc
dmprof.pc: src/runtime/dmprof.pc.in Makefile
	$(AM_V_GEN)$(SED) -e 's|@version[@]|$(VERSION)|' \
		-e "s|@includedir[@]|$$(realpath -ms --relative-to='$(pkgconfigdir)' '$(includedir)')|" $< >$@

EXTRA_DIST += src/runtime/dmprof.pc.in src/runtime/exports.map
CLEANFILES = dmprof.pc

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
nodist_libanalyzer_a_SOURCES = page_template.c src/report/perfetto.pb-c.c src/report/pprof.pb-c.c
libanalyzer_a_SOURCES = $(shared_sources) \
	src/analysis/budget.c src/analysis/budget.h \
	src/analysis/budget_file.c \
	src/analysis/diff.c src/analysis/diff.h \
	src/analysis/fit.c src/analysis/fit.h \
	src/analysis/growth.c src/analysis/growth.h \
	src/analysis/moved_lines.c src/analysis/moved_lines.h \
	src/analysis/nearest.c src/analysis/nearest.h \
	src/analysis/phases.c src/analysis/phases.h \
	src/analysis/policy_explain.c src/analysis/policy_explain.h \
	src/analysis/policy_hiding.c src/analysis/policy_hiding.h \
	src/analysis/policy_lint.c src/analysis/policy_lint.h \
	src/analysis/policy_parts.c src/analysis/policy_parts.h \
	src/analysis/policy_parts_names.c \
	src/analysis/policy_suggest.c src/analysis/policy_suggest.h \
	src/analysis/policy_survey.c src/analysis/policy_survey.h \
	src/analysis/trend.c src/analysis/trend.h \
	src/control/launch.c src/control/launch.h \
	src/control/preflight.c src/control/preflight.h \
	src/control/recording.c src/control/recording.h \
	src/control/snapshot.c src/control/snapshot.h \
	src/control/steer.c src/control/steer.h \
	src/ledger/build.h \
	src/ledger/build_regions.c \
	src/ledger/build_rows.c \
	src/ledger/component.c src/ledger/component.h \
	src/ledger/dimension.c src/ledger/dimension.h \
	src/ledger/group.c src/ledger/group.h \
	src/ledger/ledger.c src/ledger/ledger.h \
	src/ledger/profile.c src/ledger/profile.h \
	src/ledger/reserved.c src/ledger/reserved.h \
	src/ledger/series.c src/ledger/series.h \
	src/ledger/size.c src/ledger/size.h \
	src/ledger/verdicts.c src/ledger/verdicts.h \
	src/policy/classifier.c src/policy/classifier.h \
	src/policy/json_file.c src/policy/json_file.h \
	src/policy/literals.c src/policy/literals.h \
	src/policy/load.c \
	src/policy/name_set.c src/policy/name_set.h \
	src/policy/owner.c src/policy/owner.h \
	src/policy/parse.h \
	src/policy/parse_json.c \
	src/policy/parse_text.c \
	src/policy/pattern.c src/policy/pattern.h \
	src/policy/policy.c src/policy/policy.h \
	src/policy/rule.c src/policy/rule.h \
	src/policy/shape.c src/policy/shape.h \
	src/policy/sieve.c src/policy/sieve.h \
	src/policy/stack_set.c src/policy/stack_set.h \
	src/report/advice.c src/report/advice.h \
	src/report/check.c src/report/check.h \
	src/report/classic.h \
	src/report/classic_pprof.c \
	src/report/classic_series.c \
	src/report/classic_stacks.c \
	src/report/columns.c src/report/columns.h \
	src/report/diff.c src/report/diff.h \
	src/report/duration.c src/report/duration.h \
	src/report/export.h \
	src/report/export_data.c src/report/export_data.h \
	src/report/export_dhat.c \
	src/report/export_folded.c \
	src/report/export_perfetto.c \
	src/report/export_pprof.c \
	src/report/export_svg.c \
	src/report/growth.c src/report/growth.h \
	src/report/json.c src/report/json.h \
	src/report/page.c src/report/page.h \
	src/report/page_changes.c src/report/page_changes.h \
	src/report/page_fold.c src/report/page_fold.h \
	src/report/page_records.c src/report/page_records.h \
	src/report/page_series.c src/report/page_series.h \
	src/report/page_tables.c src/report/page_tables.h \
	src/report/perfetto_trace.c src/report/perfetto_trace.h \
	src/report/phases.c src/report/phases.h \
	src/report/policy_tools.c src/report/policy_tools.h \
	src/report/protobuf.h \
	src/report/stack_tree.c src/report/stack_tree.h \
	src/report/summary.c src/report/summary.h \
	src/report/table.c src/report/table.h \
	src/report/terminal.c src/report/terminal.h \
	src/report/tree_changes.c src/report/tree_changes.h \
	src/run/buckets.c src/run/buckets.h \
	src/run/choice.c src/run/choice.h \
	src/run/code_map.h \
	src/run/cursor.c src/run/cursor.h \
	src/run/dump.c src/run/dump.h \
	src/run/dump_meta.c \
	src/run/dump_regions.c \
	src/run/dump_rows.c \
	src/run/dump_sections.h \
	src/run/error.h \
	src/run/events.c src/run/events.h \
	src/run/foreign.c src/run/foreign.h \
	src/run/foreign_parse.c \
	src/run/foreign_run.c src/run/foreign_run.h \
	src/run/history.c src/run/history.h \
	src/run/index_map.c src/run/index_map.h \
	src/run/intern.c src/run/intern.h \
	src/run/maps.c src/run/maps.h \
	src/run/names.c src/run/names.h \
	src/run/process.c src/run/process.h \
	src/run/run.c src/run/run.h \
	src/run/side_file.c src/run/side_file.h \
	src/symbols/cache.c src/symbols/cache.h \
	src/symbols/debug_info.c src/symbols/debug_info.h \
	src/symbols/debuginfod.c src/symbols/debuginfod.h \
	src/symbols/demangle.c src/symbols/demangle.h \
	src/symbols/die.h \
	src/symbols/die_names.c src/symbols/die_names.h \
	src/symbols/elf_file.c src/symbols/elf_file.h \
	src/symbols/files.c src/symbols/files.h \
	src/symbols/functions.c src/symbols/functions.h \
	src/symbols/keep.c src/symbols/keep.h \
	src/symbols/lifetime.c src/symbols/lifetime.h \
	src/symbols/line_table.c src/symbols/line_table.h \
	src/symbols/locate.c src/symbols/locate.h \
	src/symbols/module.c src/symbols/module.h \
	src/symbols/names.c src/symbols/names.h \
	src/symbols/perf_map.c src/symbols/perf_map.h \
	src/symbols/ranges.c src/symbols/ranges.h \
	src/symbols/split.c src/symbols/split.h \
	src/symbols/symbol_table.c src/symbols/symbol_table.h \
	src/symbols/symbols.c src/symbols/symbols.h

bin_PROGRAMS = dmprof
dmprof_CPPFLAGS = $(analyzer_cppflags)
dmprof_CFLAGS = $(analyzer_cflags)
dmprof_LDADD = $(analyzer_libs)
dmprof_SOURCES = \
	src/cli/check.c \
	src/cli/classic.c src/cli/classic.h \
	src/cli/command.c src/cli/command.h \
	src/cli/csv.c \
	src/cli/ctl.c \
	src/cli/diff.c \
	src/cli/expand.c \
	src/cli/export.c \
	src/cli/grouping.c src/cli/grouping.h \
	src/cli/growth.c \
	src/cli/installed.c src/cli/installed.h \
	src/cli/json.c \
	src/cli/list.c \
	src/cli/main.c \
	src/cli/output_file.c src/cli/output_file.h \
	src/cli/phases.c \
	src/cli/policy.c \
	src/cli/pprof.c \
	src/cli/process_id.c src/cli/process_id.h \
	src/cli/progress.c src/cli/progress.h \
	src/cli/reading.c src/cli/reading.h \
	src/cli/record.c \
	src/cli/report.c \
	src/cli/snapshot.c \
	src/cli/stacktrace.c \
	src/cli/summary.c

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = src/cli/completion/dmprof

# What the reports embed

schemas = src/report/perfetto.proto src/report/pprof.proto
src/%.pb-c.c src/%.pb-c.h: src/%.proto
	$(AM_V_GEN)$(MKDIR_P) src && $(PROTOC_C) --proto_path=$(srcdir)/src --c_out=src $(srcdir)/src/$*.proto

# A file's bytes, as the elements of a C array.
svg_parts = src/report/export_svg.css src/report/export_svg.js
src/report/export_svg.%.inc: src/report/export_svg.%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $< | $(SED) 's/[0-9][0-9]*/&,/g' >$@.tmp && mv $@.tmp $@

# In the order in which the page runs them.
page_parts = \
	src/report/page/page.css \
	src/report/page/timeline.css \
	src/report/page/detail.css \
	src/report/page/dom.js \
	src/report/page/format.js \
	src/report/page/colours.js \
	src/report/page/changes.js \
	src/report/page/process.js \
	src/report/page/items.js \
	src/report/page/bands.js \
	src/report/page/peak.js \
	src/report/page/legend.js \
	src/report/page/marks.js \
	src/report/page/timeline.js \
	src/report/page/table_rows.js \
	src/report/page/table_cells.js \
	src/report/page/table.js \
	src/report/page/flame_tree.js \
	src/report/page/flame.js \
	src/report/page/notes.js \
	src/report/page/controls.js \
	src/report/page/main.js
page_template.c: build-aux/embed-page src/report/page/page.html $(DYGRAPHS_DIR)/dygraph.min.js \
		$(page_parts)
	$(AM_V_GEN)$^ >$@.tmp && mv $@.tmp $@

BUILT_SOURCES = $(schemas:.proto=.pb-c.c) $(schemas:.proto=.pb-c.h) $(svg_parts:=.inc) policies.stamp
CLEANFILES += $(BUILT_SOURCES) page_template.c
EXTRA_DIST += $(schemas) $(svg_parts) $(page_parts) build-aux/embed-page src/report/page/page.html

# Policies

policydir = $(pkgdatadir)/policies
dist_policy_DATA = \
	policies/l0.json \
	policies/l1.json \
	policies/l2.json \
	policies/policies.json \
	policies/wrappers.txt

# A dmprof that is not installed looks for them beside itself.
policies.stamp: $(addprefix $(srcdir)/,$(dist_policy_DATA))
	$(AM_V_GEN)test $(srcdir) -ef . || install -D -m 644 -t policies $^
	@touch $@

clean-local:
	test $(srcdir) -ef . || rm -rf policies
	rm -rf fuzzing

# The manual

dist_man_MANS = man/dmprof.1 man/dmprof.h.3 man/dmprof-dump.5 man/dmprof-policy.5
EXTRA_DIST += $(dist_man_MANS:=.scd)
MAINTAINERCLEANFILES = $(dist_man_MANS)

man/%: man/%.scd
	$(AM_V_GEN)$(MKDIR_P) man && $(SCDOC) <$< >$@.tmp && mv $@.tmp $@

include tests/tests.am
