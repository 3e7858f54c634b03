#include "analysis/cgroup.h"

size_t cgroup_make_rows(const cgroup_account *account, cgroup_row rows[CGROUP_ROW_LIMIT])
{
	const cgroup_row all[CGROUP_ROW_LIMIT] = {
		{ "anonymous", "the processes' heaps and stacks",
		  "Only the processes can free that; dmprof snapshot --cgroup shows all of them.",
		  .size_bytes = account->anonymous_bytes },
		{ "page-cache", "files that were read or written",
		  "The kernel takes that back when it needs room, so it seldom causes an OOM kill, but its active part counts in the working set. posix_fadvise(POSIX_FADV_DONTNEED) drops it.",
		  .size_bytes = account->page_cache_bytes, .is_reclaimable = true },
		{ "shared", "shared memory and tmpfs files",
		  "Without swap the kernel cannot take that back, and a tmpfs file outlives its process. Look in /dev/shm, /tmp and /run, and at ipcs -m.",
		  .size_bytes = account->shared_bytes },
		{ "zswap", "swapped pages, kept compressed in RAM",
		  "That is the processes' own memory, which was swapped out, and which their resident bytes count in full. Look at what they hold, or lower memory.zswap.max.",
		  .size_bytes = account->zswap_bytes, .is_optional = true },
		{ "reclaimable-slab", "cached dentries and inodes",
		  "The kernel takes that back when it needs room, so it seldom causes an OOM kill, but it counts in the working set. Look for code that opens or looks up very many different paths, even ones that do not exist.",
		  .size_bytes = account->reclaimable_slab_bytes, .is_reclaimable = true,
		  .is_optional = true },
		{ "kernel", "page tables, kernel stacks and the like",
		  "Look for a leak of address space, threads or open files.",
		  .size_bytes = account->kernel_bytes },
		{ "other", "socket buffers and the rest",
		  "Look for sockets with full queues, as ss -m shows them.",
		  .size_bytes = UINT64_MAX },
	};
	uint64_t left_bytes = account->current_bytes;
	size_t count = 0;
	for (size_t i = 0; i < CGROUP_ROW_LIMIT; i++) {
		if (all[i].is_optional && all[i].size_bytes == 0)
			continue;
		rows[count] = all[i];
		rows[count].size_bytes = MIN(all[i].size_bytes, left_bytes);
		left_bytes -= rows[count++].size_bytes;
	}
	return count;
}
