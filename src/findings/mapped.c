/* Large parts of a process that no allocator hands out: threads' stacks, and mapped files. */
#include "findings/detector.h"

enum {
	/* Any program may have this much of either, so only what is beyond it is worth a word. */
	USUAL_BYTES = 6 << 20,
};

void detect_stacks(scene *at)
{
	g_autoptr(group) stacks = scene_group(at, BY_CODE, KINDS(KIND_STACK));
	if (!scene_is_notable(at, stacks->amount - USUAL_BYTES))
		return;
	unsigned count = 0;
	for (size_t i = 0; i < at->ledger->entries->len; i++)
		count += ledger_entry_at(at->ledger, i)->kind == KIND_STACK &&
			 ledger_entry_at(at->ledger, i)->resident_bytes > 0;
	finding *found = scene_add(at, TOPIC_LARGEST, stacks->amount,
				   "%s (%d%%) is the stacks of %u thread%s.",
				   size_format(stacks->amount).text,
				   scene_percent(at, stacks->amount), count, count == 1 ? "" : "s");
	const group *most = group_row(stacks, 0);
	if (most->caller) {
		g_string_append_printf(found->text, " %s started those that hold %s.",
				       name_largest_code(most), size_format(most->amount).text);
		finding_blame(found, most);
	}
	finding_advise(
		found,
		"A stack keeps every page that it has touched, so use fewer threads, or keep large arrays and deep recursion off their stacks.");
	finding_show(found, DIMENSION_KIND, kind_name(KIND_STACK), DIMENSION_THREAD);
	scene_suggest(at, found, "summary --by kind,thread", at->dump);
}

/* These are the kernel's names for a memfd, and for POSIX, System V and anonymous shared memory. */
static bool is_shared_memory(const char *path)
{
	return g_str_has_prefix(path, "/memfd:") || g_str_has_prefix(path, "/dev/shm/") ||
	       g_str_has_prefix(path, "/SYSV") || g_str_has_prefix(path, "/dev/zero");
}

static const char *label_file(void *wants_shared, dimension by, const memory_ledger *ledger,
			      const ledger_entry *entry)
{
	const char *path = entry->details->mapped_path;
	return path && *path == '/' && is_shared_memory(path) == *(bool *)wants_shared
		       ? dimension_label(by, ledger, entry)
		       : NULL;
}

static void detect_files(scene *at, bool is_shared)
{
	g_autoptr(group) files = query_group(
		at->ledger, &(query){ at->value, NESTING(DIMENSION_MAPPING),
				      KINDS(KIND_FILE) | KINDS(KIND_MMAP) | KINDS(KIND_UNKNOWN),
				      .label = label_file, .data = &is_shared });
	if (!scene_is_notable(at, files->amount - USUAL_BYTES))
		return;
	const group *most = group_row(files, 0);
	finding *found = scene_add(
		at, TOPIC_LARGEST, files->amount, "%s (%d%%) is %s, most of all %s (%s). %s",
		size_format(files->amount).text, scene_percent(at, files->amount),
		is_shared ? "shared memory" : "mapped files", name_briefly(most->name),
		size_format(most->amount).text,
		is_shared
			? "It stays in RAM or swap until it is unmapped and deleted."
			: "Unless they are in tmpfs or were changed privately, the kernel takes those pages back when it needs them.");
	if (is_shared)
		finding_advise(found, "If that is too much, make the segment smaller.");
	finding_show(found, DIMENSION_MAPPING, most->name, DIMENSION_KIND);
	scene_suggest(at, found, "summary --by mapping", at->dump);
}

void detect_mapped_files(scene *at)
{
	detect_files(at, true);
	detect_files(at, false);
}
