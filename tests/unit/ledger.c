/* Rows add up to the total in any grouping, however the numbers of a dump disagree. */
#include "ledger/profile.h"
#include "query/group.h"
#include "unit.h"

static char *fixture_path(const char *name)
{
	return g_build_filename(g_getenv("SOURCE"), "tests", "fixtures", name, NULL);
}

static run_profile *open_fixture(const char *name)
{
	g_autofree char *path = fixture_path(name);
	g_autofree char *wrappers_path = fixture_path("../../policies/wrappers.txt");
	g_autoptr(GError) error = NULL;
	run_profile *profile =
		profile_open(path, &(profile_options){ .wrappers_path = wrappers_path }, &error);
	unit_assert_no_error(error);
	return profile;
}

/* From 0 to terabytes, with all magnitudes alike. */
static uint64_t random_size(GRand *random)
{
	return ((uint64_t)g_rand_int(random) << 10) >> g_rand_int_range(random, 0, 43);
}

static extent random_extent(GRand *random)
{
	uint64_t resident_bytes = random_size(random);
	return (extent){ resident_bytes + random_size(random), resident_bytes };
}

static void scramble(dump *loaded, GRand *random)
{
	loaded->meta.coverage = g_rand_int_range(random, COVERAGE_EXACT, COVERAGE_NONE + 1);
	g_array_set_size(loaded->rows, g_rand_int_range(random, 0, 20));
	for (size_t i = 0; i < loaded->rows->len; i++)
		g_array_index(loaded->rows, dump_row, i) = (dump_row){
			.bucket_id = g_rand_int_range(random, 0, 9),
			.live = random_extent(random),
			.pooled = random_extent(random),
			.allocations = g_rand_int_range(random, 0, 99),
			.frees = g_rand_int_range(random, 0, 99),
			.slack_bytes = random_size(random),
			.error_bytes = random_size(random),
		};
	for (size_t i = 0; i < loaded->pools->len; i++)
		g_array_index(loaded->pools, dump_pool, i).size = random_extent(random);
	for (size_t i = 0; i < MAPPING_CLASS_COUNT; i++)
		loaded->stats.nonprofiled[i] = random_extent(random);

	loaded->stats.total = loaded->has_regions ? (extent){ 0 } : random_extent(random);
	for (size_t i = 0; i < loaded->pieces->len; i++) {
		dump_piece *piece = &g_array_index(loaded->pieces, dump_piece, i);
		piece->size = random_extent(random);
		piece->pooled = g_rand_boolean(random) ? random_extent(random) : (extent){ 0 };
		if (loaded->has_regions)
			extent_add(&loaded->stats.total, piece->size);
	}
}

static nesting random_nesting(GRand *random)
{
	nesting levels = { 0 };
	for (int tries = g_rand_int_range(random, 1, 20); tries > 0; tries--) {
		dimension by = g_rand_int_range(random, 0, DIMENSION_COUNT);
		if (!nesting_has(&levels, by))
			levels.by[levels.count++] = by;
	}
	return levels;
}

static bool adds_up(const group *parent, size_t depth)
{
	if (depth == 0 || g_strcmp0(parent->name, GROUP_OTHERS) == 0)
		return parent->amounts[VALUE_RESIDENT] >= 0 && group_row_count(parent) == 0;
	group sum = { 0 };
	for (size_t i = 0; i < group_row_count(parent); i++) {
		const group *row = group_row(parent, i);
		if (!adds_up(row, depth - 1))
			return false;
		sum.amounts[VALUE_RESIDENT] += row->amounts[VALUE_RESIDENT];
		sum.amounts[VALUE_VIRTUAL] += row->amounts[VALUE_VIRTUAL];
		sum.amounts[VALUE_BLOCKS] += row->amounts[VALUE_BLOCKS];
	}
	return sum.amounts[VALUE_RESIDENT] == parent->amounts[VALUE_RESIDENT] &&
	       sum.amounts[VALUE_VIRTUAL] == parent->amounts[VALUE_VIRTUAL] &&
	       sum.amounts[VALUE_BLOCKS] == parent->amounts[VALUE_BLOCKS];
}

static const char *const dumps[] = {
	"chromium/app.01234.0001.heap",
	"chromium/app.01234.0002.heap",
	"format1/server.77.0002.heap",
};

START_TEST(rows_add_up_in_any_grouping)
{
	g_autofree char *folder = fixture_path("policies");
	g_autoptr(policy) rules = policy_load(folder, "ledger", NULL);
	g_autoptr(run_profile) profile = open_fixture(dumps[_i]);
	g_autoptr(dump) loaded = profile_load_dump(profile, profile_run(profile)->chosen, NULL);
	for (uint32_t seed = 0; seed < 1000; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		scramble(loaded, random);
		g_autoptr(memory_ledger) ledger = profile_build_ledger(profile, loaded);
		ck_assert(profile_classify(ledger, rules, FEED_LEDGER, NULL));

		nesting levels = random_nesting(random);
		g_autoptr(group) root =
			query_group(ledger, &(query){ .by = levels, .kinds = KINDS_ALL });
		group_keep_top(root, g_rand_int_range(random, 0, 4));
		ck_assert_msg((uint64_t)root->amounts[VALUE_RESIDENT] ==
					      loaded->stats.total.resident_bytes &&
				      adds_up(root, levels.count),
			      "seed %u", seed);
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, rows_add_up_in_any_grouping, dumps);
}
