#include "capture/proc/lines.h"

#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <string.h>

typedef struct {
	char text[512];
} joined_path;

static joined_path join(const char *folder, const char *name)
{
	joined_path path;
	output out = OUTPUT_OVER(path.text);
	output_format(&out, "%s/%s", folder, name);
	output_string(&out);
	return path;
}

static int visit_lines(int fd, line_visitor *visit, void *data)
{
	/* Holds a line whose path is PATH_MAX bytes, each written as an octal escape. */
	static char buffer[20 * 1024];
	for (size_t held = 0;;) {
		long length = SYSTEM_CALL(SYS_read, fd, buffer + held, sizeof(buffer) - held);
		if (length <= 0)
			return (int)-length;
		char *line = buffer, *end = buffer + held + length;
		for (char *stop; (stop = memchr(line, '\n', end - line)); line = stop + 1) {
			*stop = '\0';
			visit(line, stop - line, data);
		}
		held = end - line;
		if (held == sizeof(buffer))
			return ENAMETOOLONG;
		memmove(buffer, line, held);
	}
}

int lines_read(int base, const char *folder, const char *name, line_visitor *visit, void *data)
{
	joined_path path = join(folder, name);
	int fd = system_open(base, path.text, O_RDONLY);
	int error = fd < 0 ? -fd : visit_lines(fd, visit, data);
	system_close(fd);
	return error;
}

size_t lines_read_start(int base, const char *folder, const char *name, char *text, size_t size)
{
	joined_path path = join(folder, name);
	return system_read_text(base, path.text, text, size);
}
