#include "cli/classic.h"

static int run_list(const command *self, int argc, char **argv, GError **error)
{
	return classic_run_table(self, argc, argv, false, classic_print_list, error);
}

const command list_command = {
	.name = "list",
	.arguments = "FIRST-DUMP",
	.summary = "Print each component's MiB in one dump",
	.example = "dmprof list -p l1 --at peak run",
	.run = run_list,
};
