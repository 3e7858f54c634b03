/* What the trends show: what keeps growing, and what only looks as if it might. */
#include "findings/detector.h"

/* Trends are of the whole run, so they are measured against its highest total. */
static bool is_notable(const scene *at, double size_bytes)
{
	return amount_round(size_bytes) >=
	       notable_bytes(amount_round(at->trends->total->highest_bytes));
}

static bool is_notable_rise(const scene *at, const growth_row *row)
{
	double factor = row->trend.verdict == TREND_GROWING ? LEAK_FORESIGHT : 1;
	return trend_is_rising(row->trend) && is_notable(at, factor * row->trend.gained_bytes);
}

static finding *add_rise(scene *at, const growth_row *row, const char *name)
{
	int64_t gained_bytes = amount_round(row->trend.gained_bytes);
	finding *found =
		row->trend.verdict == TREND_GROWING
			? scene_add(at, TOPIC_GROWS, gained_bytes,
				    "%s keeps growing, at %s. It has gained %s", name,
				    amount_format_rate(at->value, row->trend.bytes_per_second).text,
				    size_format(gained_bytes).text)
			: scene_add(
				  at, TOPIC_GROWS, gained_bytes,
				  "%s was still rising at the end, but too briefly or unevenly to call it a leak. It has gained %s",
				  name, size_format(gained_bytes).text);
	if (row->kind < KIND_COUNT)
		g_string_append_printf(found->text, ", mostly %s.", kind_name(row->kind));
	else
		g_string_append(found->text, ", which is in no RSS.");
	if (row->trend.verdict != TREND_GROWING)
		finding_advise(found, "Record for longer to see whether it stops.");
	if (row->trend.verdict == TREND_GROWING)
		found->bytes_per_second = row->trend.bytes_per_second;
	found->dump = row->highest_dump;
	found->base = at->trends->times.indexes[0];
	return found;
}

static void detect_growth_outside(scene *at)
{
	const growth_row *outside = at->trends->outside;
	for (size_t i = 0; i < MIN(group_row_count(&outside->sum), MOST_OF_A_TOPIC); i++) {
		const growth_row *row = growth_row_at(outside, i);
		if (!is_notable_rise(at, row))
			continue;
		finding *found = add_rise(at, row, name_briefly(row->sum.name));
		if (g_str_equal(row->sum.name, SERIES_PAGE_TABLES)) {
			g_string_append(found->text,
					" Growing page tables mean a leak of address space.");
			scene_suggest(at, found, "growth --value virtual", found->base);
		} else {
			finding_advise(
				found,
				"Close or truncate these memfd or tmpfs files once they are used.");
		}
	}
}

void detect_growth(scene *at)
{
	const growth_row *total = at->trends->total;
	const growth_row *rising[MOST_OF_A_TOPIC];
	size_t count = 0;
	for (size_t i = 0; i < group_row_count(&total->sum) && count < MOST_OF_A_TOPIC; i++)
		if (is_notable_rise(at, growth_row_at(total, i)))
			rising[count++] = growth_row_at(total, i);
	g_autoptr(GArray) places = blame_gains(at, rising, count);
	for (size_t i = 0; i < places->len; i++) {
		const blamed_code *place = &g_array_index(places, blamed_code, i);
		growth_row part = *(const growth_row *)place->row;
		part.trend.gained_bytes = (double)place->amount;
		part.trend.bytes_per_second = place->bytes_per_second;
		finding *found = add_rise(at, &part, place->name);
		finding_place(found, place);
		finding_show(found, DIMENSION_CALLER, part.sum.name, DIMENSION_CALLER_SOURCE);
		scene_suggest(at, found, "growth --by caller-source,function", found->base);
	}
	detect_growth_outside(at);
}

void detect_course(scene *at)
{
	const growth_row *total = at->trends->total, *most = NULL;
	for (size_t i = 0; i < group_row_count(&total->sum); i++) {
		const growth_row *row = growth_row_at(total, i);
		if (KINDS(row->kind) & (KINDS_BLOCKS | KINDS(KIND_MMAP)) &&
		    (!most || row->highest_bytes > most->highest_bytes))
			most = row;
	}
	if (!most || !is_notable(at, most->highest_bytes - most->lowest_bytes) ||
	    (most->trend.verdict != TREND_LEVELS_OFF && most->trend.verdict != TREND_SAWTOOTH))
		return;
	int64_t highest_bytes = amount_round(most->highest_bytes);
	finding *found =
		scene_add(at, TOPIC_LARGEST, highest_bytes,
			  most->trend.verdict == TREND_LEVELS_OFF
				  ? "%s rose to %s and then stopped, as a cache does."
				  : "%s takes up to %s and gives it back, again and again.",
			  name_briefly(most->sum.name), size_format(highest_bytes).text);
	found->base = found->dump = most->highest_dump;
	finding_blame(found, &most->sum);
	finding_show(found, DIMENSION_CALLER, most->sum.name, DIMENSION_CALLER_SOURCE);
}
