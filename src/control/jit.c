/*
 * The flags go on the command line. The JVM announces JAVA_TOOL_OPTIONS on stderr, and NODE_OPTIONS
 * does not allow the flags that keep V8 from leaving a log file.
 */
#include "control/jit.h"

#include "base/error.h"

static const char *const node_flags[] = {
	"--perf-basic-prof",
	"--interpreted-frames-native-stack",
	/* V8 would otherwise run its builtins from a copy, which has no symbols. */
	"--no-short-builtin-calls",
	/* The perf map turns V8's log on. "+" sends that to a temporary file with no name. */
	"--logfile=+",
	"--no-logfile-per-isolate",
	NULL,
};

static const char *const java_flags[] = {
	"-XX:+PreserveFramePointer",
	"-XX:+UnlockDiagnosticVMOptions",
	"-XX:+DumpPerfMapAtExit",
	NULL,
};

bool jit_add_flags(GStrv *arguments, GError **error)
{
	g_autofree char *name = g_path_get_basename((*arguments)[0]);
	bool is_node = g_regex_match_simple("^node(js)?[-\\d.]*$", name, G_REGEX_RAW, 0);
	if (!is_node && !g_str_equal(name, "java")) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_USAGE,
			"--jit: the command must be node or java itself, not \"%s\"; dmprof-record(1) has the flags to give a launcher",
			name);
		return false;
	}

	GPtrArray *words = g_ptr_array_new();
	g_ptr_array_add(words, (*arguments)[0]);
	for (const char *const *flag = is_node ? node_flags : java_flags; *flag; flag++)
		g_ptr_array_add(words, g_strdup(*flag));
	for (char **word = *arguments + 1; *word; word++)
		g_ptr_array_add(words, *word);
	g_ptr_array_add(words, NULL);
	g_free(*arguments);
	*arguments = (GStrv)g_ptr_array_free(words, FALSE);
	return true;
}
