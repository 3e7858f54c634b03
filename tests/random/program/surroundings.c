/* Memory, libraries, limits and the user. */
#include "steps.h"

#include <dlfcn.h>
#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	NOBODY = 65534,
	MIB = 1024 * 1024
};

atomic_uint user_changes;

void step_allocate(void)
{
	static struct {
		unsigned char *bytes;
		size_t size;
	} blocks[16];
	static void (*volatile first_free)(void *);
	if (!first_free)
		first_free = free;

	int damaged = 0;
	for (int round = 0; round < 20; round++) {
		size_t i = random_below(LENGTH(blocks));
		size_t size = 1 + random_below(random_below(8) ? 2000 : 300000);
		damaged += blocks[i].bytes && blocks[i].bytes[blocks[i].size - 1] != i;
		if (random_below(2)) {
			(random_below(2) ? first_free : free)(blocks[i].bytes);
			blocks[i].bytes =
				random_below(2) ? calloc(1, size) : aligned_alloc(64, size);
		} else {
			blocks[i].bytes = realloc(blocks[i].bytes, size);
		}
		blocks[i].size = size;
		memset(blocks[i].bytes, (int)i, size);
	}
	char *region = mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(region, 1, random_below(MIB));
	munmap(region, MIB);
	report("%d blocks are damaged, and free has moved: %d", damaged, first_free != free);
}

void step_library(void)
{
	static const char *const names[] = { "libm.so.6", "libresolv.so.2", "libnonexistent.so" };
	static void *handles[LENGTH(names)];
	size_t i = random_below(LENGTH(names));
	if (handles[i]) {
		report("dlclose of %s gives %d", names[i], dlclose(handles[i]));
		handles[i] = NULL;
		return;
	}
	int flags = random_below(2) ? RTLD_NOW : RTLD_LAZY | RTLD_GLOBAL;
	handles[i] = dlopen(names[i], flags);
	/* The error, and errno, must still be there later. */
	errno = EDOM;
	pause_briefly();
	int kept = errno;
	const char *error = dlerror();
	report("dlopen of %s: %s, errno %d", names[i], error ? error : "ok", kept);
}

/* Each limit leaves room for the program alone. */
void step_limit(void)
{
	static const struct {
		const char *name;
		int resource;
		rlim_t value;
	} limits[] = {
		{ "descriptors", RLIMIT_NOFILE, 64 },   { "descriptors", RLIMIT_NOFILE, 1024 },
		{ "file size", RLIMIT_FSIZE, 0 },       { "file size", RLIMIT_FSIZE, 4096 },
		{ "addresses", RLIMIT_AS, 1024 * MIB }, { "data", RLIMIT_DATA, 256 * MIB },
		{ "locked memory", RLIMIT_MEMLOCK, 0 },
	};
	size_t i = random_below(LENGTH(limits));
	struct rlimit limit;
	getrlimit(limits[i].resource, &limit);
	rlim_t before = limit.rlim_cur;
	limit.rlim_cur = limits[i].value;
	if (random_below(4) == 0)
		limit.rlim_max = limit.rlim_cur;
	report("%s from %ld to %ld: %s", limits[i].name, (long)before, (long)limit.rlim_cur,
	       outcome(setrlimit(limits[i].resource, &limit)));
}

/* Without root these fail, in the same way in every run. */
void step_user(void)
{
	user_changes++;
	if (random_below(3)) {
		uid_t before = geteuid();
		report("seteuid: %s", outcome(seteuid(NOBODY)));
		step_allocate();
		pause_briefly();
		report("seteuid back: %s", outcome(seteuid(before)));
	} else {
		report("setgroups: %s", outcome(setgroups(0, NULL)));
		report("setgid: %s", outcome(setgid(NOBODY)));
		report("setuid: %s", outcome(setuid(NOBODY)));
	}
	user_changes++;
}
