#include "analysis/cgroup.h"

void cgroup_make_rows(const cgroup_account *account, cgroup_row rows[CGROUP_ROW_COUNT])
{
	const cgroup_row all[CGROUP_ROW_COUNT] = {
		{ "anonymous", "the processes' heaps and stacks",
		  "Only the processes can free that; dmprof snapshot --cgroup shows all of them.",
		  account->anonymous_bytes },
		{ "page-cache", "files that were read or written",
		  "The kernel takes that back when it needs room, so it seldom causes an OOM kill, but its active part counts in the working set. posix_fadvise(POSIX_FADV_DONTNEED) drops it.",
		  account->page_cache_bytes },
		{ "shared", "shared memory and tmpfs files",
		  "Without swap the kernel cannot take that back, and a tmpfs file outlives its process. Look in /dev/shm, /tmp and /run, and at ipcs -m.",
		  account->shared_bytes },
		{ "kernel", "page tables, inodes and the like",
		  "Look for a leak of address space, threads or open files.",
		  account->kernel_bytes },
		{ "other", "socket buffers and the rest",
		  "Look for sockets with full queues, as ss -m shows them.", UINT64_MAX },
	};
	uint64_t left_bytes = account->current_bytes;
	for (size_t i = 0; i < CGROUP_ROW_COUNT; i++) {
		rows[i] = all[i];
		rows[i].size_bytes = MIN(all[i].size_bytes, left_bytes);
		left_bytes -= rows[i].size_bytes;
	}
}
