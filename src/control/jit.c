/*
 * The flags go on the command line. The JVM announces JAVA_TOOL_OPTIONS on stderr, and NODE_OPTIONS
 * does not allow the flags that keep V8 from leaving a log file.
 */
#include "control/jit.h"

#include "base/error.h"
#include "languages/languages.h"

bool jit_add_flags(GStrv *arguments, GError **error)
{
	g_autofree char *name = g_path_get_basename((*arguments)[0]);
	const language_runtime *runtime = runtime_of_program(name);
	if (!runtime) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_USAGE,
			"--jit: the command must be node or java itself, not \"%s\"; dmprof-record(1) has the flags to give a launcher",
			name);
		return false;
	}

	GPtrArray *words = g_ptr_array_new();
	g_ptr_array_add(words, (*arguments)[0]);
	for (const char *const *flag = runtime->jit.flags; *flag; flag++)
		g_ptr_array_add(words, g_strdup(*flag));
	for (char **word = *arguments + 1; *word; word++)
		g_ptr_array_add(words, *word);
	g_ptr_array_add(words, NULL);
	g_free(*arguments);
	*arguments = (GStrv)g_ptr_array_free(words, FALSE);
	return true;
}
