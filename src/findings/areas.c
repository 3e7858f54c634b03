/* A language runtime's memory, in that runtime's own words. languages.h has what is known. */
#include "base/intern.h"
#include "findings/detector.h"

const language_runtime *ledger_runtime(const memory_ledger *ledger)
{
	const GArray *mappings = ledger->dump->mappings;
	const language_runtime *runtime =
		mappings && ledger->dump->meta.go.profile ? &go_runtime : NULL;
	for (size_t i = 0; mappings && i < mappings->len && !runtime; i++) {
		const dump_mapping *mapping = &g_array_index(mappings, dump_mapping, i);
		runtime = runtime_of_mapping(mapping->path, mapping->start);
	}
	return runtime;
}

const language_runtime *scene_runtime(const scene *at)
{
	return at->ledger && !at->files->choice.service ? ledger_runtime(at->ledger) : NULL;
}

const runtime_area *scene_collected_heap(const scene *at)
{
	const language_runtime *runtime = scene_runtime(at);
	return runtime ? runtime->areas : NULL;
}

/* Returns the pid by which a command can reach the run's process, or 0. */
static uint64_t living_pid(const run *files)
{
	const process *one = files->choice.process;
	if (files->choice.service)
		return 0;
	if (one->status.has_file)
		return status_is_in_process_table(&one->status) ? one->pid : 0;
	/* A snapshot has no status, so only its name tells the process from a later one. */
	g_autofree char *path = g_strdup_printf("/proc/%" G_GUINT64_FORMAT "/comm", one->pid);
	g_autofree char *name = NULL;
	bool is_alive = g_file_get_contents(path, &name, NULL, NULL) &&
			g_str_equal(g_strchomp(name), one->name);
	return is_alive ? one->pid : 0;
}

static void advise(finding *found, const run *files, const char *sentence)
{
	uint64_t pid = living_pid(files);
	g_autofree char *number = g_strdup_printf(" %" G_GUINT64_FORMAT " ", pid);
	g_autoptr(GString) text = g_string_new(sentence);
	if (pid)
		g_string_replace(text, " PID ", number, 0);
	finding_advise(found, "%s", text->str);
}

void finding_advise_on_area(finding *found, const run *files, const runtime_area *area)
{
	for (const char *const *sentence = area->advice; sentence && *sentence; sentence++)
		advise(found, files, *sentence);
}

void scene_advise_on_blocks(const scene *at, finding *found, const char *otherwise)
{
	const language_runtime *runtime = scene_runtime(at);
	advise(found, at->files,
	       runtime && runtime->advice_on_blocks ? runtime->advice_on_blocks : otherwise);
}

/* Returns the area that has most of the memory with this name in DIMENSION_CALLER, or NULL. */
static const runtime_area *area_of(const scene *at, const char *caller)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
	const runtime_area *largest = NULL;
	size_t total_bytes = 0, most_bytes = 0;
	if (!scene_runtime(at))
		return NULL;
	for (size_t i = 0; i < at->ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(at->ledger, i);
		if (dimension_label(DIMENSION_CALLER, at->ledger, entry) != caller)
			continue;
		const runtime_area *area = ledger_entry_area(at->ledger, entry);
		size_t size_bytes = ledger_entry_amount(entry, at->value);
		size_t sum_bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, area)) + size_bytes;
		g_hash_table_insert(sums, (runtime_area *)area, GSIZE_TO_POINTER(sum_bytes));
		total_bytes += size_bytes;
		if (area && sum_bytes > most_bytes) {
			most_bytes = sum_bytes;
			largest = area;
		}
	}
	return most_bytes > total_bytes / 2 ? largest : NULL;
}

static void explain_area(const scene *at, finding *found, const runtime_area *area)
{
	if (strstr(found->text->str, area->name))
		g_string_append_printf(found->text, " It holds %s.", area->contents);
	else
		g_string_append_printf(found->text, " Most of that is in %s, which holds %s.",
				       area->name, area->contents);
	finding_advise_on_area(found, at->files, area);
}

bool scene_explain_area(const scene *at, finding *found, const char *caller)
{
	const runtime_area *area = area_of(at, caller);
	if (!area || area->is_heap)
		return false;
	explain_area(at, found, area);
	return true;
}

static bool is_explained(const scene *at, const runtime_area *area)
{
	for (size_t i = 0; i < at->found->len; i++)
		if (strstr(((finding *)at->found->pdata[i])->text->str, area->contents))
			return true;
	return false;
}

static void add_area(scene *at, const runtime_area *area, const group *row)
{
	finding *found = scene_add(at, TOPIC_LARGEST, row->amount, "%s has %s (%d%%)", area->name,
				   size_format(row->amount).text, scene_percent(at, row->amount));
	const group *code = group_row(row, 0);
	if (code->name != row->name && code->amount > row->amount / 2) {
		g_string_append_printf(found->text, ", most of all for %s",
				       name_briefly(code->name));
		found->function = code->name;
	}
	g_string_append_c(found->text, '.');
	finding_show(found, DIMENSION_FUNCTION, row->name, DIMENSION_CALLER);
	explain_area(at, found, area);
}

/* A heap is among the memory that dmprof cannot see into, and has its finding there. */
void detect_areas(scene *at)
{
	if (!scene_runtime(at))
		return;
	g_autoptr(group) rows =
		scene_group(at, NESTING(DIMENSION_FUNCTION, DIMENSION_CALLER), KINDS_PROGRAM);
	for (const runtime_area *area = scene_runtime(at)->areas; area->name; area++) {
		const group *row = area->is_heap ? NULL : group_find(rows, intern(area->name));
		if (row && scene_is_notable(at, row->amount) && !is_explained(at, area))
			add_area(at, area, row);
	}
}

static bool hides_script(call_stack stack, const language_runtime *runtime)
{
	bool has_runtime = false, has_unnamed_code = false;
	for (uint32_t depth = 0; depth < stack.depth; depth++) {
		const symbol *frame = call_stack_symbol(stack, depth);
		if (frame->is_script)
			return false;
		has_runtime |= runtime_of_module(frame->module) == runtime;
		has_unnamed_code |= (!frame->module && !frame->named) ||
				    words_have_prefix_of(runtime->jit.interpreters, frame->name);
	}
	/* Java's stacks end at the first compiled frame, before any frame of the JVM. */
	return has_unnamed_code &&
	       (has_runtime || !call_stack_symbol(stack, stack.depth - 1)->module);
}

static bool was_interpreted(const memory_ledger *ledger, const ledger_entry *entry,
			    const char *stub)
{
	if (!stub || profile_facts(ledger->profile, entry->bucket)->has_own_caller)
		return false;
	call_stack stack = profile_stack(ledger->profile, entry->bucket);
	for (uint32_t depth = 0; depth < stack.depth; depth++)
		if (g_str_equal(call_stack_symbol(stack, depth)->name, stub))
			return true;
	return false;
}

void detect_runtimes(scene *at)
{
	size_t count;
	const symbol *frames = profile_symbols(at->ledger->profile, &count);
	const language_runtime *runtime = NULL;
	for (size_t i = 0; i < count && !runtime; i++)
		if (jit_of_module(frames[i].module) != JIT_NONE)
			runtime = runtime_of_module(frames[i].module);

	if (!runtime)
		return;

	int64_t hidden_bytes = 0, interpreted_bytes = 0;
	for (size_t i = 0; i < at->ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(at->ledger, i);
		if (entry->kind != KIND_HEAP)
			continue;
		int64_t size_bytes = (int64_t)ledger_entry_amount(entry, at->value);
		if (was_interpreted(at->ledger, entry, runtime->jit.interpreter_stub))
			interpreted_bytes += size_bytes;
		else if (hides_script(profile_stack(at->ledger->profile, entry->bucket), runtime))
			hidden_bytes += size_bytes;
	}
	if (scene_is_notable(at, interpreted_bytes))
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, interpreted_bytes,
				"%s was allocated for %s methods that were interpreted, and --jit can name only compiled ones.",
				size_format(interpreted_bytes).text, runtime->language),
			"%s", runtime->jit.advice_if_used);
	if (scene_is_notable(at, hidden_bytes))
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, hidden_bytes,
				"%s was allocated for %s functions that have no names in this run.",
				size_format(hidden_bytes).text, runtime->language),
			"%s", runtime->jit.advice);
}
