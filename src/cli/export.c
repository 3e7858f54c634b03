#include "report/export/export.h"
#include "base/error.h"
#include "base/intern.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/run_options.h"
#include "format/settings.h"
#include "report/words.h"

#include <unistd.h>

typedef struct {
	const char *name;
	bool (*write)(FILE *out, export_request *request, GError **error);
	value_id first_value, last_value; /* The first is the default. */
	bool is_binary, names_components, has_allocated, has_every_dump;
} format;

static const format formats[] = {
	{ "folded", export_folded, VALUE_RESIDENT, .last_value = VALUE_WAITING },
	{ "svg", export_svg, VALUE_RESIDENT, .last_value = VALUE_WAITING },
	{ "pprof", export_pprof, VALUE_RESIDENT, VALUE_WAITING, .is_binary = true,
	  .names_components = true, .has_allocated = true },
	{ "dhat", export_dhat, VALUE_ALLOCATED, .last_value = VALUE_ALLOCATED },
	{ "perfetto", export_perfetto, VALUE_RESIDENT, VALUE_VIRTUAL, .is_binary = true,
	  .names_components = true, .has_every_dump = true },
};

typedef struct {
	char *policy, *component, *value, *least, *path, *first_function;
	gboolean draws_paths;
} options;

static void options_clear(options *given)
{
	g_free(given->policy);
	g_free(given->component);
	g_free(given->value);
	g_free(given->least);
	g_free(given->path);
	g_free(given->first_function);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

#define REFUSE(error, ...) (g_set_error(error, DMPROF_ERROR, ERROR_USAGE, __VA_ARGS__), false)

static bool find_format(const char *name, const format **found, GError **error)
{
	for (*found = formats; *found < formats + G_N_ELEMENTS(formats); ++*found)
		if (g_str_equal(name, (*found)->name))
			return true;
	return REFUSE(error, "no format \"%s\"; there are folded, svg, pprof, dhat, perfetto",
		      name);
}

static bool parse_time(const char *text, uint64_t *nanoseconds)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = { { "", 1 }, { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	char *unit;
	double number = g_ascii_strtod(text, &unit);
	for (size_t i = 0; g_ascii_isdigit(*text) && i < G_N_ELEMENTS(units); i++) {
		if (g_str_equal(unit, units[i].name) && number * units[i].nanoseconds < 0x1p63) {
			*nanoseconds = (uint64_t)(number * units[i].nanoseconds);
			return true;
		}
	}
	return false;
}

static bool make_request(export_request *request, const format *chosen, const options *given,
			 const run_options *input, GError **error)
{
	if (!run_options_parse_value(input, given->value, chosen->name, chosen->first_value,
				     chosen->last_value, &request->value, error))
		return false;
	bool is_time = value_is_time(request->value);
	if (given->least &&
	    !(is_time ? parse_time : setting_read_size)(given->least, &request->least))
		return REFUSE(error, "--min: expected %s, found \"%s\"",
			      is_time ? "a time such as 5ms" : "a size such as 64K", given->least);
	if (is_time && given->component)
		return REFUSE(error, "components hold memory, so -c does not go with --value %s",
			      given->value);
	if (is_time && (input->selection->words || input->selection->hide))
		return REFUSE(
			error,
			"--focus, --ignore, --hide and --where choose memory, so they do not go with --value %s",
			given->value);
	if (chosen->has_every_dump && input->at)
		return REFUSE(error, "%s holds every dump, so it does not go with --at",
			      chosen->name);
	request->draws_paths = given->draws_paths;
	if (given->draws_paths &&
	    (chosen->is_binary || is_time || value_is_history(request->value)))
		return REFUSE(error,
			      "--paths goes with folded and svg, and with a value of live memory");
	if (given->first_function && chosen->write != export_folded && chosen->write != export_svg)
		return REFUSE(error, "--from goes with folded and svg");
	request->first_function = intern(given->first_function);
	request->component = intern(given->component);
	return true;
}

static bool prepare_options(run_options *input, export_request *request, const format *chosen,
			    const options *given, const char *path, GError **error)
{
	bool is_time = value_is_time(request->value);
	input->needs_lines = !is_time;
	input->value =
		is_time || value_is_history(request->value) ? VALUE_RESIDENT : request->value;
	if (given->draws_paths)
		input->scan = SCAN_NEEDED;
	input->with_history =
		value_is_history(request->value) || (chosen->has_allocated && !is_time);
	/* These values add up over the run, so the peak has only a part of them. */
	bool is_cumulative = is_time || value_is_history(request->value);
	if (is_cumulative && !input->at && g_file_test(path, G_FILE_TEST_IS_DIR))
		input->at = g_strdup("last");
	if (!given->policy && !given->component && !run_options_select_components(input) &&
	    (is_time || !chosen->names_components))
		return true;
	request->rules = run_options_load_policy(input, given->policy, error);
	return request->rules != NULL;
}

/* The formats have no place for a note, so it goes to stderr. */
static void warn_of_caveats(const export_request *request)
{
	const run *files = profile_run(request->profile);
	if (value_is_history(request->value))
		run_options_warn(words_of_findings(
			findings_of_heads(files, request->value, FINDINGS_OF_COVERAGE)));
	if (!request->advice)
		return;
	if (*request->advice) {
		run_options_warn(words_of_findings(g_steal_pointer(request->advice)));
		return;
	}
	g_autoptr(memory_ledger) ledger = profile_chosen_ledger(request->profile, NULL, NULL);
	if (ledger)
		run_options_warn(
			words_of_findings(findings_collect(ledger, NULL, FINDINGS_OF_OWNERS)));
}

static bool export(run_options *input, const options *given, char **arguments, GError **error)
{
	const format *chosen;
	g_autoptr(GPtrArray) advice = NULL;
	export_request request = { .progress = progress_show };
	if (!find_format(arguments[0], &chosen, error) ||
	    !make_request(&request, chosen, given, input, error) ||
	    !prepare_options(input, &request, chosen, given, arguments[1], error))
		return false;
	g_autoptr(output_file) output = output_file_open(given->path, error);
	if (!output)
		return false;
	if (chosen->is_binary && isatty(fileno(output->stream)))
		return REFUSE(error, "%s is not text; give -o FILE, or a pipe", chosen->name);

	g_autoptr(run_profile) profile = run_options_open(input, arguments[1], error);
	request.profile = profile;
	request.advice = request.value <= VALUE_BLOCKS ? &advice : NULL;
	request.is_file = output->temporary_path != NULL;
	if (!profile || !chosen->write(output->stream, &request, error))
		return false;
	warn_of_caveats(&request);
	return output_file_commit(output, error);
}

static int run_export(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .takes_all = true, .selects_rows = true };
	g_auto(options) given = { 0 };
	g_autofree char *values = run_options_list_values(0, VALUE_COUNT - 1);
	g_autofree char *value_help = g_strconcat(values, "; the last three are of spans", NULL);
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &given.path,
		  "Write to FILE, not to stdout", "FILE" },
		{ "policy", 'p', 0, G_OPTION_ARG_FILENAME, &given.policy,
		  "Name components by this policy (" DEFAULT_POLICY ")", "POLICY" },
		{ "component", 'c', 0, G_OPTION_ARG_FILENAME, &given.component,
		  "Export only this component", "COMPONENT" },
		{ "value", 0, 0, G_OPTION_ARG_FILENAME, &given.value, value_help, "VALUE" },
		{ "min", 0, 0, G_OPTION_ARG_FILENAME, &given.least,
		  "Fold stacks under N, such as 64K or 5ms, into their parent", "N" },
		{ "from", 0, 0, G_OPTION_ARG_FILENAME, &given.first_function,
		  "Leave the callers of this function out of a flame graph", "FUNCTION" },
		{ "paths", 0, 0, G_OPTION_ARG_NONE, &given.draws_paths,
		  "Draw a heap graph's paths, even where blocks have stacks", NULL },
		{ 0 },
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 2, 2, error);
	return arguments && export(&input, &given, arguments, error) ? STATUS_OK : STATUS_FAILED;
}

const command export_command = {
	.name = "export",
	.arguments = "folded|svg|pprof|dhat|perfetto RUN",
	.summary = "Write a flame graph, or a file for pprof, DHAT or Perfetto",
	.example = "dmprof export svg -o memory.svg run",
	.run = run_export,
};
