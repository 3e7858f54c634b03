#include "cli/closing_summary.h"

#include "cli/command.h"
#include "cli/installed.h"

#include <unistd.h>

static void send_stdout_to_stderr(void *data G_GNUC_UNUSED)
{
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* In a process of its own, so that nothing that befalls it changes how we end. */
void closing_summary_print(const char *folder, const char *pid, const char *next_command)
{
	g_autofree char *choice = pid ? g_strconcat("--process=", pid, NULL) : NULL;
	const char *dump = choice ? choice : "--at=peak";
	const char *self = installed_command();
	const char *arguments[] = { self, "summary", "--brief", dump, "--", folder, NULL };
	g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_DEFAULT, send_stdout_to_stderr, NULL,
		     NULL, NULL, NULL, NULL);

	g_autofree char *quoted = g_shell_quote(folder);
	bool is_plain = g_regex_match_simple("^[\\w./][\\w./+-]*$", folder, G_REGEX_RAW, 0);
	command_say("next: dmprof %s %s%s%s", next_command, choice ? choice : "", choice ? " " : "",
		    is_plain ? folder : quoted);
}
