/* What Go's own heap profile can and cannot tell of a process. */
#include "findings/detector.h"
#include "ledger/go_heap.h"

static int64_t area_bytes(const scene *at, go_area area)
{
	int64_t sum_bytes = 0;
	for (size_t i = 0; at->ledger && i < at->ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(at->ledger, i);
		if (ledger_entry_area(at->ledger, entry) == &go_runtime.areas[area])
			sum_bytes += (int64_t)ledger_entry_amount(entry, at->value);
	}
	return sum_bytes;
}

static void add_estimates(scene *at)
{
	const dump_meta *meta = at->meta;
	int64_t new_bytes = area_bytes(at, GO_AREA_NEW);
	if (at->ledger && !scene_is_notable(at, go_heap_charged(at->ledger, at->value)))
		return;
	finding *found = scene_add(
		at, TOPIC_UNSEEN, 0,
		"Go's functions have estimates from its own heap profile, which samples about every %s",
		size_words(meta->go.sample_bytes).text);
	g_string_append(
		found->text,
		meta->go.profile == GO_PROFILE_EARLY
			? ". The collector has not finished one yet, so they include garbage."
			: " and is up to two collections old.");
	if (scene_is_notable(at, new_bytes))
		g_string_append_printf(
			found->text,
			" The callers' figures include %s of %s, which they have allocated since and probably keep.",
			size_format(new_bytes).text, go_runtime.areas[GO_AREA_NEW].name);
}

void detect_go_profile(scene *at)
{
	static const struct {
		const char *cause, *advice;
	} gaps[GO_PROFILE_STATE_COUNT] = {
		[GO_PROFILE_UNLINKED] = { "Go's linker turned the heap profile off, as it does in a program that never reads it",
					  "Add import _ \"net/http/pprof\" to the program, or a call of runtime.MemProfile(nil, false), and build it again. The call opens no endpoint." },
		[GO_PROFILE_OFF] = { "The program has turned Go's heap profile off",
				     "Start it without memprofilerate=0 in GODEBUG, and leave runtime.MemProfileRate above 0." },
		[GO_PROFILE_UNKNOWN] = { "dmprof does not know the layout of this version or build of Go",
					 "Have the program write a heap profile with runtime/pprof, and give that to dmprof summary." },
		[GO_PROFILE_UNREADABLE] = { "Go's own records could not be read, as when they are in swap or not made yet",
					    "Take another snapshot." },
	};
	const dump_meta *meta = at->meta;
	if (!gaps[meta->go.profile].cause) {
		if (meta->go.profile != GO_PROFILE_NONE)
			add_estimates(at);
		return;
	}
	finding *found = scene_add(at, TOPIC_UNSEEN, 0, "%s", gaps[meta->go.profile].cause);
	if (meta->go.profile == GO_PROFILE_UNKNOWN && meta->go.version)
		g_string_append_printf(found->text, " (%s)", meta->go.version);
	g_string_append(found->text, ", so no function is charged with the [Go heap].");
	finding_advise(found, "%s", gaps[meta->go.profile].advice);
}

void scene_doubt_go_profile(scene *at)
{
	scene_add(
		at, TOPIC_UNSEEN, area_bytes(at, GO_AREA_GARBAGE),
		"Go's profile shows a leak only after some samples and a collection, and collections can be two minutes apart.");
}

bool scene_is_go_cycle(const scene *at, const growth_row *row)
{
	return at->meta->go.profile != GO_PROFILE_NONE &&
	       (g_str_equal(row->sum.name, go_runtime.areas[GO_AREA_GARBAGE].name) ||
		g_str_equal(row->sum.name, go_runtime.areas[GO_AREA_FREE].name));
}

bool scene_advise_on_go_rise(const scene *at, finding *found, const growth_row *row)
{
	int64_t balance_bytes = 0;
	for (size_t i = 0; at->meta->go.profile && i < at->ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(at->ledger, i);
		if (dimension_label(DIMENSION_CALLER, at->ledger, entry) == row->sum.name)
			balance_bytes += (ledger_entry_is_go(entry) ? 1 : -1) *
					 (int64_t)entry->resident_bytes;
	}
	if (balance_bytes <= 0)
		return false;
	if (at->meta->go.profile == GO_PROFILE_EARLY) {
		g_string_append(found->text,
				" This may be garbage: Go's collector has not judged it yet.");
		finding_advise(found, "Check GOGC and GOMEMLIMIT, which say when it runs.");
	} else {
		g_string_append(found->text, " These are objects in the [Go heap].");
		if (found->bytes_per_second > 0)
			finding_advise(
				found,
				"Look for a map, slice or cache that keeps them without a bound, or for goroutines that never end.");
	}
	return true;
}
