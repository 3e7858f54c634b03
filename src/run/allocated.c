#include "run/allocated.h"

#include "base/error.h"
#include "run/foreign_run.h"
#include "run/side_files.h"

/* What all stacks had allocated by each of the .stacks files that run_load_allocated has read. */
struct running_totals {
	history *past;
	GArray *numbers,
		*totals; /* Both of uint64_t. They differ in length if a file was unreadable. */
	uint64_t next_number;
};

running_totals *running_totals_new(void)
{
	running_totals *running = g_new(running_totals, 1);
	*running = (running_totals){ history_new_without_frames(),
				     g_array_new(FALSE, FALSE, sizeof(uint64_t)),
				     g_array_new(FALSE, FALSE, sizeof(uint64_t)), 0 };
	return running;
}

void running_totals_free(running_totals *running)
{
	history_free(running->past);
	g_array_unref(running->numbers);
	g_array_unref(running->totals);
	g_free(running);
}

static bool parse_history(void *past, cursor at, GError **error)
{
	return history_parse(past, at, error);
}

static const side_files stacks_files = { "stacks", "what was ever allocated comes out too low",
					 false, parse_history };

static bool load_inherited_history(const run *files, const char *effect_if_missing, history *past,
				   GError **error)
{
	side_files sort = { "stacks", effect_if_missing, false, parse_history };
	return side_files_load_inherited(files, &sort, past, &past->lacks_parent, error);
}

bool run_load_history(run *files, size_t index, GError **error)
{
	uint64_t first_number = files->history_next_number;
	uint64_t last_number =
		run_dump_at(files, run_is_foreign(files) ? files->chosen : index)->number;
	if (files->history && (last_number < first_number || run_is_foreign(files)))
		return true;
	if (!files->history || files->history->lacks_frames) {
		g_clear_pointer(&files->history, history_free);
		files->history = history_new();
		first_number = 0;
		if (!load_inherited_history(files, stacks_files.effect_if_missing, files->history,
					    error))
			return false;
	}
	files->history_next_number = last_number + 1;
	if (run_is_foreign(files) ? !foreign_load_history(files, error)
				  : !side_files_load(files, &stacks_files, files->history,
						     first_number, last_number, error))
		return false;
	history_add_buckets(files->history, files->buckets);
	/* Only the stacks of later files refer to them. */
	if (!files->choice.process->is_followed)
		history_drop_frames(files->history);
	return true;
}

void run_drop_history(run *files)
{
	if (!files->choice.process->is_followed)
		g_clear_pointer(&files->history, history_free);
}

const history *run_history_at(run *files, size_t index, GError **error)
{
	uint64_t number = run_dump_at(files, index)->number;
	if (number + 1 == files->history_next_number)
		return files->history;
	if (run_is_foreign(files)) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"%s: the bytes ever allocated are read from only one of another profiler's files at a time",
			run_dump_at(files, index)->path);
		return NULL;
	}
	if (number + 1 < files->earlier_next_number || !files->earlier_history) {
		g_clear_pointer(&files->earlier_history, history_free);
		files->earlier_history = history_new_without_frames();
		files->earlier_next_number = 0;
		if (!load_inherited_history(files, NULL, files->earlier_history, error))
			return NULL;
	}
	uint64_t first_number = files->earlier_next_number;
	files->earlier_next_number = number + 1;
	/* run_load_history has warned of missing files already. */
	static const side_files sort = { "stacks", NULL, false, parse_history };
	return side_files_load(files, &sort, files->earlier_history, first_number, number, error)
		       ? files->earlier_history
		       : NULL;
}

static bool parse_totals(void *target, cursor at, GError **error)
{
	running_totals *running = target;
	if (!history_parse(running->past, at, error))
		return false;
	g_array_append_val(running->totals, running->past->block_bytes);
	return true;
}

static void extend_totals(const run *files, uint64_t last_number)
{
	static const side_files sort = { "stacks", "idle time cannot be told from work", false,
					 parse_totals };
	running_totals *running = files->totals;
	if (last_number < running->next_number || running->totals->len != running->numbers->len)
		return;
	const GArray *numbers = files->choice.process->side_numbers;
	for (size_t i = 0; i < numbers->len; i++) {
		uint64_t number = g_array_index(numbers, uint64_t, i);
		if (number >= running->next_number && number <= last_number)
			g_array_append_val(running->numbers, number);
	}
	g_autoptr(GError) cause = NULL;
	if ((running->next_number == 0 &&
	     !load_inherited_history(files, NULL, running->past, &cause)) ||
	    !side_files_load(files, &sort, running, running->next_number, last_number, &cause))
		g_warning("%s; %s", cause->message, sort.effect_if_missing);
	running->next_number = last_number + 1;
}

static GArray *load_for_process(const run *files)
{
	g_autoptr(GArray) by_dump = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const process_dump *last = run_dump_at(files, files->dumps->len - 1);
	if (!last->meta.format || last->meta.coverage == COVERAGE_NONE)
		return g_steal_pointer(&by_dump);

	extend_totals(files, last->number);
	const GArray *numbers = files->totals->numbers, *by_file = files->totals->totals;
	for (size_t i = 0; i < by_file->len && by_dump->len < files->dumps->len; i++)
		if (g_array_index(numbers, uint64_t, i) == run_dump_at(files, by_dump->len)->number)
			g_array_append_val(by_dump, g_array_index(by_file, uint64_t, i));
	/* If a file is missing, the totals run out before the dumps do. */
	if (by_dump->len < files->dumps->len)
		g_array_set_size(by_dump, 0);
	return g_steal_pointer(&by_dump);
}

/* How far a member's dumps have been added to its service's total. */
typedef struct {
	GArray *by_dump;
	size_t index;
	uint64_t counted_bytes;
} member_total;

static void member_total_clear(void *element)
{
	g_clear_pointer(&((member_total *)element)->by_dump, g_array_unref);
}

/* Adds what a member has allocated since its last part. Returns false if that is not known. */
static bool add_part(uint64_t *sum_bytes, member_total *total, const run *member,
		     const process_dump *file)
{
	bool is_first = !total->by_dump;
	if (is_first)
		total->by_dump = load_for_process(member);
	if (total->by_dump->len == 0)
		return false;
	while (total->index + 1 < total->by_dump->len &&
	       run_dump_at(member, total->index)->number < file->number)
		total->index++;
	uint64_t size_bytes = g_array_index(total->by_dump, uint64_t, total->index);
	/* A forked child's count begins with its parent's. */
	if (!(is_first && member->choice.process->status.is_forked))
		timeline_add(sum_bytes, MIN(size_bytes - total->counted_bytes, DUMP_SUM_LIMIT));
	total->counted_bytes = size_bytes;
	return true;
}

static GArray *load_for_service(const run *whole)
{
	const timeline *line = whole->choice.service->line;
	GArray *by_moment = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) totals = g_array_new(FALSE, TRUE, sizeof(member_total));
	g_array_set_clear_func(totals, member_total_clear);
	g_array_set_size(totals, whole->member_runs->len);
	uint64_t sum_bytes = 0;
	for (size_t i = 0; totals->len == line->members->len && i < line->moments->len; i++) {
		const moment *when = timeline_moment(line, i);
		for (size_t k = 0; k < when->parts->len; k++) {
			const moment_part *part = moment_part_at(when, k);
			if (!add_part(&sum_bytes,
				      &g_array_index(totals, member_total, part->member),
				      whole->member_runs->pdata[part->member], part->file))
				return g_array_set_size(by_moment, 0);
		}
		g_array_append_val(by_moment, sum_bytes);
	}
	return by_moment;
}

GArray *run_load_allocated(const run *files)
{
	return files->choice.service ? load_for_service(files) : load_for_process(files);
}
