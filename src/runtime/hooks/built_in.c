#include "runtime/hooks/built_in.h"

#include "capture/sys/arena.h"
#include "format/format.h"
#include "runtime/builtin/search.h"
#include "runtime/core/code_policy.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/injection.h"
#include "runtime/core/this_thread.h"
#include "runtime/hooks/built_in_calls.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/inner_calls.h"

#include <unistd.h>

enum {
	SEARCHED_LIMIT = 64
};

typedef struct {
	patch_set set;
	size_t needed_count; /* The slow paths come after so many, and can be done without. */
	patch patches[FUNCTION_LIMIT];
	hooked_entry entries[FUNCTION_LIMIT];
} patched_allocator;

static struct {
	_Atomic pid_t holder; /* The process in which a thread is at work here, or 0. */
	bool is_applying;     /* Allocators are patched as soon as they are found. */
	const struct link_map *last_at_start;
	const struct link_map *starting; /* A new module, none of whose code has run; or NULL. */
	/* The modules that an injected library has searched last, by their dynamic sections. */
	const void *searched[SEARCHED_LIMIT];
	size_t searched_count;
	patched_allocator *patched[BUILT_IN_LIMIT];
} hooks;

/* The child of a fork takes over from a thread that it does not have. */
static bool try_lock(void)
{
	pid_t own = (pid_t)SYSTEM_CALL(SYS_getpid);
	return atomic_exchange(&hooks.holder, own) != own;
}

static void lock(void)
{
	while (!try_lock())
		system_sleep(MILLISECOND);
}

static void unlock(void)
{
	hooks.starting = NULL;
	hooks.holder = 0;
}

static void forget(built_in *one)
{
	one->state = BUILT_IN_NONE;
	one->trampolines.end = one->trampolines.start;
	patch_release(&hooks.patched[one->number - 1]->set);
}

/* The fewer arguments a function has, the more of its first instructions can be undone. */
static int most_arguments(const allocator_entry *kind)
{
	if (kind->group == ENTRIES_MIMALLOC || kind->does == SLOW_PATH || kind->does == CONTROLS)
		return ENTRY_ARGUMENTS;
	return kind->count == ENTRY_NO_ARGUMENT ? 4 : kind->size + 1;
}

static void add_patches(built_in *owner, const loaded_file *module, const found_allocator *found,
			bool adds_slow_paths)
{
	patched_allocator *made = hooks.patched[owner->number - 1];
	for (const found_function *each = found->functions; each < found->functions + found->count;
	     each++) {
		if ((each->kind->does == SLOW_PATH) != adds_slow_paths)
			continue;
		hooked_entry *entry = &made->entries[made->set.count];
		patch *added = &made->patches[made->set.count++];
		*entry = (hooked_entry){ .kind = each->kind,
					 .heap_visitor = found->heap_visitor,
					 .owner = owner,
					 .owner_number = owner->number };
		*added = (patch){ each->entry, each->size_bytes, .context = entry,
				  .protection = loaded_file_code_protection(module),
				  .argument_count = most_arguments(each->kind) };
		built_in_calls_choose_hook(entry, added);
	}
}

static void take(const loaded_file *module, const found_allocator *found)
{
	size_t index = 0;
	while (index < built_ins.count && built_ins.all[index].state)
		index++;
	if (index == BUILT_IN_LIMIT ||
	    !(hooks.patched[index] =
		      hooks.patched[index] ?: arena_take_lasting(sizeof(patched_allocator))))
		return;
	built_in *one = &built_ins.all[index];
	*one = found->record;
	one->number = index + 1;
	patched_allocator *made = hooks.patched[index];
	made->set = (patch_set){ .patches = made->patches, .bypass = &inner_calls };
	if (!one->cause) {
		add_patches(one, module, found, false);
		made->needed_count = made->set.count;
		add_patches(one, module, found, true);
	}
	built_ins.count = larger(built_ins.count, index + 1);
}

static patch_result prepare(built_in *one, patched_allocator *made)
{
	/* An injected library reverts its patches while the program runs. */
	made->set.is_unused = !process.is_injected &&
			      (one->link_map == hooks.starting || process_thread_count() == 1);
	patch_result result = patch_prepare(&made->set);
	if (result == PATCH_UNKNOWN_CODE && made->set.count > made->needed_count) {
		made->set.count = made->needed_count;
		result = patch_prepare(&made->set);
	}
	one->is_trusted |= made->set.count > made->needed_count;
	one->trampolines = made->set.trampolines;
	for (size_t i = 0; i < made->set.count; i++) {
		made->entries[i].original = (entry_function *)made->patches[i].original;
		if (made->entries[i].kind->does == MEASURES)
			one->measure = (size_t(*)(void *))made->patches[i].original;
	}
	return result;
}

/* Blocks are recorded only once every patch is in, so that none of their frees is missed. */
static void apply(built_in *one)
{
	static const char *const causes[] = {
		[PATCH_FORBIDDEN] = "the process may not change its code",
		[PATCH_NO_ROOM] = "no address near its code is free",
		[PATCH_UNKNOWN_CODE] = FORMAT_UNFAMILIAR_CODE,
	};
	patched_allocator *made = hooks.patched[one->number - 1];
	patch_result result = !code_policy_allows_trying() ? PATCH_FORBIDDEN
			      : made->set.trampolines.end  ? PATCH_DONE
							   : prepare(one, made);
	result = result ?: patch_apply(&made->set);
	one->cause = causes[result];
	one->missed_frees = one->unknown_frees = 0;
	one->state = result ? BUILT_IN_REFUSED : BUILT_IN_PATCHED;
}

/* Whether a malloc of no known family only passes its calls on is known after the constructor. */
static void apply_found(bool waits_for_probe)
{
	FOR_EACH_BUILT_IN (each)
		if (each->state == BUILT_IN_FOUND &&
		    !(waits_for_probe && each->is_malloc && each->family == FAMILY_COUNT))
			apply(each);
}

/* A module that was unloaded and loaded again may be just where it was, without its patches. */
static bool is_intact(const built_in *one)
{
	return built_in_is_loaded(one) &&
	       (one->state == BUILT_IN_FOUND || one->state == BUILT_IN_REFUSED ||
		patch_is_applied(&hooks.patched[one->number - 1]->set));
}

static void search(const loaded_file *module)
{
	if (!search_may_find(module))
		return;
	hooks.searched[hooks.searched_count++ % SEARCHED_LIMIT] = module->map->l_ld;
	FOR_EACH_BUILT_IN (each) {
		if (!each->state || each->link_map != module->map)
			continue;
		if (is_intact(each))
			return;
		forget(each);
	}
	FOR_EACH_BUILT_IN (each)
		if (each->state && !built_in_is_loaded(each))
			forget(each);
	search_module(module, take);
}

void built_in_hooks_find(void)
{
	lock();
	loaded_file module;
	for (const struct link_map *file = dynamic_first_file(); file; file = file->l_next) {
		if (file->l_ld && loaded_file_find((uintptr_t)file->l_ld, &module))
			search(&module);
		if (!process_is_prepared())
			hooks.last_at_start = file;
	}
	unlock();
}

static void apply_all(bool waits_for_probe)
{
	lock();
	hooks.is_applying = true;
	apply_found(waits_for_probe);
	unlock();
}

void built_in_hooks_apply(void)
{
	apply_all(false);
}

bool built_in_hooks_start(void)
{
	if (!process_writes_dumps())
		return false;
	/* What an allocator maps as it starts is its own. */
	built_in *own = built_in_malloc();
	this_thread.built_in = own ? own->number : 0;
	bool is_reached = malloc_hooks_are_reached();
	this_thread.built_in = 0;
	if (own && is_reached) {
		own->state = BUILT_IN_NONE;
		patch_revert(&hooks.patched[own->number - 1]->set);
	}
	apply_all(false);
	return !is_reached;
}

void built_in_hooks_revert(void)
{
	lock();
	hooks.is_applying = false;
	FOR_EACH_BUILT_IN (each) {
		if (each->state && !is_intact(each)) {
			each->state = BUILT_IN_NONE;
		} else if (each->state && each->state != BUILT_IN_REFUSED) {
			each->state = BUILT_IN_FOUND;
			patch_revert(&hooks.patched[each->number - 1]->set);
		}
	}
	unlock();
}

static void search_and_apply(const loaded_file *module, bool waits_for_probe)
{
	if (hooks.is_applying) {
		search(module);
		apply_found(waits_for_probe);
	}
	unlock();
}

void built_in_hooks_notice_mapping(uintptr_t caller_pc)
{
	loaded_file module;
	if (!process.is_injected || !process_writes_dumps() || this_thread.busy ||
	    !loaded_file_find(caller_pc, &module))
		return;
	for (size_t i = 0; i < SEARCHED_LIMIT; i++)
		if (hooks.searched[i] == module.map->l_ld)
			return;
	BUSY();
	if (search_may_find(&module) && try_lock())
		search_and_apply(&module, false);
}

static bool was_loaded_at_start(const struct link_map *wanted)
{
	const struct link_map *file = dynamic_first_file();
	while (file && file != wanted && file != hooks.last_at_start)
		file = file->l_next;
	return file == wanted;
}

/*
 * The start-up code of every module calls this if it exists, for the sake of gprof. That is after
 * the module is relocated, and before its constructors, which may allocate.
 */
EXPORTED void module_starts(void) __asm__("__gmon_start__");
void module_starts(void)
{
	/* Without an environment, libc has not been set up yet. */
	if ((!environ && !process_is_prepared()) || injection_notice())
		return;
	BUSY();
	loaded_file module;
	if (!runtime_prepare() || !process_writes_dumps() ||
	    !loaded_file_find(CALLER_PC(), &module))
		return;
	if (!hooks.is_applying)
		apply_all(true);
	if (was_loaded_at_start(module.map) || !search_may_find(&module))
		return;
	lock();
	hooks.starting = module.map;
	search_and_apply(&module, true);
}
