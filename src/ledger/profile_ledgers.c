/* The ledgers of a profile's dumps. */
#include "base/error.h"
#include "ledger/build.h"
#include "ledger/classification_cache.h"
#include "ledger/closed_heaps.h"
#include "ledger/profile_state.h"

dump *profile_load_dump(run_profile *profile, size_t dump_index, GError **error)
{
	dump *loaded = run_load_dump(profile->run, dump_index, error);
	/* Chromium left small buckets out. dmprof leaves out none, so a file has lost lines. */
	for (size_t i = 0;
	     loaded && loaded->meta.format && !profile->lacks_buckets && i < loaded->rows->len;
	     i++) {
		uint64_t id = g_array_index(loaded->rows, dump_row, i).bucket_id;
		profile->lacks_buckets =
			build_find_row_bucket(loaded, profile->run->buckets, id) == BUCKET_MISSING;
		if (profile->lacks_buckets)
			g_warning("%s: bucket %" G_GUINT64_FORMAT
				  " is in no .buckets file; one is cut or missing",
				  loaded->path, id);
	}
	return loaded;
}

memory_ledger *profile_build_ledger(run_profile *profile, const dump *loaded)
{
	memory_ledger *ledger = ledger_new(profile, loaded);
	if (loaded->has_regions) {
		build_from_regions(ledger, profile->run->buckets);
		closed_heaps_name(ledger);
	} else {
		build_from_rows(ledger);
	}
	return ledger;
}

bool profile_classify(memory_ledger *ledger, const policy *rules, classifier_feed feed,
		      GError **error)
{
	run_profile *profile = ledger->profile;
	classification_cache *cache = g_hash_table_lookup(profile->caches[feed], rules);
	if (!cache) {
		cache = classification_cache_new(profile, rules, feed);
		g_hash_table_insert(profile->caches[feed], (policy *)rules, cache);
	}
	return classification_cache_apply(cache, ledger, error);
}

bool profile_has_temporary(const run_profile *profile)
{
	return profile->members ? members_have_temporary(profile->members)
				: !profile->run->history->lacks_temporary;
}

/* Returns why the dump cannot give this value, or NULL. */
static const char *what_is_missing(const run_profile *profile, const dump *loaded, value_id value)
{
	const run *files = profile->run;
	if (value_is_time(value) && files->choice.service)
		return "spans and tasks belong to one process; choose it with --process";
	if (value_is_time(value) && loaded->spans->len == 0)
		return "no span or task had ended by this dump; a program marks them with dmprof.h";
	if (value_needs_sharing(value) && !(loaded->meta.has_sharing && loaded->has_regions))
		return "it does not say which pages are shared, so it has no private or proportional bytes; record it again with this dmprof, or give --value resident";
	if (value_describe(value)->needs_blocks && loaded->meta.coverage == COVERAGE_NONE &&
	    !(value == VALUE_BLOCKS && (loaded->meta.graph || loaded->meta.go.sample_bytes)))
		return "no blocks were recorded, as in a snapshot or a paused run";
	if (value_describe(value)->needs_graph && !loaded->meta.graph)
		return "it has no heap graph, so it has no duplicate or unused bytes; take one with dmprof snapshot --heap";
	if (value == VALUE_TEMPORARY && !profile_has_temporary(profile))
		return "it does not say which allocations were temporary; record it again with this dmprof, or give --value allocations";
	if (!value_is_history(value) || files->choice.service || files->history->stacks->len > 0)
		return NULL;
	if (loaded->foreign)
		return "it does not hold the bytes ever allocated; jemalloc needs prof_accum:true";
	return loaded->meta.format ? "no .stacks file of this run holds the bytes ever allocated"
				   : "Chromium's dumps do not hold the bytes ever allocated";
}

bool profile_check_value(const run_profile *profile, const dump *loaded, value_id value,
			 GError **error)
{
	const char *missing = what_is_missing(profile, loaded, value);
	if (missing)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", loaded->path, missing);
	return !missing;
}

static bool add_allocated(memory_ledger *ledger, size_t dump_index, GError **error)
{
	run_profile *profile = ledger->profile;
	return profile->members ? members_build_history(profile->members, ledger, dump_index, error)
				: build_from_history(ledger, profile->run, dump_index, error);
}

memory_ledger *profile_allocated(run_profile *profile, size_t dump_index, const dump *loaded,
				 GError **error)
{
	g_autoptr(memory_ledger) ever = ledger_new(profile, loaded);
	return add_allocated(ever, dump_index, error) ? g_steal_pointer(&ever) : NULL;
}

memory_ledger *profile_ledger(run_profile *profile, size_t dump_index, value_id value,
			      const policy *rules, GError **error)
{
	dump *loaded = profile_load_dump(profile, dump_index, error);
	if (!loaded)
		return NULL;
	g_autoptr(memory_ledger) ledger = profile->members ? ledger_new(profile, loaded)
							   : profile_build_ledger(profile, loaded);
	dump_drop_block_rows(loaded);
	ledger->owned_dump = loaded;
	ledger->dump_index = dump_index;
	ledger->value = value;
	if (!profile_check_value(profile, loaded, ledger->value, error) ||
	    (profile->members && !members_build(profile->members, ledger, dump_index, error)) ||
	    (value_is_history(ledger->value) && !add_allocated(ledger, dump_index, error)))
		return NULL;
	if (!rules && profile_selection(profile))
		rules = profile_selection(profile)->rules;
	if (rules && !profile_classify(ledger, rules, FEED_LEDGER, error))
		return NULL;
	return g_steal_pointer(&ledger);
}

memory_ledger *profile_chosen_ledger(run_profile *profile, const policy *rules, GError **error)
{
	const run *files = profile->run;
	/* A core file does not say what was resident. */
	bool takes_sizes = profile->options.choice.is_usual_value &&
			   run_dump_at(files, files->chosen)->meta.core;
	return profile_ledger(profile, files->chosen,
			      takes_sizes ? VALUE_VIRTUAL : profile_value(profile), rules, error);
}
