#include "control/jit.h"

#include "languages/languages.h"

static void insert_flags(GStrv *arguments, const char *const *flags)
{
	GPtrArray *words = g_ptr_array_new();
	g_ptr_array_add(words, (*arguments)[0]);
	for (const char *const *flag = flags; *flag; flag++)
		g_ptr_array_add(words, g_strdup(*flag));
	for (char **word = *arguments + 1; *word; word++)
		g_ptr_array_add(words, *word);
	g_ptr_array_add(words, NULL);
	g_free(*arguments);
	*arguments = (GStrv)g_ptr_array_free(words, FALSE);
}

/* The user's own flags come last, and so win. */
static void export_flags(const language_runtime *runtime)
{
	g_autofree char *flags = g_strjoinv(" ", (char **)runtime->jit.flags);
	g_autofree char *value = g_strjoin(" ", flags, g_getenv(runtime->jit.variable), NULL);
	g_setenv(runtime->jit.variable, value, TRUE);
}

void jit_add_flags(GStrv *arguments)
{
	g_autofree char *name = g_path_get_basename((*arguments)[0]);
	const language_runtime *known = runtime_of_program(name);
	if (known && known->jit.announces_variable) {
		insert_flags(arguments, known->jit.flags);
		return;
	}
	for (const language_runtime *const *each = language_runtimes; *each; each++)
		if ((*each)->jit.flags && (!known || known == *each))
			export_flags(*each);
}
