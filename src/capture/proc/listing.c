#include "capture/proc/listing.h"

#include "capture/sys/system.h"

#include <dirent.h>
#include <string.h>

void listing_read(int base, const char *path, entry_visitor *visit, void *data)
{
	int folder = system_open(base, path, O_RDONLY | O_DIRECTORY);
	_Alignas(struct dirent64) char entries[1024] = { 0 };
	for (long length;
	     (length = SYSTEM_CALL(SYS_getdents64, folder, entries, sizeof(entries))) > 0;) {
		unsigned short entry_bytes;
		for (char *at = entries; at < entries + length; at += entry_bytes) {
			memcpy(&entry_bytes, at + offsetof(struct dirent64, d_reclen),
			       sizeof(entry_bytes));
			const char *name = at + offsetof(struct dirent64, d_name);
			if (*name >= '0' && *name <= '9')
				visit(folder, name, data);
		}
	}
	system_close(folder);
}
