#include "cli/classic.h"

static int run_csv(const command *self, int argc, char **argv, GError **error)
{
	return classic_run_table(self, argc, argv, true, classic_print_csv, error);
}

const command csv_command = {
	.name = "csv",
	.arguments = "FIRST-DUMP",
	.summary = "Print each component's MiB in every dump, as CSV",
	.example = "dmprof csv -p l1 run > memory.csv",
	.run = run_csv,
};
