/* Opens a run, symbolizes it, and keeps up with it as it grows. */
#include "base/intern.h"
#include "ledger/classification_cache.h"
#include "ledger/profile_state.h"

void profile_free(run_profile *profile)
{
	profile_forget_facts(profile);
	for (size_t feed = 0; feed < G_N_ELEMENTS(profile->caches); feed++)
		g_hash_table_unref(profile->caches[feed]);
	g_hash_table_unref(profile->type_names);
	g_free(profile->symbols);
	g_clear_pointer(&profile->table, symbols_free);
	g_clear_pointer(&profile->members, members_free);
	g_clear_pointer(&profile->run, run_free);
	g_free(profile);
}

static bool add_symbols(run_profile *profile, GError **error)
{
	const GArray *addresses = profile->run->buckets->addresses;
	size_t known = profile->symbol_count;
	if (profile->table && addresses->len == known)
		return true;
	profile->symbol_count = addresses->len;
	if (profile->members) {
		g_free(profile->symbols);
		profile->symbols = members_symbols(profile->members);
		return true;
	}
	if (!profile->table)
		profile->table = symbols_new(&profile->run->code, &profile->options.symbols);
	profile->symbols = g_renew(symbol, profile->symbols, addresses->len);
	const uint64_t *added = (const uint64_t *)addresses->data;
	return symbols_resolve(profile->table, known ? added + known : added,
			       addresses->len - known, profile->options.detail,
			       known ? profile->symbols + known : profile->symbols, error);
}

/* Reads and symbolizes whatever the run has and the profile does not have yet. */
static bool catch_up(run_profile *profile, GError **error)
{
	run *files = profile->run;
	const profile_options *options = &profile->options;
	profile->label = intern(files->choice.process->label);
	bool has_history = options->with_history || profile->has_all_history;
	size_t last = options->choice.starts_series || profile->has_all_history
			      ? files->dumps->len - 1
			      : files->chosen;
	if (profile->members ? !members_load(profile->members, has_history, error)
			     : has_history && !run_load_history(files, last, error))
		return false;
	if (profile->owners && files->buckets->all->len == profile->bucket_count)
		return true;
	profile_forget_facts(profile);
	return add_symbols(profile, error) && profile_start_facts(profile, error);
}

static bool load(run_profile *profile, const char *path, const profile_options *options,
		 GError **error)
{
	profile->options = *options;
	profile->options.wrappers_path = intern(options->wrappers_path);
	profile->options.libraries_path = intern(options->libraries_path);
	profile->options.own_expression = intern(options->own_expression);
	profile->options.with_history |= value_is_history(options->choice.value);
	if (!(profile->run = run_open(path, &options->choice, error)))
		return false;
	if (profile->run->choice.service)
		profile->members = members_new(profile->run, options);
	return catch_up(profile, error);
}

run_profile *profile_open(const char *path, const profile_options *options, GError **error)
{
	run_profile *profile = g_new0(run_profile, 1);
	profile->type_names = g_hash_table_new(NULL, NULL);
	for (size_t feed = 0; feed < G_N_ELEMENTS(profile->caches); feed++)
		profile->caches[feed] = g_hash_table_new_full(
			NULL, NULL, NULL, (GDestroyNotify)classification_cache_free);
	if (!load(profile, path, options, error))
		g_clear_pointer(&profile, profile_free);
	return profile;
}

run_profile *profile_open_beside(const run_profile *profile, const char *path, GError **error)
{
	profile_options options = profile->options;
	options.choice = (choice_request){ 0 };
	options.with_history = options.symbols.keep = false;
	return profile_open(path, &options, error);
}

bool profile_update(run_profile *profile, bool *has_changed, GError **error)
{
	return run_update(profile->run, has_changed, error) && catch_up(profile, error);
}

value_id profile_value(const run_profile *profile)
{
	return profile->options.choice.value;
}

const row_selection *profile_selection(const run_profile *profile)
{
	const row_selection *chosen = profile->options.selection;
	return chosen && chosen->words ? chosen : NULL;
}

bool profile_hides(const run_profile *profile, const symbol *address, const source_frame *frame)
{
	const row_selection *chosen = profile->options.selection;
	return chosen && chosen->hide && frame_list_has_frame(chosen->hide, address, frame);
}

bool profile_load_history(run_profile *profile, GError **error)
{
	profile->has_all_history = true;
	return catch_up(profile, error);
}

void profile_drop_history(run_profile *profile)
{
	profile->has_all_history = false;
	if (!profile->options.with_history)
		run_drop_history(profile->run);
}

const run *profile_run(const run_profile *profile)
{
	return profile->run;
}

const char *profile_label(const run_profile *profile)
{
	return profile->label;
}

const symbol *profile_symbols(const run_profile *profile, size_t *count)
{
	*count = profile->run->buckets->addresses->len;
	return profile->symbols;
}
