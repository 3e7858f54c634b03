#include "runtime/hooks/v8.h"

#include "format/settings.h"
#include "runtime/core/dynamic.h"

#include <stdlib.h>
#include <string.h>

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

void v8_set_flags(void)
{
	const char *flags = secure_getenv(VARIABLE_V8_FLAGS);
	flag_setter *set;
	char text[512], *words[sizeof(text) + 1];
	if (!flags || strlen(flags) >= sizeof(text) || !dynamic_each_file(find_setter, &set))
		return;
	memcpy(text, flags, strlen(flags) + 1);
	/* The first word stands for the program. */
	words[0] = words[1] = text;
	int count = 2;
	for (char *space = text; (space = strchr(space, ' ')); words[count++] = ++space)
		*space = '\0';
	set(&count, words, true);
}
