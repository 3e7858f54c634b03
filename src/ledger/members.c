#include "ledger/members.h"

#include "base/error.h"
#include "base/intern.h"
#include "ledger/apportion.h"
#include "ledger/build.h"
#include "ledger/closed_heaps.h"
#include "ledger/inherited.h"
#include "symbols/symbol_set.h"

typedef struct {
	uint32_t number; /* Its place among all members. */
	run *files;      /* NULL for a process that no report needs. */
	const char *label;
	/*
	 * Of uint32_t: for each of its own addresses a symbol's number, and for each of its own
	 * buckets an index among the service's.
	 */
	GArray *symbol_numbers, *buckets;
	/* By its own buckets; NULL unless it has a history from a fork. */
	history_counts *inherited;
	size_t inherited_length;
	bool is_inheritance_final;
} member;

struct service_members {
	run *whole;
	const timeline *line;
	GPtrArray *all;     /* Of member: every one that has been in a timeline. */
	GPtrArray *current; /* Of member, borrowed: as in the timeline. */
	GHashTable *by_process, *module_paths;
	symbol_set *symbols;
};

static void member_free(void *element)
{
	member *one = element;
	g_clear_pointer(&one->files, run_free);
	g_array_unref(one->symbol_numbers);
	g_array_unref(one->buckets);
	g_free(one->inherited);
	g_free(one);
}

service_members *members_new(run *whole, const profile_options *options)
{
	service_members *members = g_new(service_members, 1);
	*members = (service_members){
		.whole = whole,
		.all = g_ptr_array_new_with_free_func(member_free),
		.current = g_ptr_array_new(),
		.by_process = g_hash_table_new(NULL, NULL),
		.module_paths = g_hash_table_new(g_str_hash, g_str_equal),
		.symbols = symbol_set_new(&options->symbols, options->detail),
	};
	return members;
}

void members_free(service_members *members)
{
	g_hash_table_unref(members->module_paths);
	g_hash_table_unref(members->by_process);
	g_ptr_array_unref(members->current);
	g_ptr_array_unref(members->all);
	symbol_set_free(members->symbols);
	g_free(members);
}

static member *member_of(service_members *members, const process *found)
{
	member *one = g_hash_table_lookup(members->by_process, found);
	if (!one) {
		one = g_new(member, 1);
		*one = (member){ .number = members->all->len,
				 .symbol_numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
				 .buckets = g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
		g_ptr_array_add(members->all, one);
		g_hash_table_insert(members->by_process, (void *)found, one);
	}
	one->label = intern(found->label);
	return one;
}

/*
 * Copies the buckets that are new. In the service's table, an address is a symbol's number, and a
 * bucket's id has its member's number in the upper half and its index there in the lower.
 */
static bool copy_buckets(service_members *members, member *one, GError **error)
{
	const buckets *own = one->files->buckets;
	size_t known = one->symbol_numbers->len, count = own->addresses->len;
	uint32_t *numbers = (uint32_t *)g_array_set_size(one->symbol_numbers, count)->data;
	if (count > known && !symbol_set_add(members->symbols, &one->files->code,
					     &g_array_index(own->addresses, uint64_t, known),
					     count - known, numbers + known, error))
		return false;

	g_autofree uint64_t *frames = g_new(uint64_t, BUCKET_DEPTH_LIMIT);
	for (uint32_t i = one->buckets->len; i < own->all->len; i++) {
		const bucket *stack = buckets_get(own, i);
		for (uint32_t depth = 0; depth < stack->depth; depth++)
			frames[depth] = numbers[buckets_stack(own, stack)[depth]];
		uint32_t index =
			buckets_add(members->whole->buckets, (uint64_t)one->number << 32 | i,
				    buckets_is_mmap(own, i), frames, stack->depth);
		g_array_append_val(one->buckets, index);
	}
	return true;
}

/* Reports look at a service's modules only for their names and build ids. */
static void copy_modules(run *whole, const run *files, GHashTable *seen_paths)
{
	GArray *modules = whole->names->modules;
	for (size_t i = 0; i < files->code.module_count; i++) {
		const code_module *module = &files->code.modules[i];
		if (!g_hash_table_add(seen_paths, module->path))
			continue;
		code_module copy = { .build_id = g_strdup(module->build_id),
				     .path = g_strdup(module->path) };
		g_array_append_val(modules, copy);
	}
	whole->code.modules = (code_module *)modules->data;
	whole->code.module_count = modules->len;
}

static bool open_all(service_members *members, bool has_history, GError **error)
{
	const timeline *line = members->line;
	g_autofree bool *is_in_moment = g_new0(bool, line->members->len);
	for (size_t i = 0; i < line->moments->len; i++)
		for (size_t k = 0; k < timeline_moment(line, i)->parts->len; k++)
			is_in_moment[moment_part_at(timeline_moment(line, i), k)->member] = true;

	g_ptr_array_set_size(members->current, 0);
	g_ptr_array_set_size(members->whole->member_runs, 0);
	g_ptr_array_set_size(members->whole->member_runs, (int)line->members->len);
	for (uint32_t i = 0; i < line->members->len; i++) {
		const process *found = line->members->pdata[i];
		member *one = member_of(members, found);
		g_ptr_array_add(members->current, one);
		if (!is_in_moment[i] && !has_history)
			continue;
		if (one->files ? !run_update_process(one->files, error)
			       : !(one->files = run_open_process(found, error)))
			return false;
		if ((has_history && !run_load_history(one->files, one->files->chosen, error)) ||
		    !copy_buckets(members, one, error))
			return false;
		copy_modules(members->whole, one->files, members->module_paths);
		members->whole->member_runs->pdata[i] = one->files;
	}
	return true;
}

/* Returns the image that the parent had when it forked, or NULL if the folder lacks it. */
static run *find_forker(const service_members *members, const process *child)
{
	run *forker = NULL;
	uint64_t parent_pid = process_parent_pid(child);
	double latest_seconds = 0;
	for (size_t i = 0; child->status.is_forked && i < members->line->members->len; i++) {
		const process *other = members->line->members->pdata[i];
		double seconds = other->status.start_clock_seconds;
		if (other->pid == parent_pid && seconds > latest_seconds &&
		    seconds < child->status.start_clock_seconds) {
			forker = ((const member *)members->current->pdata[i])->files;
			latest_seconds = seconds;
		}
	}
	return forker;
}

static bool find_inherited(service_members *members, GError **error)
{
	for (size_t i = 0; i < members->current->len; i++) {
		member *child = members->current->pdata[i];
		const process *found = members->line->members->pdata[i];
		run *forker = child->is_inheritance_final ? NULL : find_forker(members, found);
		if (!forker)
			continue;
		g_free(child->inherited);
		if (!(child->inherited = inherited_find(child->files, forker, error)))
			return false;
		child->inherited_length = child->files->buckets->all->len;
		/*
		 * It rests on the parent's first dump after the fork, which may be still to come.
		 */
		child->is_inheritance_final =
			forker->choice.process->status.ending != ENDING_RUNNING ||
			run_dump_at(forker, forker->dumps->len - 1)->meta.clock_seconds >=
				found->status.start_clock_seconds;
	}
	return true;
}

bool members_load(service_members *members, bool has_history, GError **error)
{
	members->line = members->whole->choice.service->line;
	return open_all(members, has_history, error) &&
	       (!has_history || find_inherited(members, error));
}

symbol *members_symbols(const service_members *members)
{
	const GArray *addresses = members->whole->buckets->addresses;
	symbol *all = g_new(symbol, addresses->len);
	for (size_t i = 0; i < addresses->len; i++)
		all[i] = symbol_set_get(members->symbols, g_array_index(addresses, uint64_t, i));
	return all;
}

const run *members_find_bucket(const service_members *members, uint32_t index, uint64_t *id)
{
	uint64_t origin = buckets_get(members->whole->buckets, index)->id;
	const member *owner = members->all->pdata[origin >> 32];
	*id = buckets_get(owner->files->buckets, (uint32_t)origin)->id;
	return owner->files;
}

/* Gives the entries from first on their process, and their buckets' indexes in the service. */
static void adopt_entries(memory_ledger *ledger, size_t first, const member *owner)
{
	for (size_t i = first; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		if (ledger_entry_has_stack(entry))
			entry->bucket = g_array_index(owner->buckets, uint32_t, entry->bucket);
		entry_details details = *entry->details;
		details.process = owner->label;
		if (details.creator)
			details.creator =
				1 + g_array_index(owner->buckets, uint32_t, details.creator - 1);
		if (details.holder_bucket)
			details.holder_bucket = 1 + g_array_index(owner->buckets, uint32_t,
								  details.holder_bucket - 1);
		ledger_set_details(ledger, entry, details);
	}
}

static void remove_overlap(memory_ledger *ledger, uint64_t overlap_bytes)
{
	sharing sum = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++)
		if (ledger_entry_at(ledger, i)->kind != KIND_PROFILER)
			sharing_add(&sum, ledger_entry_at(ledger, i)->sharing);
	sum.share_bytes -= MIN(overlap_bytes, sum.share_bytes);
	apportion_sharing((entry_set){ ledger, .kinds = KINDS_ALL & ~KINDS(KIND_PROFILER) }, sum);
}

/* Children inherit open files, so the service takes those of the process that holds the most. */
static void copy_open_files(dump *whole, const dump *part)
{
	if (whole->open_files->len > 0 ||
	    part->meta.unmapped_shared_bytes < whole->meta.unmapped_shared_bytes)
		return;
	for (size_t i = 0; i < part->open_files->len; i++) {
		dump_open_file file = g_array_index(part->open_files, dump_open_file, i);
		file.name = intern(file.name);
		g_array_append_val(whole->open_files, file);
	}
}

static bool count_amount(uint64_t *sum, uint64_t amount, const memory_ledger *ledger,
			 GError **error)
{
	*sum += amount;
	if (*sum >= DUMP_SUM_LIMIT)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: the processes' sizes add up to more than the limit of 1 EiB",
			    ledger->dump->path);
	return *sum < DUMP_SUM_LIMIT;
}

bool members_build(const service_members *members, memory_ledger *ledger, size_t moment_index,
		   GError **error)
{
	const moment *when = timeline_moment(members->line, moment_index);
	for (size_t i = 0; i < when->parts->len; i++) {
		const moment_part *part = moment_part_at(when, i);
		const member *owner = members->current->pdata[part->member];
		g_autoptr(dump) loaded = dump_load(part->file->path, DUMP_WHOLE, error);
		if (!loaded || !count_amount(&ledger->owned_dump->amount_sum, loaded->amount_sum,
					     ledger, error))
			return false;
		g_autoptr(memory_ledger) own = ledger_new(ledger->profile, loaded);
		build_from_regions(own, owner->files->buckets);
		if (part->overlap_bytes > 0)
			remove_overlap(own, part->overlap_bytes);
		adopt_entries(own, 0, owner);
		closed_heaps_name(own);
		ledger_take_entries(ledger, own);
		ledger->heap_scale = MIN(ledger->heap_scale, own->heap_scale);
		ledger->unrecognized_heap_bytes += own->unrecognized_heap_bytes;
		copy_open_files(ledger->owned_dump, loaded);
	}
	return true;
}

/* Counts the dumps that a process had taken by a moment. The last moment stands for the end. */
static size_t count_dumps_by(const timeline *line, const run *files, size_t moment_index)
{
	size_t count = files->dumps->len;
	if (moment_index + 1 == line->moments->len)
		return count;
	double seconds = timeline_moment(line, moment_index)->clock_seconds;
	for (; count > 0; count--) {
		const dump_meta *meta = &run_dump_at(files, count - 1)->meta;
		bool is_by_round = line->has_clock && meta->round_seconds > 0;
		if ((is_by_round ? meta->round_seconds : timeline_clock(line, meta)) <= seconds)
			break;
	}
	return count;
}

static void remove_inherited(memory_ledger *ledger, size_t first, const member *owner)
{
	const history_counts *counts = owner->inherited;
	for (size_t i = first; counts && i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		if (!ledger_entry_has_stack(entry) || entry->bucket >= owner->inherited_length)
			continue;
		history_counts inherited = counts[entry->bucket];
		uint64_t *own = entry->amounts;
		own[VALUE_ALLOCATIONS] -= MIN(inherited.blocks, own[VALUE_ALLOCATIONS]);
		own[VALUE_ALLOCATED] -= MIN(inherited.bytes, own[VALUE_ALLOCATED]);
		own[VALUE_TEMPORARY] -= MIN(inherited.temporary, own[VALUE_TEMPORARY]);
		own[VALUE_TEMPORARY] = MIN(own[VALUE_TEMPORARY], own[VALUE_ALLOCATIONS]);
	}
}

bool members_have_temporary(const service_members *members)
{
	for (size_t i = 0; i < members->line->members->len; i++)
		if (((const member *)members->current->pdata[i])->files->history->lacks_temporary)
			return false;
	return true;
}

bool members_build_history(const service_members *members, memory_ledger *ledger,
			   size_t moment_index, GError **error)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < members->line->members->len; i++) {
		const member *owner = members->current->pdata[i];
		size_t count = count_dumps_by(members->line, owner->files, moment_index),
		       first = ledger->entries->len;
		if (count == 0)
			continue;
		if (!count_amount(&sum, owner->files->history->sum, ledger, error) ||
		    !build_from_history(ledger, owner->files, count - 1, error))
			return false;
		remove_inherited(ledger, first, owner);
		adopt_entries(ledger, first, owner);
	}
	ledger_prune(ledger);
	return true;
}
