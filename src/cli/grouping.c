#include "cli/grouping.h"

#include "base/error.h"

static bool parse_top(grouping *chosen, const char *text, GError **error)
{
	uint64_t top = chosen->is_json ? 0 : GROUPING_DEFAULT_TOP;
	if (text && !slice_to_decimal((slice){ text, strlen(text) }, &top)) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
			    "--top takes a number of rows, or 0 for all, not \"%s\"", text);
		return false;
	}
	chosen->has_top = text != NULL;
	chosen->top = top;
	return true;
}

static void lead_with_own_code(nesting *levels)
{
	for (size_t i = 0; i < levels->count; i++)
		if (levels->by[i] == DIMENSION_FUNCTION)
			levels->by[i] = DIMENSION_CALLER;
}

GStrv grouping_parse(grouping *chosen, const char *default_levels, run_options *input,
		     const command *self, const GOptionEntry *entries, int argc, char **argv,
		     unsigned argument_count, GError **error)
{
	g_autofree char *by = NULL, *policy_name = NULL, *top = NULL, *value = NULL;
	gboolean is_json = FALSE;
	const GOptionEntry shared[] = {
		{ "by", 0, 0, G_OPTION_ARG_FILENAME, &by,
		  "Group by kind, component, module, function, source, caller, caller-source, holder, type, path, thread, context, pool, mapping, process or stack",
		  "DIM[,DIM]" },
		{ "policy", 'p', 0, G_OPTION_ARG_FILENAME, &policy_name,
		  "Name components by this policy, not " DEFAULT_POLICY, "POLICY" },
		{ "top", 0, 0, G_OPTION_ARG_FILENAME, &top, "Show N rows at each level; 0 for all",
		  "N" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &is_json, "Print JSON, in bytes", NULL },
	};
	g_autofree char *values = run_options_list_values(0, VALUE_LEDGER_COUNT - 1);
	g_autofree char *value_help = g_strconcat("Add up one of ", values, NULL);
	const GOptionEntry value_entry = { "value", 0,          0,      G_OPTION_ARG_FILENAME,
					   &value,  value_help, "VALUE" };
	g_autoptr(GArray) all = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));
	g_array_append_vals(all, shared, G_N_ELEMENTS(shared));
	if (!input->has_fixed_value)
		g_array_insert_val(all, 1, value_entry);
	for (; entries && entries->long_name; entries++)
		g_array_append_vals(all, entries, 1);
	input->takes_all = input->selects_rows = true;
	g_auto(GStrv) arguments =
		run_options_parse(input, self, (const GOptionEntry *)all->data, argc, argv,
				  argument_count, argument_count, error);

	*chosen = (grouping){ .has_levels = by != NULL, .is_json = is_json };
	if (!arguments || !command_check_format(is_json, error) || !parse_top(chosen, top, error) ||
	    (!input->has_fixed_value &&
	     !run_options_parse_value(input, value, self->name, VALUE_RESIDENT,
				      VALUE_LEDGER_COUNT - 1, &input->value, error)) ||
	    !nesting_parse(by ? by : default_levels, &chosen->levels, error))
		return NULL;
	input->is_usual_value = !value && !input->has_fixed_value;
	if (!by && !is_json)
		lead_with_own_code(&chosen->levels);
	input->needs_lines |= nesting_needs_lines(&chosen->levels);
	if (nesting_needs_scan(&chosen->levels) && !input->finds_scans)
		input->scan = SCAN_NEEDED;
	bool needs_policy = policy_name || nesting_has(&chosen->levels, DIMENSION_COMPONENT) ||
			    run_options_select_components(input);
	if (needs_policy && !(chosen->rules = run_options_load_policy(input, policy_name, error)))
		return NULL;
	return g_steal_pointer(&arguments);
}
