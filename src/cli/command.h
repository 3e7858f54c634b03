/* What a command is, and what every command uses to read its arguments. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_CHECK_FAILED = 3,
};

typedef struct command command;
struct command {
	const char *name;
	const char *arguments; /* As in a synopsis, without the options. */
	const char *summary;   /* One line. */
	const char *example;
	/*
	 * argv[0] is the command's name. Returns the exit status; main prints an error, if one is
	 * set, and turns STATUS_FAILED into STATUS_USAGE for an ERROR_USAGE.
	 */
	int (*run)(const command *self, int argc, char **argv, GError **error);
};

/* Returns a new option context with the command's --help, to which the caller adds its options. */
GOptionContext *command_options(const command *self);

/* Returns the arguments that are not options; there must be from fewest to most of them. */
GStrv command_parse(const command *self, GOptionContext *options, int argc, char **argv,
		    unsigned fewest, unsigned most, GError **error);

/* Reads the value of a flag as a time above 0. It leaves *nanoseconds alone if text is NULL. */
bool command_read_seconds(const char *flag, const char *text, uint64_t *nanoseconds,
			  GError **error);

gboolean command_choose_markdown(const char *flag, const char *value, void *data, GError **error);

/* The entry of --markdown, for a command whose text is all tables and paragraphs. */
#define MARKDOWN_OPTION                                                                            \
	{                                                                                          \
		"markdown", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK,                        \
			(void *)command_choose_markdown,                                           \
			"Print Markdown, for a ticket or a pull request", NULL                     \
	}

/* Fails if both --json and --markdown were given. */
bool command_check_format(bool is_json, GError **error);

/* Prints one line to stderr, after "dmprof: ", with nothing in it that a terminal would obey. */
void command_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
