#include "report/live/session.h"

#include "base/error.h"
#include "report/live/processes.h"
#include "report/words.h"

enum {
	LOGGED_LIMIT = 20,
};

static void keep_message(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
			 const char *message, void *data)
{
	GPtrArray *logged = ((live_session *)data)->logged;
	if (logged->len < LOGGED_LIMIT &&
	    !g_ptr_array_find_with_equal_func(logged, message, g_str_equal, NULL))
		g_ptr_array_add(logged, g_strdup(message));
}

const growth *session_trends(const live_session *session)
{
	return session->table_trends;
}

/* Returns the findings that say what the run lacks, with the session's own troubles. */
static GPtrArray *gather_warnings(const live_session *session)
{
	GPtrArray *notes = session->ledger    ? words_of_findings(findings_collect(
							session->ledger, NULL, FINDINGS_OF_RUN))
			   : session->profile ? words_of_run(profile_run(session->profile))
					      : g_ptr_array_new_with_free_func(g_free);
	if (session->ledger && session->trend_problem)
		g_ptr_array_add(notes,
				g_strconcat(session->trend_problem,
					    "; the chart and the verdicts leave it out.", NULL));
	for (size_t i = 0; i < session->logged->len; i++)
		g_ptr_array_add(notes, g_strdup(session->logged->pdata[i]));
	return notes;
}

GPtrArray *session_findings(const live_session *session, unsigned sorts)
{
	/* Trends refer to dumps by index, so they count only while they are up to date. */
	return findings_collect(session->ledger, session->wanted ? NULL : session->finding_trends,
				sorts);
}

static void add_findings(GPtrArray *notes, const live_session *session, unsigned sorts)
{
	if (session->ledger)
		g_ptr_array_extend_and_steal(notes,
					     words_of_findings(session_findings(session, sorts)));
}

static void gather_notes(live_session *session)
{
	g_clear_pointer(&session->all_notes, g_ptr_array_unref);
	g_ptr_array_unref(session->notes);
	session->notes = gather_warnings(session);
	session->warning_count = session->notes->len;
	add_findings(session->notes, session, FINDINGS_OF_COVERAGE);
}

const GPtrArray *session_all_notes(live_session *session)
{
	if (!session->all_notes) {
		session->all_notes = gather_warnings(session);
		add_findings(session->all_notes, session, FINDINGS_ALL & ~FINDINGS_OF_RUN);
	}
	return session->all_notes;
}

void session_sort(live_session *session)
{
	g_clear_pointer(&session->rows, g_array_unref);
	if (session->root)
		session->rows = rows_new(session->root, session_trends(session), &session->scope,
					 session->order, session->is_reversed);
}

const group *session_stacks_of(live_session *session, const char *row)
{
	if (!session->stacks || session->stacks_row != row) {
		g_clear_pointer(&session->stacks, group_free);
		session->stacks = scope_group_stacks(&session->scope, session->ledger, row);
		session->stacks_row = row;
		group_drop_empty(session->stacks);
	}
	return session->stacks;
}

static void group_rows(live_session *session)
{
	g_clear_pointer(&session->stacks, group_free);
	g_clear_pointer(&session->root, group_free);
	if (session->ledger) {
		query asked = scope_query(&session->scope, session->value);
		session->root = query_group(session->ledger, &asked);
		group_drop_empty(session->root);
	}
	session_sort(session);
}

static void choose_dumps(live_session *session)
{
	g_clear_pointer(&session->wanted, g_array_unref);
	if (session->profile)
		session->wanted = series_choose_dumps(profile_run(session->profile), 0);
}

/*
 * The findings' series stays unless the run or the value is another, since no row is opened in it.
 */
static void restart_trends(live_session *session, bool keeps_findings)
{
	g_clear_pointer(&session->table_trends, growth_free);
	g_clear_pointer(&session->table_sums, series_free);
	g_hash_table_remove_all(session->unreadable);
	if (!keeps_findings) {
		g_clear_pointer(&session->finding_trends, growth_free);
		g_clear_pointer(&session->finding_sums, series_free);
	}
	choose_dumps(session);
	if (!session->profile)
		return;
	query asked = scope_query(&session->scope, session->value);
	session->table_sums = series_new(&asked);
	if (!session->finding_sums)
		session->finding_sums =
			findings_series_new(profile_run(session->profile), session->value);
}

void session_regroup(live_session *session)
{
	restart_trends(session, true);
	group_rows(session);
}

/* A pinned dump may have been deleted, and a service's moments are made anew at each update. */
static size_t find_shown_dump(const live_session *session, const run *files)
{
	size_t nearest = files->dumps->len - 1;
	double least_seconds = G_MAXDOUBLE;
	for (size_t i = 0; session->is_pinned && i < files->dumps->len; i++) {
		if (run_dump_key(files, i) == session->pinned_key)
			return i;
		double seconds = run_age_seconds(files, &run_dump_at(files, i)->meta);
		if (ABS(seconds - session->pinned_seconds) < least_seconds) {
			least_seconds = ABS(seconds - session->pinned_seconds);
			nearest = i;
		}
	}
	return nearest;
}

static void set_problem(live_session *session, const GError *cause)
{
	g_free(session->problem);
	session->problem = cause ? g_strdup(cause->message) : NULL;
}

static void load_dump(live_session *session)
{
	g_clear_pointer(&session->ledger, ledger_free);
	g_clear_pointer(&session->service_text, g_free);
	if (session->profile) {
		const run *files = profile_run(session->profile);
		session->shown = find_shown_dump(session, files);
		g_autoptr(GError) cause = NULL;
		session->ledger = profile_ledger(session->profile, session->shown, session->value,
						 session->options->rules, &cause);
		set_problem(session, cause);
		session->service_text = processes_describe_service(&files->choice);
	}
	group_rows(session);
	gather_notes(session);
}

static void note_pin(live_session *session, const run *files, size_t index)
{
	session->is_pinned = true;
	session->pinned_key = run_dump_key(files, index);
	session->pinned_seconds = run_age_seconds(files, &run_dump_at(files, index)->meta);
}

void session_pin(live_session *session, size_t index)
{
	session->is_pinned = false;
	if (index != SIZE_MAX)
		note_pin(session, profile_run(session->profile), index);
	load_dump(session);
}

/* Takes profile, which may be NULL. */
static void use_profile(live_session *session, run_profile *profile)
{
	g_clear_pointer(&session->ledger, ledger_free);
	g_clear_pointer(&session->profile, profile_free);
	session->profile = profile;
	if (profile)
		session->value = profile_value(profile);
	scope_set_profile(&session->scope, profile);
	restart_trends(session, false);
	load_dump(session);
}

static run_profile *open_profile(live_session *session, const char *wanted, const char *at,
				 GError **error)
{

	choice_request request = { .process = wanted,
				   .at = at ? at : "last",
				   .starts_series = true,
				   .value = session->has_user_value ? session->value
								    : query_usual_value(wanted),
				   .takes_all = true,
				   .follows = true };
	g_autoptr(GPtrArray) earlier = session->logged;
	session->logged = g_ptr_array_new_with_free_func(g_free);
	run_profile *profile = session->options->open(session->options->data, &request, error);
	if (!profile && session->profile) {
		g_ptr_array_unref(session->logged);
		session->logged = g_steal_pointer(&earlier);
	}
	return profile;
}

static bool switch_process(live_session *session, const char *label, GError **error)
{
	g_autofree char *wanted = g_strdup(label);
	run_profile *profile = open_profile(session, wanted, NULL, error);
	if (!profile)
		return false;
	g_free(session->process);
	session->process = g_steal_pointer(&wanted);
	session->is_pinned = false;
	session->scope.depth = 0;
	use_profile(session, profile);
	return true;
}

bool session_set_process(live_session *session, const char *label, GError **error)
{
	if (!switch_process(session, label, error))
		return false;
	session->has_user_process = true;
	return true;
}

static void reopen(live_session *session)
{
	use_profile(session, NULL);
	g_autoptr(GError) cause = NULL;
	const char *wanted =
		session->has_user_process ? session->process : session->options->process;
	run_profile *profile = open_profile(session, wanted, NULL, &cause);
	set_problem(session, cause);
	use_profile(session, profile);
}

static void follow_better_process(live_session *session)
{
	if (!session->profile || profile_run(session->profile)->choice.service ||
	    session->has_user_process || session->is_pinned || session->scope.depth > 0)
		return;
	const choice *made = &profile_run(session->profile)->choice;
	const char *wanted = session->options->process;
	bool is_unattended = session->options->is_unattended && made->process->is_followed;
	if (is_unattended && !wanted && service_is_among(made->folder.processes)) {
		switch_process(session, SERVICE_LABEL, NULL);
		return;
	}
	const process *better = is_unattended ? processes_find_successor(made, wanted) : NULL;
	if (!better && (!is_unattended || made->process->status.ending == ENDING_RUNNING))
		better = processes_find_better(made, wanted);
	if (better)
		switch_process(session, better->label, NULL);
}

void session_update(live_session *session)
{
	bool has_changed;
	if (!session->profile || !profile_update(session->profile, &has_changed, NULL)) {
		reopen(session);
	} else if (has_changed) {
		choose_dumps(session);
		load_dump(session);
	}
	follow_better_process(session);
}

static const char *find_unreadable(const live_session *session, size_t index)
{
	uint64_t key = run_dump_key(profile_run(session->profile), index);
	return g_hash_table_lookup(session->unreadable, &key);
}

static void read_dump(live_session *session, size_t index)
{
	const run *files = profile_run(session->profile);
	g_autoptr(GError) cause = NULL;
	g_autoptr(memory_ledger) other =
		index == session->shown ? NULL
					: profile_ledger(session->profile, index, session->value,
							 session->options->rules, &cause);
	if (cause) {
		uint64_t key = run_dump_key(files, index);
		g_hash_table_insert(session->unreadable, g_memdup2(&key, sizeof(key)),
				    g_strdup(cause->message));
		return;
	}
	series_add(session->table_sums, other ? other : session->ledger);
	if (series_find(session->finding_sums, files, index) == INDEX_NONE)
		series_add(session->finding_sums, other ? other : session->ledger);
}

static void judge_trends(live_session *session)
{
	const run *files = profile_run(session->profile);
	g_autoptr(GArray) wanted = g_steal_pointer(&session->wanted);
	g_clear_pointer(&session->trend_problem, g_free);
	for (size_t i = 0; i < wanted->len && !session->trend_problem; i++)
		session->trend_problem =
			g_strdup(find_unreadable(session, g_array_index(wanted, size_t, i)));
	g_clear_pointer(&session->table_trends, growth_free);
	g_clear_pointer(&session->finding_trends, growth_free);
	series_trim(session->table_sums, files, wanted);
	series_trim(session->finding_sums, files, wanted);
	session->table_trends = growth_judge(session->table_sums, files, wanted, 0);
	session->finding_trends = findings_judge(session->finding_sums, files, wanted);
}

bool session_work(live_session *session, int64_t deadline_microseconds)
{
	if (!session->ledger || !session->wanted)
		return false;
	bool has_read = false;
	for (size_t i = 0; i < session->wanted->len; i++) {
		size_t index = g_array_index(session->wanted, size_t, i);
		if (series_find(session->table_sums, profile_run(session->profile), index) !=
			    INDEX_NONE ||
		    find_unreadable(session, index))
			continue;
		if (has_read && g_get_monotonic_time() > deadline_microseconds)
			return true;
		read_dump(session, index);
		has_read = true;
	}
	judge_trends(session);
	session_sort(session);
	gather_notes(session);
	return false;
}

void session_set_value(live_session *session, value_id value)
{
	session->value = value;
	session->has_user_value = true;
	if (!session->profile ||
	    (value_is_history(value) && !profile_load_history(session->profile, NULL))) {
		reopen(session);
		return;
	}
	restart_trends(session, false);
	load_dump(session);
}

live_session *session_new(const session_options *options, GError **error)
{
	live_session *session = g_new(live_session, 1);
	*session = (live_session){ .options = options,
				   .notes = g_ptr_array_new_with_free_func(g_free),
				   .scope.levels[0].by = options->levels.by[0],
				   .unreadable = g_hash_table_new_full(g_int64_hash, g_int64_equal,
								       g_free, g_free),
				   .value = options->value,
				   .has_user_value = options->has_value,
				   .logged = g_ptr_array_new_with_free_func(g_free) };
	session->log_handler = g_log_set_handler(
		G_LOG_DOMAIN, G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE, keep_message, session);

	g_autoptr(GError) cause = NULL;
	run_profile *profile = open_profile(session, options->process, options->at, &cause);
	set_problem(session, cause);
	const run *files = profile ? profile_run(profile) : NULL;
	if (files && (files->chosen + 1 < files->dumps->len ||
		      (options->at && !g_str_equal(options->at, "last"))))
		note_pin(session, files, files->chosen);
	use_profile(session, profile);
	if (session->ledger ||
	    (!options->at && !g_error_matches(cause, DMPROF_ERROR, ERROR_USAGE) &&
	     processes_may_come(options->path)))
		return session;

	if (cause)
		g_propagate_error(error, g_steal_pointer(&cause));
	else
		g_set_error_literal(error, DMPROF_ERROR, ERROR_INPUT, session->problem);
	session_free(session);
	return NULL;
}

void session_free(live_session *session)
{
	use_profile(session, NULL);
	g_log_remove_handler(G_LOG_DOMAIN, session->log_handler);
	g_ptr_array_unref(session->notes);
	g_ptr_array_unref(session->logged);
	g_hash_table_unref(session->unreadable);
	g_free(session->trend_problem);
	g_free(session->process);
	g_free(session->problem);
	g_free(session);
}
