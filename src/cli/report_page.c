#include "cli/report_page.h"

#include "cli/installed.h"
#include "cli/progress.h"
#include "findings/answer.h"
#include "report/page/page.h"

enum {
	/* The smaller processes of a service are shown only as parts of the whole. */
	OWN_PART_LIMIT = 16,
};

/* Its components are the kinds of memory, which the page shows anyway. */
#define KINDS_POLICY "l0"

static bool is_offered(const GPtrArray *offered, const policy *rules)
{
	g_autofree char *path = g_canonicalize_filename(policy_path(rules), NULL);
	for (size_t i = 0; i < offered->len; i++) {
		g_autofree char *other =
			g_canonicalize_filename(policy_path(offered->pdata[i]), NULL);
		if (g_str_equal(path, other))
			return true;
	}
	return false;
}

/* The user did not ask for these, so one that cannot be loaded does not stop the report. */
static void offer_installed_policies(run_options *input, GPtrArray *offered)
{
	g_autofree char *folder = installed_policy_folder();
	g_auto(GStrv) labels = policy_labels(folder, NULL);
	for (char **label = labels; label && *label && offered->len < PAGE_POLICY_LIMIT; label++) {
		if (g_str_equal(*label, KINDS_POLICY) ||
		    g_str_equal(*label, policy_label(offered->pdata[0])))
			continue;
		g_autoptr(GError) cause = NULL;
		const policy *rules = run_options_load_policy(input, *label, &cause);
		if (!rules)
			g_warning("%s; the policy %s is left out", cause->message, *label);
		else if (!is_offered(offered, rules))
			g_ptr_array_add(offered, (policy *)rules);
	}
}

static int compare_peaks(const void *a, const void *b)
{
	uint64_t left = (*(process *const *)a)->highest_footprint_bytes;
	uint64_t right = (*(process *const *)b)->highest_footprint_bytes;
	return (left > right) - (left < right);
}

GPtrArray *report_page_load_policies(run_options *input, const char *name, GError **error)
{
	const policy *first = run_options_load_policy(input, name, error);
	if (!first)
		return NULL;
	GPtrArray *policies = g_ptr_array_new();
	g_ptr_array_add(policies, (policy *)first);
	offer_installed_policies(input, policies);
	return policies;
}

static void add_process(page *report, const run_options *input, const process *other)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(run_profile) profile = run_options_open(input, process_peak(other)->path, &cause);
	if (profile && page_add_process(report, profile, NULL, &cause))
		return;
	g_warning("%s; %s is left out", cause->message, other->label);
	page_add_unreadable(report, other, cause->message);
}

static void add_other_processes(page *report, run_options input, const choice *made)
{
	input.prints_warnings = true;
	input.value = VALUE_RESIDENT;
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	g_ptr_array_extend(sorted, made->processes, NULL, NULL);
	g_ptr_array_remove(sorted, (process *)made->process);
	g_ptr_array_sort(sorted, compare_peaks);
	for (size_t i = 0; i < sorted->len; i++) {
		if (made->service && i + OWN_PART_LIMIT < sorted->len)
			page_add_member(report, sorted->pdata[i]);
		else
			add_process(report, &input, sorted->pdata[i]);
		progress_show("reading processes", i + 1, sorted->len);
	}
	for (size_t i = 0; i < made->without_dumps->len; i++) {
		const process *other = made->without_dumps->pdata[i];
		if (other->status.ending == ENDING_EXIT)
			continue;
		g_autofree char *ending = status_describe(&other->status);
		g_autofree char *reason = g_strconcat("it has no dump, and ", ending, NULL);
		page_add_unreadable(report, other, reason);
	}
}

static run_profile *open_run(const void *input, const choice_request *request, const char *path,
			     GError **error)
{
	return run_options_open_choice(input, request, path, error);
}

static void stay_silent(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
			const char *message G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

/*
 * The findings of one dump lack a service's workers, earlier snapshots, and a ranking of holders.
 */
static bool needs_answer(const run *files, const char *path)
{
	return files->choice.service || answer_has_snapshots(path) ||
	       run_dump_at(files, files->chosen)->meta.graph;
}

/*
 * Returns what `why` says of the run, or NULL. Its warnings and errors are dropped, since the page
 * reads the same files and reports them then.
 */
static answer *find_answer(run_options input, const char *path)
{
	input.prints_warnings = true;
	input.keep = false;
	unsigned handler = g_log_set_handler(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, stay_silent, NULL);
	answer *whole = answer_find(&(answer_request){ path, open_run, &input, input.process,
						       .progress = progress_show },
				    NULL);
	g_log_remove_handler(G_LOG_DOMAIN, handler);
	return whole;
}

bool report_page_write(FILE *out, const run_options *input, const char *path,
		       const GPtrArray *policies, bool shows_source, GError **error)
{
	run_options first = *input;
	first.takes_all = true;
	if (!input->process && !input->at && service_is_in_folder(path))
		first.process = SERVICE_LABEL;
	first.value = query_usual_value(first.process);
	g_autoptr(run_profile) profile = run_options_open(&first, path, error);
	if (!profile)
		return false;
	g_autoptr(answer) whole = !input->at && needs_answer(profile_run(profile), path)
					  ? find_answer(*input, path)
					  : NULL;
	const choice *made = &profile_run(profile)->choice;
	size_t count = made->service ? 1 + MIN(made->processes->len, OWN_PART_LIMIT)
				     : made->processes->len;
	const page_options options = { policies, count, progress_show, shows_source,
				       input->sysroot };
	g_autoptr(page) report = page_new(&options);
	if (!page_add_process(report, profile, whole ? whole->findings : NULL, error))
		return false;
	add_other_processes(report, *input, made);
	page_write(report, out);
	return true;
}
