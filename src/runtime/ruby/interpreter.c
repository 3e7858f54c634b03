#include "runtime/ruby/interpreter.h"

#include "runtime/core/dynamic.h"
#include "runtime/core/loaded_file.h"
#include "runtime/unwind/call_frame.h"

enum {
	OLDEST_VERSION = 301,
	NEWEST_VERSION = 400,
	/* Before it, rb_profile_frames() followed a position that YJIT's code had not yet set. */
	FIRST_VERSION_FOR_YJIT = 303,
	FIRST_VERSION_WITHOUT_NURSERY = 303,
	/*
	 * Ruby has over 200 instructions. The next longest table, for regular expressions, has 98.
	 */
	LEAST_LABEL_COUNT = 160,
	STRAY_LABEL_LIMIT = 8
};

ruby_state ruby;

/* Returns the extent of an exported function or variable, or an empty range. */
static address_range find_extent(const struct link_map *file, const char *name)
{
	dynamic_tables tables = dynamic_read(file->l_addr, file->l_ld);
	const ElfW(Sym) *symbol = dynamic_find(&tables, name);
	uintptr_t start = symbol ? file->l_addr + symbol->st_value : 0;
	return (address_range){ start, symbol ? start + symbol->st_size : 0 };
}

static void *find(const struct link_map *file, const char *name)
{
	return (void *)find_extent(file, name).start;
}

static bool find_functions(const struct link_map *file)
{
	ruby_functions *call = &ruby.call;
	call->attached_object = find(file, "rb_class_attached_object");
	return (call->has_gvl = find(file, "ruby_thread_has_gvl_p")) &&
	       (call->is_collecting = find(file, "rb_during_gc")) &&
	       (call->collection_count = find(file, "rb_gc_count")) &&
	       (call->frames = find(file, "rb_profile_frames")) &&
	       (call->label = find(file, "rb_profile_frame_label")) &&
	       (call->path = find(file, "rb_profile_frame_path")) &&
	       (call->first_line = find(file, "rb_profile_frame_first_lineno")) &&
	       (call->is_singleton = find(file, "rb_profile_frame_singleton_method_p")) &&
	       (call->class_name = find(file, "rb_class_path_cached"));
}

/* Whether nearly all of the next words point into some code. A compiler may move a few away. */
static bool are_labels_of(const uintptr_t *words, address_range code)
{
	size_t stray_count = 0;
	for (size_t i = 0; i < LEAST_LABEL_COUNT && stray_count <= STRAY_LABEL_LIMIT; i++)
		stray_count += !range_holds(code, words[i]) || words[i] == code.start;
	return stray_count <= STRAY_LABEL_LIMIT;
}

/*
 * The evaluator is not exported, and distributions strip its name. But it jumps through a constant
 * table with one label for each instruction, and no other function has so many.
 */
static address_range find_evaluator(const module *added)
{
	loaded_file file;
	if (added->lacks_frame_data || !loaded_file_find(added->start, &file) || !file.frame_index)
		return (address_range){ 0 };
	size_t count;
	const ElfW(Phdr) *segments = loaded_file_segments(&file, &count);
	for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) ||
		    segment->p_flags & PF_X)
			continue;
		/* Only an executable at a fixed address can keep pointers in read-only memory. */
		if (!(segment->p_flags & PF_W) && added->bias)
			continue;
		const uintptr_t *words = (const void *)((added->bias + segment->p_vaddr + 7) & ~7);
		size_t word_count = segment->p_filesz / sizeof(*words);
		for (size_t i = 0; i + LEAST_LABEL_COUNT < word_count; i += STRAY_LABEL_LIMIT) {
			if (words[i] < added->start || words[i] >= added->end)
				continue;
			address_range code = call_frame_function(file.frame_index, words[i]);
			if (are_labels_of(words + i, code))
				return code;
		}
	}
	return (address_range){ 0 };
}

bool ruby_examine(const module *added)
{
	const struct link_map *file = LOAD(added->loaded);
	const int *version = LOAD(ruby.module) ? NULL : find(file, "ruby_api_version");
	/* An executable may hold a copy of that variable. */
	if (!version || !find(file, "ruby_init"))
		return false;
	ruby.version = version[0] * 100 + version[1];
	if (ruby.version >= OLDEST_VERSION && ruby.version <= NEWEST_VERSION && !added->alias &&
	    find_functions(file))
		ruby.evaluator = find_evaluator(added);
	ruby.is_unsupported = !ruby.evaluator.start;
	if (ruby.is_unsupported)
		return false;
	if (ruby.version < FIRST_VERSION_WITHOUT_NURSERY)
		ruby.evacuator = find_extent(file, "rb_postponed_job_flush");
	if (ruby.version >= FIRST_VERSION_FOR_YJIT)
		ruby.has_yjit = find(file, "rb_yjit_enabled_p");
	STORE(ruby.module, added);
	return true;
}
