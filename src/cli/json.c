#include "cli/classic.h"

static int run_json(const command *self, int argc, char **argv, GError **error)
{
	return classic_run_table(self, argc, argv, true, classic_print_json, error);
}

const command json_command = {
	.name = "json",
	.arguments = "FIRST-DUMP",
	.summary = "Print each component's bytes in every dump, as JSON",
	.example = "dmprof json -p l0,l1 run",
	.run = run_json,
};
