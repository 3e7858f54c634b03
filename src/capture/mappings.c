/* Reads the kernel's list of mappings, with its own count of each one's resident bytes. */
#include "capture/address_space.h"
#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <string.h>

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
	at = skip_spaces(strchrnul(at + 1, ' '));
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

static void read_line(address_space *space, const char *line, size_t length, bool *in_mapping)
{
	if (line[0] < 'A' || line[0] > 'Z') {
		*in_mapping = add_mapping(space, line, length);
		return;
	}
	if (!*in_mapping)
		return;
	mapping *last = &space->mappings.items[space->mappings.count - 1];
	if (line[0] == 'R' && strncmp(line, "Rss:", 4) == 0)
		last->rss_bytes = read_kilobytes(line + 4);
	else if (line[1] == 'w' && strncmp(line, "Swap:", 5) == 0)
		last->swap_bytes = read_kilobytes(line + 5);
}

static int read_lines(address_space *space, int fd)
{
	/* Holds a line whose path is PATH_MAX bytes, each written as an octal escape. */
	static char buffer[20 * 1024];
	size_t held = 0;
	bool in_mapping = false;
	for (;;) {
		long length = SYSTEM_CALL(SYS_read, fd, buffer + held, sizeof(buffer) - held);
		if (length <= 0)
			return (int)-length;
		char *line = buffer, *end = buffer + held + length;
		for (char *stop; (stop = memchr(line, '\n', end - line)); line = stop + 1) {
			*stop = '\0';
			read_line(space, line, stop - line, &in_mapping);
		}
		held = end - line;
		if (held == sizeof(buffer))
			return ENAMETOOLONG;
		memmove(buffer, line, held);
	}
}

int address_space_read_mappings(address_space *space, const address_space_target *target)
{
	space->target = *target;
	space->text.count = space->mappings.count = space->resident.count = space->pieces.count = 0;
	for (size_t layer = 0; layer < LAYER_COUNT; layer++)
		space->layers[layer].count = 0;
	space->rss_bytes = space->swap_bytes = space->probed_pages = 0;
	space->mapped_block = (address_range){ 0 };
	space->warning = NULL;
	space->ran_out = space->is_guessed = false;
	address_space_keep_text(space, "", 0);

	char path[64];
	output out = OUTPUT_OVER(path);
	output_format(&out, "%s/smaps", target->thread);
	int fd = system_open(target->proc, output_string(&out), O_RDONLY);
	if (fd < 0)
		return -fd;
	int error = read_lines(space, fd);
	system_close(fd);

	for (size_t i = 0; i < space->mappings.count; i++) {
		space->rss_bytes += space->mappings.items[i].rss_bytes;
		space->swap_bytes += space->mappings.items[i].swap_bytes;
	}
	if (space->ran_out)
		return ENOMEM;
	return error || space->mappings.count ? error : ESRCH;
}
