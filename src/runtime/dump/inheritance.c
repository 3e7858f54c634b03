#include "runtime/dump/inheritance.h"

#include "format/format.h"
#include "runtime/track/buckets.h"

#include <sys/stat.h>

/* A child with fewer stacks than this writes them all, and so its files can be read alone. */
enum {
	FEWEST_BUCKETS = 1024
};

typedef struct {
	run_files files;
	uint32_t dump_number, attempt;
	uint32_t generation; /* How many runs a reader must open to read this one. */
} whole_dump;

/* A fork may come at any moment, so an offer is made in the spare one of two places. */
static struct {
	whole_dump places[2];
	const whole_dump *_Atomic offered;
	whole_dump accepted; /* All zeros if the run builds on no other. */
} inheritance;

void inheritance_offer(const run_files *files, uint32_t dump_number, uint32_t attempt)
{
	whole_dump *spare = &inheritance.places[inheritance.offered == &inheritance.places[0]];
	*spare = (whole_dump){ *files, dump_number, attempt, inheritance.accepted.generation + 1 };
	inheritance.offered = table_last(&bucket_table) < FEWEST_BUCKETS ? NULL : spare;
}

void inheritance_withdraw(void)
{
	inheritance.offered = NULL;
}

/*
 * Whoever can read the child's files must find the parent's beside them, and be able to read them.
 */
static bool is_within_reach(const whole_dump *parent, int folder)
{
	char name[RUN_FILE_BYTES];
	run_files_name(&parent->files, 1, "heap", name);
	struct stat file = { 0 };
	return SYSTEM_CALL(SYS_newfstatat, folder, name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
	       file.st_uid == SYSTEM_CALL(SYS_geteuid);
}

uint32_t inheritance_accept(int folder)
{
	const whole_dump *parent = inheritance.offered;
	RESET(inheritance.accepted);
	if (parent && parent->generation < FORMAT_GENERATION_LIMIT &&
	    is_within_reach(parent, folder))
		inheritance.accepted = *parent;
	else
		inheritance_withdraw();
	return inheritance.accepted.attempt;
}

void inheritance_write_meta(output *out)
{
	const whole_dump *parent = &inheritance.accepted;
	if (!parent->attempt)
		return;
	output_format(out, "Inherits: %016lx %u", parent->files.run_id, parent->dump_number);
	output_text_line(out, " ", parent->files.prefix);
}
