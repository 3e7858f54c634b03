#include "base/error.h"
#include "cli/installed.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/run_options.h"
#include "report/page/page.h"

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

static void add_other_processes(page *report, const run_options *input, const choice *made)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	g_ptr_array_extend(sorted, made->processes, NULL, NULL);
	g_ptr_array_remove(sorted, (process *)made->process);
	g_ptr_array_sort(sorted, compare_peaks);
	for (size_t i = 0; i < sorted->len; i++) {
		const process *other = sorted->pdata[i];
		g_autoptr(GError) cause = NULL;
		g_autoptr(run_profile) profile =
			run_options_open(input, process_peak(other)->path, &cause);
		if (!profile || !page_add_process(report, profile, &cause)) {
			g_warning("%s; %s is left out", cause->message, other->label);
			page_add_unreadable(report, other, cause->message);
		}
		progress_show("reading processes", i + 1, sorted->len);
	}
	for (size_t i = 0; i < made->without_dumps->len; i++) {
		const process *other = made->without_dumps->pdata[i];
		g_autofree char *ending = status_describe(&other->status);
		g_autofree char *reason = g_strconcat("it has no dump, and ", ending, NULL);
		page_add_unreadable(report, other, reason);
	}
}

static int run_report(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .needs_lines = true };
	g_autofree char *policy_name = NULL, *output_path = NULL;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
		  "Write the page to FILE, or to stdout for -", "FILE" },
		{ "policy", 'p', 0, G_OPTION_ARG_FILENAME, &policy_name,
		  "Open on this policy (default: " DEFAULT_POLICY ")", "POLICY" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 1, 1, error);
	if (!arguments)
		return STATUS_FAILED;
	if (!output_path) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
			    "report needs -o FILE.html; see dmprof report --help");
		return STATUS_FAILED;
	}

	const policy *first = run_options_load_policy(&input, policy_name, error);
	if (!first)
		return STATUS_FAILED;
	g_autoptr(GPtrArray) policies = g_ptr_array_new();
	g_ptr_array_add(policies, (policy *)first);
	offer_installed_policies(&input, policies);

	g_autoptr(output_file) output = output_file_open(output_path, error);
	g_autoptr(run_profile) profile =
		output ? run_options_open(&input, arguments[0], error) : NULL;
	if (!profile)
		return STATUS_FAILED;
	const choice *made = &profile_run(profile)->choice;
	const page_options options = { policies, made->processes->len, progress_show };
	g_autoptr(page) report = page_new(&options);
	if (!page_add_process(report, profile, error))
		return STATUS_FAILED;
	input.prints_warnings = true;
	add_other_processes(report, &input, made);

	page_write(report, output->stream);
	return output_file_commit(output, error) ? STATUS_OK : STATUS_FAILED;
}

const command report_command = {
	.name = "report",
	.arguments = "-o FILE.html RUN",
	.summary = "Write one HTML page with a timeline, tables and flame graphs",
	.example = "dmprof report -o report.html run",
	.run = run_report,
};
