#include "findings/detector.h"

#include "base/files.h"
#include "base/intern.h"
#include "base/terminal.h"

#include <sys/stat.h>

enum {
	/* Reading this much takes about a second. */
	QUICK_READ_BYTES = 256 << 20,
	NOTABLE_BYTES = 2 << 20,
	NOTABLE_PERCENT = 10,
	NAME_WIDTH = 80,
};

/* The most important first. */
static const struct {
	detector *detect;
	unsigned sort;
} detectors[] = {
	{ detect_ending, FINDINGS_OF_RUN },
	{ detect_gaps, FINDINGS_OF_RUN },
	{ detect_dead_members, FINDINGS_OF_KERNEL },
	{ detect_limit, FINDINGS_OF_KERNEL },
	{ detect_growth, FINDINGS_OF_TRENDS },
	{ detect_growth_unjudged, FINDINGS_OF_TOTALS },
	{ detect_lost, FINDINGS_OF_SCANS },
	{ detect_holders, FINDINGS_OF_TRENDS | FINDINGS_OF_SCANS | FINDINGS_OF_PLACES },
	{ detect_hidden, FINDINGS_OF_KERNEL },
	{ detect_copied, FINDINGS_OF_PLACES },
	{ detect_fragmented, FINDINGS_OF_PLACES },
	{ detect_free, FINDINGS_OF_PLACES },
	{ detect_more_processes, FINDINGS_OF_PLACES },
	{ detect_stacks, FINDINGS_OF_PLACES },
	{ detect_mapped_files, FINDINGS_OF_PLACES },
	{ detect_imports, FINDINGS_OF_PLACES },
	{ detect_largest, FINDINGS_OF_PLACES },
	{ detect_areas, FINDINGS_OF_PLACES },
	{ detect_course, FINDINGS_OF_TRENDS },
	{ detect_old_blocks, FINDINGS_OF_PLACES },
	{ detect_unknown, FINDINGS_OF_PLACES },
	{ detect_runtimes, FINDINGS_OF_OWNERS },
	{ detect_private_allocators, FINDINGS_OF_OWNERS },
	{ detect_waiting, FINDINGS_OF_OWNERS },
	{ detect_unnamed, FINDINGS_OF_PLACES },
	{ detect_go_profile, FINDINGS_OF_COVERAGE },
	{ detect_coverage, FINDINGS_OF_COVERAGE },
	{ detect_past_peak, FINDINGS_OF_OTHER_DUMPS },
	{ detect_larger_heap, FINDINGS_OF_OTHER_DUMPS },
	{ detect_doubts, FINDINGS_OF_DOUBTS },
};

const char *finding_topic_name(finding_topic topic)
{
	static const char *const names[TOPIC_COUNT] = {
		"ended",      "limit", "lost",   "grows",  "held",  "largest",
		"fragmented", "free",  "copied", "hidden", "waste", "unseen",
	};
	return names[topic];
}

int64_t notable_bytes(int64_t total_bytes)
{
	return MAX(NOTABLE_BYTES, total_bytes / 100 * NOTABLE_PERCENT);
}

static void finding_free(void *element)
{
	finding *found = element;
	g_string_free(found->text, TRUE);
	g_ptr_array_unref(found->next);
	g_free(found);
}

GPtrArray *findings_new(void)
{
	return g_ptr_array_new_with_free_func(finding_free);
}

static value_id measure_for(const run *files, value_id value)
{
	if (value_counts_pages(value))
		return value;
	const service *all = files->choice.service;
	return query_usual_value(all && all->line->has_sharing ? SERVICE_LABEL : NULL);
}

static GPtrArray *detect_all(scene at, unsigned sorts)
{
	at.value = measure_for(at.files, at.asked_value);
	at.total_bytes = at.ledger ? ledger_amount(at.ledger, at.value, KINDS_PROGRAM)
				   : (int64_t)dump_meta_footprint(at.meta, at.value);
	at.found = findings_new();
	if (!at.trends || !at.trends->has_verdicts)
		sorts &= ~FINDINGS_OF_TRENDS;
	for (size_t i = 0; i < G_N_ELEMENTS(detectors); i++) {
		at.sort = detectors[i].sort & sorts;
		if (at.sort)
			detectors[i].detect(&at);
	}
	return at.found;
}

GPtrArray *findings_collect(const memory_ledger *ledger, const growth *trends, unsigned sorts)
{
	return findings_collect_since(NULL, ledger, trends, sorts);
}

GPtrArray *findings_collect_since(const memory_ledger *base, const memory_ledger *ledger,
				  const growth *trends, unsigned sorts)
{
	return detect_all((scene){ profile_run(ledger->profile), ledger->dump_index,
				   &ledger->dump->meta, ledger, trends,
				   .asked_value = ledger->value, .base = base },
			  sorts);
}

static bool is_quick_to_read(const run *files)
{
	const choice *made = &files->choice;
	int64_t size_bytes = 0;
	for (size_t i = 0; i < made->processes->len; i++) {
		const process *one = made->processes->pdata[i];
		if (!made->service && one != made->process)
			continue;
		size_t stride = one->dumps->len / SERIES_DUMP_LIMIT + 1;
		for (size_t k = 0; k < one->dumps->len && size_bytes <= QUICK_READ_BYTES;
		     k += stride) {
			struct stat file;
			size_bytes +=
				stat(process_dump_at(one, k)->path, &file) == 0 ? file.st_size : 0;
		}
	}
	return size_bytes <= QUICK_READ_BYTES;
}

GPtrArray *findings_collect_quickly(const memory_ledger *ledger)
{
	const run *files = profile_run(ledger->profile);
	if (!is_quick_to_read(files)) {
		scene at = { files, ledger->dump_index, .value = measure_for(files, ledger->value),
			     .found = findings_collect(ledger, NULL, FINDINGS_ALL),
			     .sort = FINDINGS_OF_TOTALS };
		scene_suggest(
			&at,
			scene_add(
				&at, TOPIC_UNSEEN, 0,
				"The dumps are too large to read quickly, so this says nothing about what grows."),
			"growth", 0);
		return at.found;
	}
	g_autoptr(time_series) sums = findings_series_new(files, ledger->value);
	g_autoptr(memory_ledger) last = NULL;
	g_autoptr(GArray) indexes =
		growth_read(ledger->profile, 0, NULL, &sums, 1, &last, NULL, NULL);
	g_autoptr(growth) trends = indexes ? findings_judge(sums, files, indexes) : NULL;
	return findings_collect(ledger, trends, FINDINGS_ALL);
}

void findings_drop_command(GPtrArray *findings, const char *words)
{
	g_autofree char *start = g_strconcat("dmprof ", words, " ", NULL);
	for (size_t i = 0; i < findings->len; i++) {
		GPtrArray *next = ((finding *)findings->pdata[i])->next;
		for (size_t k = next->len; k-- > 0;)
			if (g_str_has_prefix(next->pdata[k], start))
				g_ptr_array_remove_index(next, k);
	}
}

GPtrArray *findings_of_heads(const run *files, value_id value, unsigned sorts)
{
	return detect_all((scene){ files, files->chosen, &run_dump_at(files, files->chosen)->meta,
				   .asked_value = value },
			  sorts);
}

int64_t findings_unseen_bytes(const memory_ledger *ledger)
{
	value_id value = measure_for(profile_run(ledger->profile), ledger->value);
	g_autoptr(GArray) parts = unseen_find(ledger, value, CLAIM_EXACT);
	int64_t size_bytes = unseen_sum(parts);
	return size_bytes >= notable_bytes(ledger_amount(ledger, value, KINDS_PROGRAM)) ? size_bytes
											: 0;
}

time_series *findings_series_new(const run *files, value_id value)
{
	return series_new(&(query){ measure_for(files, value), BY_CODE,
				    .callers = CALLERS_BY_FUNCTION, .is_selective = true });
}

growth *findings_judge(const time_series *sums, const run *files, const GArray *offered)
{
	return growth_judge(sums, files, offered, LEAST_LEAK_BYTES);
}

void finding_locate_in(finding *found, const process *one, const process_dump *base,
		       const process_dump *file)
{
	found->location.process = intern(one->label);
	found->location.dump_number = file->number;
	found->location.base_number = base->number;
}

void finding_locate(finding *found, const run *files)
{
	if (!found->location.process)
		finding_locate_in(found, files->choice.process, run_dump_at(files, found->base),
				  run_dump_at(files, found->dump));
}

char *finding_paragraph(const finding *found, bool has_commands)
{
	GString *text = g_string_new(found->text->str);
	for (size_t i = 0; i < found->next->len; i++)
		if (!finding_is_command(found->next->pdata[i]))
			g_string_append_printf(text, " %s", (char *)found->next->pdata[i]);
	for (size_t i = 0; has_commands && i < found->next->len; i++)
		if (finding_is_command(found->next->pdata[i]))
			g_string_append_printf(text, " Next: %s", (char *)found->next->pdata[i]);
	return g_string_free(text, FALSE);
}

int scene_percent(const scene *at, int64_t size_bytes)
{
	return (int)MIN(100 * (double)size_bytes / (double)MAX(at->total_bytes, 1) + 0.5, 100);
}

group *scene_group(const scene *at, nesting by, unsigned kinds)
{
	return query_group(at->ledger,
			   &(query){ at->value, by, kinds, .drops_lazy_free = true,
				     .callers = nesting_has(&by, DIMENSION_CALLER_SOURCE)
							? CALLERS_BY_FUNCTION
							: CALLERS_NONE });
}

int64_t scene_notable_bytes(const scene *at, memory_kind kind)
{
	g_autoptr(group) sum = scene_group(at, (nesting){ 0 }, KINDS(kind));
	return scene_is_notable(at, sum->amount) ? sum->amount : 0;
}

finding *scene_add(scene *at, finding_topic topic, int64_t size_bytes, const char *format, ...)
{
	finding *found = g_new(finding, 1);
	*found = (finding){ topic,
			    at->sort,
			    g_string_new(NULL),
			    size_bytes,
			    .next = g_ptr_array_new_with_free_func(g_free),
			    .evidence = { at->value, .by = NESTING(DIMENSION_KIND) },
			    .dump = at->dump,
			    .base = at->dump };
	va_list arguments;
	va_start(arguments, format);
	g_string_vprintf(found->text, format, arguments);
	va_end(arguments);
	g_ptr_array_add(at->found, found);
	return found;
}

void finding_advise(finding *found, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_ptr_array_add(found->next, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

static char *quote_path(const char *path)
{
	bool is_plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_./+-")];
	g_autofree char *quoted = is_plain ? g_strdup(path) : g_shell_quote(path);
	return g_strconcat(*path == '-' ? "./" : "", quoted, NULL);
}

static void add_command(finding *found, const char *words, const char *path)
{
	g_autofree char *quoted = quote_path(path);
	finding_advise(found, "dmprof %s %s", words, quoted);
}

void finding_suggest(finding *found, const char *words, const process_dump *file)
{
	g_autofree char *path = file_name_unzipped(file->path);
	add_command(found, words, path);
}

void finding_suggest_diff(finding *found, const char *words, const process_dump *old,
			  const process_dump *new)
{
	g_autofree char *path = file_name_unzipped(old->path), *quoted = quote_path(path);
	g_autofree char *start = g_strconcat(words, " ", quoted, NULL);
	finding_suggest(found, start, new);
}

void scene_suggest(const scene *at, finding *found, const char *words, size_t dump_index)
{
	const process_dump *file = run_dump_at(at->files, dump_index);
	if (!at->files->choice.service) {
		finding_suggest(found, words, file);
		return;
	}
	g_autofree char *folder = g_path_get_dirname(at->files->choice.process->prefix);
	g_autofree char *all = g_strdup_printf(
		"%s --process " SERVICE_LABEL " --at %" G_GUINT64_FORMAT, words, file->number);
	add_command(found, all, folder);
}

void finding_show(finding *found, dimension within, const char *name, dimension by)
{
	found->evidence.where = (query_filter){ { { within, intern(name) } }, 1 };
	found->evidence.by = NESTING(by);
}

const char *name_briefly(const char *name)
{
	g_autofree char *fitted = terminal_fit(name, NAME_WIDTH);
	return intern(fitted);
}

/* Returns the PATH:LINE of a row's first line, or NULL if it has none. */
static const char *main_source(const group *row)
{
	const char *source = group_row_count(row) ? group_row(row, 0)->name : NULL;
	return source && source[0] != '[' ? source : NULL;
}

const char *name_code(const group *row, double line_share)
{
	if (!main_source(row))
		return name_briefly(row->name);
	g_autofree char *name = g_strdup_printf(
		line_share >= 0.95 ? "%s at %s" : "%s (most of all at %s)", name_briefly(row->name),
		name_briefly(code_site_intern(row->name, main_source(row))->line));
	return intern(name);
}

const char *name_largest_code(const group *row)
{
	return name_code(row, (double)group_row(row, 0)->amount / (double)MAX(row->amount, 1));
}

void finding_blame(finding *found, const group *row)
{
	found->function = row->caller ? row->name : NULL;
	found->source = row->caller ? main_source(row) : NULL;
}
