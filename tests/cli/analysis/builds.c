/* With -DNEW, it holds one more allocation of 8 MiB, and all its code has moved. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *volatile kept;

static void keep(void *block, size_t size_bytes)
{
	if (!block || block == MAP_FAILED)
		abort();
	kept = memset(block, 1, size_bytes);
}

#ifdef NEW
#line 100
static void load_index(void)
{
	keep(malloc(8 << 20), 8 << 20);
}
#endif

static void load_tables(void)
{
	keep(malloc(12 << 20), 12 << 20);
	keep(malloc(20 << 20), 20 << 20);
}

/* No hook sees this, so the mapping is known by its address alone. */
static void map_unseen(void)
{
	long address = syscall(SYS_mmap, NULL, 4 << 20, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	keep((void *)address, 4 << 20);
}

int main(void)
{
#ifdef NEW
	load_index();
#endif
	load_tables();
	map_unseen();
	return 0;
}
