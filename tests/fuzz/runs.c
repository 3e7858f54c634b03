/* Targets for the files that a recording writes. */
#include "fuzz.h"

#include "classic/table.h"
#include "query/group.h"
#include "run/events.h"
#include "run/parse/maps.h"

/* One of each version, since they are fed different entries. */
static const GPtrArray *fixture_policies(void)
{
	static GPtrArray *policies;
	if (!policies) {
		g_autofree char *folder = fuzz_source_path("tests/fixtures/policies");
		policies = g_ptr_array_new();
		g_ptr_array_add(policies, policy_load(folder, "ledger", NULL));
		g_ptr_array_add(policies, policy_load(folder, "classic", NULL));
	}
	return policies;
}

/* The sysroot keeps the paths in an input from reaching this machine's files. */
static run_profile *open_profile(const char *path, const char *wanted, GError **error)
{
	g_autofree char *wrappers_path = fuzz_source_path("tests/fuzz/seeds/policy-wrappers");
	profile_options options = { .choice = { wanted, .takes_all = true },
				    .symbols.sysroot = fuzz_folder(),
				    .detail = SYMBOLS_LINES,
				    .with_history = true,
				    .wrappers_path = wrappers_path };
	return profile_open(path, &options, error);
}

static void check_sums(const group *parent)
{
	g_assert(parent->amounts[VALUE_RESIDENT] >= 0 && parent->amounts[VALUE_VIRTUAL] >= 0 &&
		 parent->amounts[VALUE_BLOCKS] >= 0);
	int64_t sum_bytes = 0;
	for (size_t i = 0; i < group_row_count(parent); i++) {
		check_sums(group_row(parent, i));
		sum_bytes += group_row(parent, i)->amounts[VALUE_RESIDENT];
	}
	g_assert(!parent->rows || sum_bytes == parent->amounts[VALUE_RESIDENT]);
}

static void check_sharing(const memory_ledger *ledger)
{
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		g_assert_cmpuint(entry->sharing.shared_bytes, <=, entry->resident_bytes);
		g_assert_cmpuint(entry->sharing.share_bytes, <=, entry->sharing.shared_bytes);
	}
}

static void check_ledger(run_profile *profile, const dump *loaded)
{
	static const nesting levels = { { DIMENSION_KIND, DIMENSION_COMPONENT, DIMENSION_MAPPING,
					  DIMENSION_CONTEXT },
					.count = 4 };
	g_autoptr(memory_ledger) ledger = profile_build_ledger(profile, loaded);
	g_assert(profile_classify(ledger, fixture_policies()->pdata[0], FEED_LEDGER, NULL));
	g_autoptr(group) root = query_group(ledger, &(query){ .by = levels, .kinds = KINDS_ALL });
	g_assert_cmpuint(root->amounts[VALUE_RESIDENT], ==, loaded->stats.total.resident_bytes);
	check_sums(root);
	check_sharing(ledger);
	const dump_meta *meta = &loaded->meta;
	if (!meta->has_sharing || !loaded->has_regions ||
	    meta->total_bytes != loaded->stats.total.resident_bytes)
		return;
	for (value_id value = VALUE_PRIVATE; value <= VALUE_PROPORTIONAL; value++)
		g_assert_cmpuint(ledger_amount(ledger, value, KINDS_ALL), ==,
				 dump_meta_total(meta, value));
}

/* Ours, Chromium's or another profiler's, with the stacks of a fixture. */
void fuzz_dump(const char *text, size_t size_bytes)
{
	static run_profile *profile;
	if (!profile) {
		g_autofree char *path =
			fuzz_source_path("tests/fixtures/format1/server.77.0002.heap");
		profile = open_profile(path, NULL, NULL);
	}
	GError *error = NULL;
	cursor at = cursor_over_memory(FUZZ_INPUT_NAME, text, size_bytes);
	g_autoptr(dump) head = dump_parse(at, DUMP_HEAD, &error);
	fuzz_check(head, &error);
	g_autoptr(dump) whole = dump_parse(at, DUMP_WHOLE, &error);
	if (!fuzz_check(whole, &error))
		return;
	g_assert(head);
	check_ledger(profile, whole);
}

/* As .buckets, .stacks, .names, .events, .maps and .status. */
void fuzz_side_files(const char *text, size_t size_bytes)
{
	GError *error = NULL;
	cursor at = cursor_over_memory(FUZZ_INPUT_NAME, text, size_bytes);

	g_autoptr(buckets) stacks = buckets_new();
	fuzz_check(buckets_parse(stacks, at, &error), &error);
	g_autoptr(history) past = history_new();
	if (fuzz_check(history_parse(past, at, &error), &error))
		history_add_buckets(past, stacks);

	g_autoptr(name_table) names = names_new();
	if (fuzz_check(names_parse(names, stacks, at, &error), &error))
		g_free(names_context_path(names, names->contexts->len - 1));

	g_autoptr(events) log = events_parse(at, size_bytes % 2, &error);
	fuzz_check(log, &error);

	process_status status = { 0 };
	if (fuzz_check(status_parse(at, &status, &error), &error))
		g_free(status_describe(&status));
	status_clear(&status);

	g_autoptr(GString) lines = g_string_new(NULL);
	g_autoptr(GArray) modules = maps_new_modules();
	fuzz_check(maps_parse(at, lines, modules, &error), &error);
}

static void read_service(void)
{
	GError *error = NULL;
	g_autoptr(run_profile) profile = open_profile(fuzz_folder(), SERVICE_LABEL, &error);
	if (!fuzz_check(profile, &error))
		return;
	for (size_t i = 0; i < profile_run(profile)->dumps->len; i++) {
		g_autoptr(memory_ledger) ledger = profile_ledger(
			profile, i, VALUE_RESIDENT, fixture_policies()->pdata[0], &error);
		if (fuzz_check(ledger, &error))
			check_sharing(ledger);
	}
}

/* A whole folder, whose files may disagree with each other. */
void fuzz_run(const char *text, size_t size_bytes)
{
	fuzz_unpack(text, size_bytes);
	read_service();
	GError *error = NULL;
	g_autoptr(run_profile) profile = open_profile(fuzz_folder(), NULL, &error);
	if (!fuzz_check(profile, &error))
		return;
	const run *files = profile_run(profile);
	g_autoptr(dump) loaded = profile_load_dump(profile, files->chosen, &error);
	if (fuzz_check(loaded, &error))
		check_ledger(profile, loaded);
	g_autoptr(GPtrArray) tables = classic_tables_read(profile, fixture_policies(), 0,
							  files->dumps->len - 1, NULL, &error);
	fuzz_check(tables, &error);
}
