#include "cli/command.h"

#include "base/error.h"
#include "base/terminal.h"
#include "cli/progress.h"
#include "format/settings.h"
#include "report/text/markdown.h"

#include <stdio.h>

/* GLib's help has an ellipsis, which it would print as "?" in an ASCII locale. */
static void print_plainly(const char *text)
{
	g_autoptr(GString) plain = g_string_new(text);
	g_string_replace(plain, "…", "...", 0);
	fputs(plain->str, stdout);
}

GOptionContext *command_options(const command *self)
{
	g_autofree char *name = g_strconcat("dmprof ", self->name, NULL);
	g_set_prgname(name);
	g_set_print_handler(print_plainly);

	GOptionContext *options = g_option_context_new(self->arguments);
	g_option_context_set_summary(options, self->summary);
	g_autofree char *example = g_strdup_printf("Example:\n  %s\n", self->example);
	g_option_context_set_description(options, example);
	return options;
}

GStrv command_parse(const command *self, GOptionContext *options, int argc, char **argv,
		    unsigned fewest, unsigned most, GError **error)
{
	g_autoptr(GError) cause = NULL;
	if (!g_option_context_parse(options, &argc, &argv, &cause)) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "%s; see dmprof %s --help",
			    cause->message, self->name);
		return NULL;
	}

	/* GLib leaves the separator in place when a dash follows it. */
	bool separator_seen = false;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	for (int i = 1; i < argc; i++) {
		if (!separator_seen && g_str_equal(argv[i], "--"))
			separator_seen = true;
		else
			g_strv_builder_add(builder, argv[i]);
	}
	g_auto(GStrv) arguments = g_strv_builder_end(builder);
	if (g_strv_length(arguments) < fewest || g_strv_length(arguments) > most) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "usage: dmprof %s [OPTION...] %s",
			    self->name, self->arguments);
		return NULL;
	}
	return g_steal_pointer(&arguments);
}

void command_say(const char *format, ...)
{
	va_list values;
	va_start(values, format);
	g_autofree char *message = g_strdup_vprintf(format, values);
	va_end(values);

	g_autofree char *safe = terminal_text(message);
	progress_clear();
	fprintf(stderr, "dmprof: %s\n", safe);
}

bool command_read_seconds(const char *flag, const char *text, uint64_t *nanoseconds, GError **error)
{
	if (!text || (setting_read_seconds(text, nanoseconds) && *nanoseconds))
		return true;
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
		    "%s: expected seconds above 0, such as 0.5, found \"%s\"", flag, text);
	return false;
}

gboolean command_choose_markdown(const char *flag G_GNUC_UNUSED, const char *value G_GNUC_UNUSED,
				 void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	markdown_turn_on();
	return TRUE;
}

bool command_check_format(bool is_json, GError **error)
{
	if (!is_json || !markdown_is_on())
		return true;
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "--json does not go with --markdown");
	return false;
}
