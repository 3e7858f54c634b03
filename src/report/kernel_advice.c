#include "report/kernel_advice.h"

#include "base/size.h"
#include "base/terminal.h"
#include "ledger/group.h"
#include "ledger/profile.h"

enum {
	/* A size is worth a word from this many bytes and this share of the total on. */
	NOTABLE_BYTES = 2 << 20,
	NOTABLE_PERCENT = 15,
	NAME_WIDTH = 60,
};

/* Returns the function whose entries weigh the most, from intern(), or NULL if none weighs any. */
static const char *find_heaviest(const memory_ledger *ledger,
				 uint64_t (*weigh)(const ledger_entry *entry,
						   const index_map *marked),
				 const index_map *marked)
{
	g_autoptr(memory_ledger) weights = ledger_new(ledger->profile, ledger->dump, FEED_LEDGER);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		if (ledger_entry_has_stack(entry) && entry->kind != KIND_PROFILER)
			ledger_add(weights, entry->kind, entry->bucket,
				   (extent){ .resident_bytes = weigh(entry, marked) });
	}
	g_autoptr(group) root = group_ledger(weights, &(nesting){ { DIMENSION_FUNCTION }, 1 });
	return root->amount > 0 ? group_row(root, 0)->name : NULL;
}

static void append_owner(GString *text, const char *words, const char *function)
{
	if (!function)
		return;
	g_autofree char *name = terminal_fit(function, NAME_WIDTH);
	g_string_append_printf(text, " %s %s.", words, name);
}

static uint64_t weigh_marked(const ledger_entry *entry, const index_map *marked)
{
	return entry->details->mapped_path &&
			       index_map_get(marked, entry->details->mapped_start) != INDEX_NONE
		       ? entry->resident_bytes
		       : 0;
}

/* Names the owner of the mappings that hold most of a size, which is at offset in page_states. */
static void append_mapper(GString *text, const memory_ledger *ledger, size_t offset)
{
	const dump *loaded = ledger->dump;
	uint64_t whole_bytes = *(const uint64_t *)((const char *)&loaded->meta.pages + offset);
	g_auto(index_map) marked = { 0 };
	for (uint32_t i = 0; i < loaded->mappings->len; i++) {
		const dump_mapping *mapping = &g_array_index(loaded->mappings, dump_mapping, i);
		if (*(const uint64_t *)((const char *)&mapping->pages + offset) > whole_bytes / 2)
			index_map_set(&marked, mapping->start, i);
	}
	append_owner(text, "Most of it is in a mapping of",
		     find_heaviest(ledger, weigh_marked, &marked));
}

static void explain_huge(GString *text, const memory_ledger *ledger)
{
	g_string_append(
		text,
		" is in transparent huge pages, where one touched byte makes a whole 2 MiB resident.");
	append_mapper(text, ledger, offsetof(page_states, huge_bytes));
	g_string_append(
		text,
		" If that memory is used sparsely, try madvise(MADV_NOHUGEPAGE) or prctl(PR_SET_THP_DISABLE).");
}

static void explain_mapped_again(GString *text, const memory_ledger *ledger)
{
	g_string_append(
		text,
		" of RSS is memory that is mapped more than once, and so counted again. It takes no more RAM");
	g_string_append(text, ledger->value == VALUE_PROPORTIONAL
				      ? ", and proportional bytes count each page once."
				      : "; --value proportional counts each page once.");
}

static void explain_lazy_free(GString *text, const memory_ledger *ledger)
{
	g_string_append(
		text,
		" was given back with MADV_FREE. It is not a leak: such pages stay in RSS until the kernel needs them.");
	append_mapper(text, ledger, offsetof(page_states, lazy_free_bytes));
	g_string_append(text, " MADV_DONTNEED would lower RSS at once.");
}

static void explain_locked(GString *text, const memory_ledger *ledger)
{
	g_string_append(
		text,
		" is locked in RAM, so it is resident whether or not it is used, and the kernel cannot reclaim it.");
	append_mapper(text, ledger, offsetof(page_states, locked_bytes));
	g_string_append(
		text,
		" Lock less, or lock pages as they are touched, with MLOCK_ONFAULT or MCL_ONFAULT.");
}

static uint64_t weigh_untouched(const ledger_entry *entry, const index_map *marked G_GNUC_UNUSED)
{
	return entry->virtual_bytes - MIN(entry->resident_bytes, entry->virtual_bytes);
}

static void explain_page_tables(GString *text, const memory_ledger *ledger)
{
	g_string_append(text, " of page tables is in no RSS.");
	if (profile_run(ledger->profile)->choice.service) {
		g_string_append(
			text,
			" Each process has its own, even for shared pages, unless those are huge pages. If they grow, address space leaks; growth --value virtual shows where.");
		return;
	}
	g_string_append(
		text,
		" So much usually means a leak of address space: mappings that were touched and never unmapped.");
	append_owner(text, "The most unused address space belongs to",
		     find_heaviest(ledger, weigh_untouched, NULL));
	g_string_append(text, " --value virtual shows the rest.");
}

static void explain_open_files(GString *text, const memory_ledger *ledger)
{
	g_string_append(
		text,
		" is in memfd or tmpfs files that are open but not mapped. That is RAM, and a container pays for it, but it is in no RSS.");
	const GArray *files = ledger->dump->open_files;
	const dump_open_file *largest = NULL;
	for (size_t i = 0; i < files->len; i++)
		if (!largest ||
		    g_array_index(files, dump_open_file, i).size_bytes > largest->size_bytes)
			largest = &g_array_index(files, dump_open_file, i);
	if (largest) {
		g_autofree char *name = terminal_fit(largest->name, NAME_WIDTH);
		g_string_append_printf(text, " %s is in %" G_GUINT64_FORMAT " file%s called %s.",
				       size_format((int64_t)largest->size_bytes).text,
				       largest->count, largest->count == 1 ? "" : "s", name);
	}
	g_string_append(text, " Close each, and delete it if it has a path, once it is used.");
}

typedef struct {
	size_t offset; /* Of the size, in dump_meta. */
	bool is_outside_rss;
	void (*explain)(GString *text, const memory_ledger *ledger); /* Goes on after the size. */
} topic;

static uint64_t size_in(const dump_meta *meta, const topic *about)
{
	return *(const uint64_t *)((const char *)meta + about->offset);
}

/* RSS chooses the peak, so what lies outside it is taken from where it is highest, if far higher.
 */
static size_t choose_dump(const run *files, const topic *about)
{
	size_t highest = files->chosen;
	for (size_t i = 0; about->is_outside_rss && i < files->dumps->len; i++)
		if (size_in(&run_dump_at(files, i)->meta, about) >
		    size_in(&run_dump_at(files, highest)->meta, about))
			highest = i;
	uint64_t highest_bytes = size_in(&run_dump_at(files, highest)->meta, about);
	return size_in(&run_dump_at(files, files->chosen)->meta, about) < highest_bytes / 10 * 9
		       ? highest
		       : files->chosen;
}

static char *explain(const memory_ledger *ledger, const topic *about)
{
	const run *files = profile_run(ledger->profile);
	size_t index = choose_dump(files, about);
	const process_dump *file = run_dump_at(files, index);
	uint64_t size_bytes = size_in(&file->meta, about);
	value_id whole = files->choice.service && about->is_outside_rss ? VALUE_PROPORTIONAL
									: VALUE_RESIDENT;
	if (size_bytes <
	    MAX(NOTABLE_BYTES, dump_meta_footprint(&file->meta, whole) / 100 * NOTABLE_PERCENT))
		return NULL;

	g_autoptr(memory_ledger) other = NULL;
	if (index != files->chosen && !(other = profile_ledger(ledger->profile, index, NULL, NULL)))
		return NULL;
	GString *text = g_string_new(NULL);
	if (other)
		g_string_printf(text, "With --at %" G_GUINT64_FORMAT ", ", file->number);
	g_string_append(text, size_format((int64_t)size_bytes).text);
	about->explain(text, other ? other : ledger);
	return g_string_free(text, FALSE);
}

GPtrArray *kernel_advice(const memory_ledger *ledger)
{
	static const topic topics[] = {
		{ offsetof(dump_meta, pages.huge_bytes), false, explain_huge },
		{ offsetof(dump_meta, mapped_again_bytes), false, explain_mapped_again },
		{ offsetof(dump_meta, pages.lazy_free_bytes), false, explain_lazy_free },
		{ offsetof(dump_meta, pages.locked_bytes), false, explain_locked },
		{ offsetof(dump_meta, page_table_bytes), true, explain_page_tables },
		{ offsetof(dump_meta, unmapped_shared_bytes), true, explain_open_files },
	};
	GPtrArray *paragraphs = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(topics); i++) {
		char *text = explain(ledger, &topics[i]);
		if (text)
			g_ptr_array_add(paragraphs, text);
	}
	return paragraphs;
}
