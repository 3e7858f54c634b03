/* Reads the kernel's list of mappings, with its own count of each one's resident bytes. */
#include "capture/proc/lines.h"
#include "capture/space/address_space.h"
#include "capture/space/page_counts.h"
#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <string.h>
#include <sys/sysmacros.h>

static const char *skip_spaces(const char *text)
{
	while (*text == ' ')
		text++;
	return text;
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH. False if it adds no mapping. */
static bool add_mapping(address_space *space, const char *line, size_t length)
{
	mapping added = { 0 };
	const char *at = line;
	added.start = text_read_number(&at, 16);
	at++;
	added.end = text_read_number(&at, 16);
	if (length - (at - line) < sizeof(" rwxp 0 0:0 0"))
		return false;
	memcpy(added.permissions, at + 1, 4);
	at += sizeof(" rwxp");
	added.offset = text_read_number(&at, 16);
	at++;
	unsigned major = text_read_number(&at, 16);
	at += *at == ':';
	added.device = makedev(major, text_read_number(&at, 16));
	at = skip_spaces(at);
	added.inode = text_read_number(&at, 10);
	added.line = address_space_keep_text(space, line, length);
	added.path = added.line + (skip_spaces(at) - line);

	/* A mapping that changed between two reads is listed again; the later line is right. */
	while (space->mappings.count) {
		mapping *last = &space->mappings.items[space->mappings.count - 1];
		if (last->start < added.start) {
			last->end = smaller(last->end, added.start);
			break;
		}
		space->mappings.count--;
	}
	if (!VECTOR_PUSH(&space->mappings, added))
		space->ran_out = true;
	return !space->ran_out;
}

static uint64_t read_kilobytes(const char *text)
{
	text = skip_spaces(text);
	return text_read_number(&text, 10) * 1024;
}

typedef struct {
	address_space *space;
	bool is_in_mapping;
} smaps_reader;

static void read_line(const char *line, size_t length, void *data)
{
	static const struct {
		const char *key;
		size_t field;
	} sizes[] = {
		{ "Rss:", offsetof(mapping, rss_bytes) },
		{ "Pss:", offsetof(mapping, pss_bytes) },
		{ "Private_Clean:", offsetof(mapping, private_bytes) },
		{ "Private_Dirty:", offsetof(mapping, private_bytes) },
		{ "Swap:", offsetof(mapping, swap_bytes) },
		{ "SwapPss:", offsetof(mapping, swap_pss_bytes) },
		{ "LazyFree:", offsetof(mapping, lazy_free_bytes) },
		{ "Locked:", offsetof(mapping, locked_bytes) },
		{ "AnonHugePages:", offsetof(mapping, huge_bytes) },
		{ "ShmemPmdMapped:", offsetof(mapping, huge_bytes) },
		{ "FilePmdMapped:", offsetof(mapping, huge_bytes) },
	};
	smaps_reader *reader = data;
	if (line[0] < 'A' || line[0] > 'Z') {
		address_space_step(reader->space);
		reader->is_in_mapping = add_mapping(reader->space, line, length);
		return;
	}
	/* Most lines say 0, and there are 25 for each mapping. */
	if (!reader->is_in_mapping || length < 5 || memcmp(line + length - 5, " 0 kB", 5) == 0)
		return;
	char *last = (char *)&reader->space->mappings.items[reader->space->mappings.count - 1];
	if (line[0] == 'V') { /* VmFlags */
		((mapping *)last)->is_unforked = strstr(line, " dc") || strstr(line, " wf");
		((mapping *)last)->is_hugetlb = strstr(line, " ht");
		address_range extent = { ((mapping *)last)->start, ((mapping *)last)->end };
		if (strstr(line, " nr") && !VECTOR_PUSH(&reader->space->unreserved, extent))
			reader->space->ran_out = true;
	}
	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		if (line[0] == sizes[i].key[0] &&
		    strncmp(line, sizes[i].key, strlen(sizes[i].key)) == 0)
			*(uint64_t *)(last + sizes[i].field) +=
				read_kilobytes(line + strlen(sizes[i].key));
}

static int read_list(address_space *space, const char *file)
{
	space->mappings.count = 0;
	return lines_read(space->target.proc, space->target.thread, file, read_line,
			  &(smaps_reader){ space, false });
}

void address_space_empty(address_space *space)
{
	space->text.count = space->mappings.count = space->resident.count = space->pieces.count =
		space->shared.count = 0;
	for (size_t layer = 0; layer < LAYER_COUNT; layer++)
		space->layers[layer].count = 0;
	space->rss_bytes = space->swap_bytes = space->probed_pages = 0;
	space->mapped_block = (address_range){ 0 };
	space->heap_free = (free_memory){ 0 };
	space->warning = space->caveat = NULL;
	space->ran_out = space->is_guessed = false;
	address_space_keep_text(space, "", 0);
}

int address_space_read_mappings(address_space *space, const address_space_target *target)
{
	space->target = *target;
	address_space_empty(space);

	space->has_avoided_smaps = page_counts_are_wanted(space) && read_list(space, "maps") == 0 &&
				   page_counts_read(space);
	if (!space->has_avoided_smaps)
		space->unreserved.count = 0;
	int error = space->has_avoided_smaps ? 0 : read_list(space, "smaps");

	for (size_t i = 0; i < space->mappings.count; i++) {
		space->rss_bytes += space->mappings.items[i].rss_bytes;
		space->swap_bytes += space->mappings.items[i].swap_bytes;
	}
	page_counts_learn(space);
	if (space->ran_out)
		return ENOMEM;
	return error || space->mappings.count ? error : ESRCH;
}
