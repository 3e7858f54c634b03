#include "findings/ranking.h"

#include "findings/detector.h"
#include "ledger/holders.h"

enum {
	/* Any healthy program has some waste. It is a cause from this size and share on. */
	CAUSE_BYTES = 8 << 20,
	CAUSE_PERCENT = 20,
	/* From this size on, it is a cause wherever it is notable. */
	LARGE_BYTES = 64 << 20,
	/* Many libraries lose a few blocks as they start. */
	LOST_BYTES = 256 << 10,
	SIDE_EFFECT_RATIO = 10,
	NAMED_PROCESSES = 4,
};

#define PROCESS_LEAD "In %s: "

bool finding_is_caveat(const finding *found)
{
	return found->topic == TOPIC_UNSEEN &&
	       found->sort & (FINDINGS_OF_RUN | FINDINGS_OF_COVERAGE);
}

bool finding_is_alarm(const finding *found)
{
	return found->topic != TOPIC_LARGEST && found->topic != TOPIC_HELD &&
	       found->topic != TOPIC_UNSEEN;
}

static bool finding_is_saving(const finding *found)
{
	return found->evidence.where.count && found->evidence.where.all[0].by == DIMENSION_TYPE;
}

/* Returns the row that a finding is about, or NULL. */
static const char *subject_of(const finding *found)
{
	const query_filter *where = &found->evidence.where;
	if (found->function || !where->count || where->all[0].by == DIMENSION_KIND)
		return found->function;
	return where->all[where->count - 1].name;
}

static char *without_numbers(const finding *found)
{
	g_autoptr(GRegex) numbers =
		g_regex_new("[0-9][0-9.,]*( ([KMGT]i)?B| [mun]?s\\b)?", G_REGEX_RAW, 0, NULL);
	return g_regex_replace_literal(numbers, found->text->str, -1, 0, "", 0, NULL);
}

/* Returns the row by caller that a finding is about, or NULL. */
static const char *caller_row_of(const finding *found)
{
	const query_filter *where = &found->evidence.where;
	return where->count && where->all[where->count - 1].by == DIMENSION_CALLER
		       ? where->all[where->count - 1].name
		       : NULL;
}

/* One function, such as a script's <module>, may hold different things by line or by callee. */
static bool are_other_places(const finding *one, const finding *other)
{
	if (caller_row_of(one) && caller_row_of(other) &&
	    caller_row_of(one) != caller_row_of(other))
		return true;
	bool are_sizes = one->topic == TOPIC_LARGEST && other->topic == TOPIC_LARGEST;
	return (are_sizes || g_strcmp0(one->function, "<module>") == 0) &&
	       one->source != other->source;
}

static bool says_the_same(const finding *one, const finding *other)
{
	if (one->topic != other->topic || one->sort != other->sort ||
	    subject_of(one) != subject_of(other) || are_other_places(one, other) ||
	    (one->holder && other->holder && one->holder != other->holder))
		return false;
	if (subject_of(one))
		return one->process != other->process;
	g_autofree char *left = without_numbers(one), *right = without_numbers(other);
	return g_strcmp0(left, right) == 0;
}

static double weight_of(const finding *found)
{
	double size_bytes = (double)found->bytes;
	switch (found->topic) {
	case TOPIC_GROWS:
		return MAX(1.5 * size_bytes, found->bytes_per_second * FORESIGHT_SECONDS);
	case TOPIC_LOST:
		return LEAK_FORESIGHT * size_bytes;
	case TOPIC_UNSEEN:
		return size_bytes / 2;
	/* What a type could save comes after the finding that says who holds it. */
	case TOPIC_WASTE:
		return finding_is_saving(found) ? size_bytes - 1 : 2 * size_bytes;
	default:
		return finding_is_alarm(found) ? 2 * size_bytes : size_bytes;
	}
}

static int class_of(const finding *found)
{
	if (found->topic == TOPIC_ENDED || found->topic == TOPIC_LIMIT)
		return (int)found->topic;
	return TOPIC_COUNT + finding_is_caveat(found);
}

static int compare_importance(const void *a, const void *b)
{
	const finding *left = *(finding *const *)a, *right = *(finding *const *)b;
	if (class_of(left) != class_of(right))
		return class_of(left) - class_of(right);
	return (weight_of(left) < weight_of(right)) - (weight_of(left) > weight_of(right));
}

/*
 * Processes that follow one another, as short-lived workers do, never hold their sum. Returns
 * whether all of them lived at one time.
 */
static bool add_up_concurrent(finding *kept, const GArray *alike)
{
	bool were_all_concurrent = false;
	const finding *all = (const finding *)alike->data;
	for (size_t i = 0; i < alike->len; i++) {
		int64_t size_bytes = 0;
		double bytes_per_second = 0;
		size_t count = 0;
		for (size_t k = 0; k < alike->len; k++) {
			if (all[k].begin_seconds > all[i].begin_seconds ||
			    all[k].end_seconds < all[i].begin_seconds)
				continue;
			size_bytes += MIN(all[k].bytes, INT64_MAX - size_bytes);
			bytes_per_second += all[k].bytes_per_second;
			count++;
		}
		were_all_concurrent |= count == alike->len;
		kept->bytes = MAX(kept->bytes, size_bytes);
		kept->bytes_per_second = MAX(kept->bytes_per_second, bytes_per_second);
	}
	return were_all_concurrent;
}

static void name_others(finding *kept, const GPtrArray *labels)
{
	g_string_append(kept->text, " The same holds for ");
	for (size_t i = 0; i < MIN(labels->len, NAMED_PROCESSES); i++)
		g_string_append_printf(kept->text, "%s%s",
				       i == 0                 ? ""
				       : i + 1 == labels->len ? " and "
							      : ", ",
				       (const char *)labels->pdata[i]);
	if (labels->len > NAMED_PROCESSES)
		g_string_append_printf(kept->text, " and %u more", labels->len - NAMED_PROCESSES);
}

void ranking_merge(GPtrArray *findings, bool names_processes)
{
	g_ptr_array_sort(findings, compare_importance);
	for (size_t i = 0; i < findings->len; i++) {
		finding *kept = findings->pdata[i];
		g_autoptr(GPtrArray) labels = g_ptr_array_new();
		g_autoptr(GArray) alike = g_array_new(FALSE, FALSE, sizeof(finding));
		g_array_append_vals(alike, kept, 1);
		for (size_t k = i + 1; k < findings->len; k++) {
			const finding *other = findings->pdata[k];
			if (!says_the_same(kept, other))
				continue;
			if (kept->process && other->process && other->process != kept->process &&
			    !g_ptr_array_find(labels, other->process, NULL)) {
				g_ptr_array_add(labels, (char *)other->process);
				g_array_append_vals(alike, other, 1);
			}
			g_ptr_array_remove_index(findings, k--);
		}
		int64_t own_bytes = kept->bytes;
		bool were_all_concurrent = add_up_concurrent(kept, alike);
		if (!names_processes || !kept->process || finding_is_caveat(kept))
			continue;
		if (!strstr(kept->text->str, kept->process)) {
			g_autofree char *lead = g_strdup_printf(PROCESS_LEAD, kept->process);
			g_string_prepend(kept->text, lead);
		}
		if (labels->len == 0)
			continue;
		name_others(kept, labels);
		/* The size of a death is a whole process's, with the pages that it shared. */
		if (kept->bytes > own_bytes && kept->topic != TOPIC_ENDED)
			g_string_append_printf(
				kept->text,
				were_all_concurrent
					? "; together that is %s"
					: "; for those that ran at one time, that is up to %s",
				size_format(kept->bytes).text);
		g_string_append_c(kept->text, '.');
	}
}

static bool is_cause(const finding *found, int64_t total_bytes)
{
	switch (found->topic) {
	case TOPIC_ENDED:
	case TOPIC_LIMIT:
	case TOPIC_GROWS:
		return true;
	case TOPIC_LOST:
		return found->bytes >= LOST_BYTES;
	default:
		if (finding_is_caveat(found) && found->bytes == 0)
			return true;
		if (found->holder || found->type)
			return found->bytes >= notable_holding_bytes(total_bytes);
		return found->bytes >= MAX(CAUSE_BYTES, notable_bytes(total_bytes)) &&
		       found->bytes >= MIN(LARGE_BYTES, total_bytes / 100 * CAUSE_PERCENT);
	}
}

static bool repeats(const finding *found, const finding *earlier)
{
	/*
	 * A leak drags others along: the table that lists its blocks, their slack, its page tables.
	 */
	if (found->topic == TOPIC_GROWS && earlier->topic == TOPIC_GROWS)
		return found->process == earlier->process &&
		       weight_of(found) < weight_of(earlier) / SIDE_EFFECT_RATIO;
	/* The finding about the growth has said that the blocks are lost. */
	if (found->topic == TOPIC_LOST && earlier->topic == TOPIC_GROWS)
		return found->process == earlier->process && found->function &&
		       found->function == earlier->function &&
		       g_strcmp0(earlier->holder, HOLDER_LOST) == 0 &&
		       earlier->bytes > found->bytes / 2;
	if (found->topic == TOPIC_HELD && earlier->topic == TOPIC_GROWS)
		return found->process == earlier->process &&
		       g_strcmp0(subject_of(earlier), dimension_bracketed_kind(KIND_HEAP_OTHER)) ==
			       0;
	if (found->topic != TOPIC_LARGEST)
		return false;
	/* The size of the code is of no interest beside a fault. */
	if (found->evidence.by.by[0] == DIMENSION_MODULE && finding_is_alarm(earlier))
		return true;
	/* That a function holds much is no news after a finding that it leaks. */
	return (subject_of(found) && subject_of(earlier) == subject_of(found) &&
		earlier->topic != TOPIC_FRAGMENTED && !are_other_places(found, earlier)) ||
	       (!found->function && earlier->topic == TOPIC_LARGEST &&
		earlier->bytes == found->bytes);
}

static bool repeats_earlier(const GPtrArray *findings, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (repeats(findings->pdata[index], findings->pdata[i]))
			return true;
	return false;
}

/* A death is not a cause, so it takes in the first of the findings about that process's memory. */
static void explain_death(GPtrArray *findings)
{
	finding *death = findings->len ? findings->pdata[0] : NULL;
	for (size_t i = 1; death && death->topic == TOPIC_ENDED && i < findings->len; i++) {
		finding *cause = findings->pdata[i];
		if (cause->topic == TOPIC_ENDED || finding_is_caveat(cause) ||
		    cause->process != death->process)
			continue;
		g_autofree char *lead = g_strdup_printf(PROCESS_LEAD, death->process);
		if (g_str_has_prefix(cause->text->str, lead))
			g_string_erase(cause->text, 0, (gssize)strlen(lead));
		g_string_append_printf(
			death->text, " %s%s",
			cause->topic == TOPIC_LIMIT ? "" : "Until then: ", cause->text->str);
		death->function = cause->function;
		death->source = cause->source;
		death->holder = cause->holder;
		death->type = cause->type;
		death->path = cause->path;
		death->evidence = cause->evidence;
		death->location = cause->location;
		death->through = cause->through;
		death->has_other_size = cause->has_other_size;
		for (size_t k = 0; k < cause->next->len; k++)
			g_ptr_array_add(death->next, g_strdup(cause->next->pdata[k]));
		g_ptr_array_remove_index(findings, i);
		return;
	}
}

/* What a process held when it died matters, however much the rest of its service has. */
static bool is_of_dead(const finding *found, const finding *first)
{
	return first->topic == TOPIC_ENDED && found->process == first->process &&
	       found->topic == TOPIC_LARGEST && found->function && found->bytes >= CAUSE_BYTES;
}

void ranking_sort(GPtrArray *findings, int64_t total_bytes)
{
	g_ptr_array_sort(findings, compare_importance);
	for (size_t i = 0; i < findings->len; i++) {
		const finding *found = findings->pdata[i];
		if ((!is_cause(found, total_bytes) && !is_of_dead(found, findings->pdata[0])) ||
		    repeats_earlier(findings, i))
			g_ptr_array_remove_index(findings, i--);
	}
	explain_death(findings);
}
