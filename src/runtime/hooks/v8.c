#include "runtime/hooks/v8.h"

#include "format/settings.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/dynamic.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* v8::V8::SetFlagsFromCommandLine. Told to remove the flags, it passes over those that it lacks. */
#define SETTER "_ZN2v82V823SetFlagsFromCommandLineEPiPPcb"
typedef void flag_setter(int *count, char **words, bool removes_flags);

static int find_setter(struct dl_phdr_info *file, size_t file_bytes, void *found)
{
	(void)file_bytes;
	dynamic_tables tables = dynamic_read_file(file);
	const ElfW(Sym) *setter = dynamic_find(&tables, SETTER);
	if (setter)
		*(flag_setter **)found = (flag_setter *)(file->dlpi_addr + setter->st_value);
	return setter != NULL;
}

/* These options may also be spelled with underscores. */
static bool is_snapshot_option(const char *word)
{
	static const char *const options[] = { "--snapshot-blob", "--build-snapshot", "--build-sea",
					       "--experimental-sea-config" };
	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++) {
		size_t k = 0;
		while (options[i][k] && options[i][k] == (word[k] == '_' ? '-' : word[k]))
			k++;
		if (!options[i][k])
			return true;
	}
	return false;
}

static bool may_have_snapshot(int count, char **arguments)
{
	for (int i = 1; i < count; i++)
		if (is_snapshot_option(arguments[i]))
			return true;
	char path[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", path, sizeof(path) - 1);
	if (length <= 0)
		return false;
	path[length] = '\0';
	const char *slash = strrchr(path, '/');
	return slash && strncmp(slash, "/node", strlen("/node")) != 0;
}

void v8_set_flags(int argument_count, char **arguments)
{
	const char *flags = secure_getenv(VARIABLE_V8_FLAGS);
	flag_setter *set;
	char text[512], *words[sizeof(text) + 1];
	if (!flags || strlen(flags) >= sizeof(text) || !dynamic_each_file(find_setter, &set))
		return;
	if (may_have_snapshot(argument_count, arguments)) {
		diagnostics_mark(
			"--jit was left out, since V8 may refuse a snapshot or a bundled program under other flags");
		return;
	}
	memcpy(text, flags, strlen(flags) + 1);
	/* The first word stands for the program. */
	words[0] = words[1] = text;
	int count = 2;
	for (char *space = text; (space = strchr(space, ' ')); words[count++] = ++space)
		*space = '\0';
	set(&count, words, true);
}
