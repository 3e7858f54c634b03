#include "run/process/listing.h"

#include "run/process/arrival.h"

/* Moves the heads that were read to the new listing, and returns how many it moved. */
static size_t carry_heads(process *known, process *listed)
{
	size_t count = 0;
	for (size_t i = 0, k = 0; i < known->dumps->len && k < listed->dumps->len;) {
		process_dump *from = &g_array_index(known->dumps, process_dump, i);
		process_dump *to = &g_array_index(listed->dumps, process_dump, k);
		i += from->number <= to->number;
		k += from->number >= to->number;
		if (from->number != to->number)
			continue;
		to->meta = from->meta;
		to->has_head = true;
		to->in_use_bytes = from->in_use_bytes;
		from->meta = (dump_meta){ 0 };
		count++;
	}
	return count;
}

/* The side files of the dumps up to taken_number were whole at an earlier listing. */
static void keep_whole_dumps(process *found, uint64_t taken_number, GPtrArray *left_out)
{
	found->is_followed = true;
	if (found->dumps->len == 0)
		return;
	process_read_heads(found);
	size_t listed_count = found->dumps->len;
	for (size_t i = listed_count; i-- > 0;) {
		process_dump *file = &g_array_index(found->dumps, process_dump, i);
		if (!file->damage && i + 1 == found->dumps->len && file->number > taken_number)
			arrival_check_side_files(found, file->number, &file->damage);
		if (!file->damage)
			continue;
		g_ptr_array_add(left_out, g_strdup(file->damage->message));
		g_array_remove_index(found->dumps, i);
	}
	if (found->dumps->len == 0)
		found->highest_footprint_bytes = 0;
	else if (found->dumps->len < listed_count)
		process_read_heads(found);
}

/* Gives known the files and status of listed, and tells whether they differ from its own. */
static bool renew(process *known, process *listed, GPtrArray *left_out)
{
	size_t known_count = known->dumps->len, kept_count = carry_heads(known, listed);
	keep_whole_dumps(listed, known_count ? process_dump_at(known, known_count - 1)->number : 0,
			 left_out);
	bool has_changed = kept_count != known_count || kept_count != listed->dumps->len ||
			   known->status.ending != listed->status.ending ||
			   known->status.oom != listed->status.oom;
	process earlier = *known;
	*known = *listed;
	*listed = earlier;
	return has_changed;
}

/* A folder that was emptied can get the same name again, as a container's pids start over. */
static bool is_other_run(const process *known, const process *listed)
{
	return known->status.run_id && listed->status.run_id &&
	       !g_str_equal(known->status.run_id, listed->status.run_id);
}

/* Takes the processes out of a list, and returns them by prefix. */
static GHashTable *take_processes(process_list *list)
{
	GHashTable *by_prefix = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	while (list->processes && list->processes->len > 0) {
		process *known = g_ptr_array_steal_index(list->processes, list->processes->len - 1);
		g_hash_table_insert(by_prefix, g_strdup(known->prefix), known);
	}
	return by_prefix;
}

static bool have_same_texts(const GPtrArray *earlier, const GPtrArray *later)
{
	bool are_same = earlier && earlier->len == later->len;
	for (size_t i = 0; are_same && i < later->len; i++)
		are_same = g_str_equal(earlier->pdata[i], later->pdata[i]);
	return are_same;
}

bool listing_follow(process_list *list, const char *folder, bool *has_changed, GError **error)
{
	g_auto(process_list) fresh = { 0 };
	if (!process_list_folder(&fresh, folder, error))
		return false;

	g_autoptr(GHashTable) by_prefix = take_processes(list);
	*has_changed = false;
	for (size_t i = 0; i < fresh.processes->len; i++) {
		process *listed = fresh.processes->pdata[i];
		process *known = g_hash_table_lookup(by_prefix, listed->prefix);
		if (!known || is_other_run(known, listed)) {
			keep_whole_dumps(listed, 0, fresh.left_out);
			*has_changed = true;
			continue;
		}
		g_hash_table_remove(by_prefix, listed->prefix);
		*has_changed |= renew(known, listed, fresh.left_out);
		fresh.processes->pdata[i] = known;
		process_free(listed);
	}

	*has_changed |= g_hash_table_size(by_prefix) > 0 ||
			!have_same_texts(list->left_out, fresh.left_out);
	if (list->gone)
		g_ptr_array_extend_and_steal(fresh.gone, g_steal_pointer(&list->gone));
	GHashTableIter each;
	void *gone;
	for (g_hash_table_iter_init(&each, by_prefix); g_hash_table_iter_next(&each, NULL, &gone);)
		g_ptr_array_add(fresh.gone, gone);
	process_list_clear(list);
	*list = fresh;
	fresh = (process_list){ 0 };
	return true;
}
