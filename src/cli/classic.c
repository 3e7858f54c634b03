#include "cli/classic.h"

#include "classic/rows.h"
#include "cli/installed.h"
#include "cli/progress.h"

static int compare_labels(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* list is POLICY[,POLICY], or NULL for all that have a label. */
static bool load_policies(run_options *input, const char *list, GError **error)
{
	g_autofree char *folder = installed_policy_folder();
	bool is_one_file = list && g_file_test(list, G_FILE_TEST_IS_REGULAR);
	g_auto(GStrv) labels = list && *list ? g_strsplit(list, ",", is_one_file ? 1 : -1)
					     : policy_labels(folder, error);
	if (!labels)
		return false;
	qsort(labels, g_strv_length(labels), sizeof(*labels), compare_labels);
	for (char **label = labels; *label; label++)
		if ((label == labels || !g_str_equal(*label, label[-1])) &&
		    !run_options_load_policy(input, *label, error))
			return false;
	return input->policies || run_options_load_policy(input, NULL, error);
}

void classic_note_coverage(const run_profile *profile, size_t first, size_t last)
{
	bool is_sampled = false;
	const char *trouble = NULL;
	for (size_t i = first; i <= last; i++) {
		const dump_meta *meta = &run_dump_at(profile_run(profile), i)->meta;
		is_sampled |= meta->coverage == COVERAGE_SAMPLED;
		trouble = meta->trouble ? meta->trouble : trouble;
	}
	if (is_sampled)
		g_message("the run was sampled, so the heap's numbers are estimates; "
			  "dmprof summary gives their error");
	if (trouble)
		g_warning("the recording had trouble: %s", trouble);
}

int classic_run_table(const command *self, int argc, char **argv, bool is_series,
		      void (*print)(FILE *out, const GPtrArray *tables), GError **error)
{
	g_auto(run_options) input = { .is_first_dump = true, .starts_series = is_series };
	g_autofree char *policy_list = NULL;
	const GOptionEntry entries[] = {
		{ "policy", 'p', 0, G_OPTION_ARG_FILENAME, &policy_list,
		  "Apply these policies instead of all", "POLICY[,POLICY]" },
		{ 0 },
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 1, 1, error);
	if (!arguments || !load_policies(&input, policy_list, error))
		return STATUS_FAILED;
	g_autoptr(run_profile) profile = run_options_open(&input, arguments[0], error);
	if (!profile)
		return STATUS_FAILED;

	const run *files = profile_run(profile);
	size_t last = is_series ? files->dumps->len - 1 : files->chosen;
	g_autoptr(GPtrArray) tables = classic_tables_read(profile, input.policies, files->chosen,
							  last, progress_show, error);
	if (!tables)
		return STATUS_FAILED;
	classic_note_coverage(profile, files->chosen, last);
	print(stdout, tables);
	return STATUS_OK;
}

memory_ledger *classic_ledger(run_profile *profile, const policy *rules, const char *component,
			      GError **error)
{
	const run *files = profile_run(profile);
	dump *loaded = profile_load_dump(profile, files->chosen, error);
	if (!loaded)
		return NULL;
	g_autoptr(memory_ledger) ledger = classic_rows_build(profile, loaded, rules);
	ledger->owned_dump = loaded;
	if (component &&
	    (!classic_rows_classify(ledger, rules, error) ||
	     !component_select(ledger, rules, classic_rows_fallback(rules), component, error)))
		return NULL;
	classic_note_coverage(profile, files->chosen, files->chosen);
	return g_steal_pointer(&ledger);
}
