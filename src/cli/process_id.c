#include "cli/process_id.h"

#include "base/error.h"

pid_t process_id_parse(const char *text, GError **error)
{
	guint64 pid = 0;
	if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT32, &pid, NULL))
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "expected a process id, found \"%s\"",
			    text);
	return (pid_t)pid;
}

bool process_id_is_meant(const char *text)
{
	return *text && !text[strspn(text, G_CSET_DIGITS)] &&
	       !g_file_test(text, G_FILE_TEST_EXISTS);
}
