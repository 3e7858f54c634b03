/*
 * The memory that RSS hides or overstates: huge pages, memory that is mapped more than once, lazily
 * freed pages, locked pages, page tables, socket buffers, and open memfd or tmpfs files.
 */
#include "findings/detector.h"

/* Names the functions of the entries that lie in the mappings of an index_map, by their starts. */
static const char *label_marked(void *marked, dimension by, const memory_ledger *ledger,
				const ledger_entry *entry)
{
	bool is_marked = entry->details->mapped_path &&
			 index_map_get(marked, entry->details->mapped_start) != INDEX_NONE;
	return is_marked ? dimension_value(by, ledger->profile, entry) : NULL;
}

/* Names the owner of the mapping that holds most of a size, which is at offset in page_states. */
static void append_mapper(finding *found, const memory_ledger *ledger, size_t offset)
{
	const dump *loaded = ledger->dump;
	g_auto(index_map) marked = { 0 };
	for (uint32_t i = 0; i < loaded->mappings->len; i++) {
		const dump_mapping *mapping = &g_array_index(loaded->mappings, dump_mapping, i);
		if (G_STRUCT_MEMBER(uint64_t, &mapping->pages, offset) > (uint64_t)found->bytes / 2)
			index_map_set(&marked, mapping->start, i);
	}
	g_autoptr(group) root = query_group(ledger, &(query){ .by = NESTING(DIMENSION_FUNCTION),
							      .label = label_marked,
							      .data = &marked });
	if (root->amount > 0)
		g_string_append_printf(found->text, " Most of it is in a mapping of %s.",
				       name_briefly(group_row(root, 0)->name));
}

/* Each of these goes on after the size. The scene is of the dump that the size is from. */

static void explain_huge(const scene *at, finding *found)
{
	g_string_append(
		found->text,
		" is in transparent huge pages, where one touched byte makes a whole 2 MiB resident.");
	append_mapper(found, at->ledger, offsetof(page_states, huge_bytes));
	finding_advise(
		found,
		"If that memory is used sparsely, try madvise(MADV_NOHUGEPAGE) or prctl(PR_SET_THP_DISABLE).");
}

static void explain_mapped_again(const scene *at, finding *found)
{
	g_string_append(
		found->text,
		" of RSS is memory that is mapped more than once, and so counted again. It takes no more RAM, and proportional bytes count each page once.");
	if (at->value != VALUE_PROPORTIONAL)
		scene_suggest(at, found, "summary --value proportional", at->dump);
}

static void explain_lazy_free(const scene *at, finding *found)
{
	g_string_append(
		found->text,
		" was given back with MADV_FREE. It is not a leak: such pages stay in RSS until the kernel needs them.");
	append_mapper(found, at->ledger, offsetof(page_states, lazy_free_bytes));
	finding_advise(found, "MADV_DONTNEED would lower RSS at once.");
}

static void explain_locked(const scene *at, finding *found)
{
	g_string_append(
		found->text,
		" is locked in RAM, so it is resident whether or not it is used, and the kernel cannot reclaim it.");
	append_mapper(found, at->ledger, offsetof(page_states, locked_bytes));
	finding_advise(
		found,
		"Lock less, or lock pages as they are touched, with MLOCK_ONFAULT or MCL_ONFAULT.");
}

static int64_t untouched_bytes(const group *row)
{
	return row ? row->amounts[VALUE_VIRTUAL] - row->amounts[VALUE_RESIDENT] : 0;
}

static void explain_page_tables(const scene *at, finding *found)
{
	g_string_append(found->text, " of page tables is in no RSS.");
	scene_suggest(at, found, "summary --value virtual", at->dump);
	if (at->files->choice.service) {
		g_string_append(
			found->text,
			" Each process has its own, even for shared pages, unless those are huge pages. If they grow, address space leaks.");
		return;
	}
	g_string_append(
		found->text,
		" So much usually means a leak of address space: mappings that were touched and never unmapped.");
	g_autoptr(group) root = scene_group(at, NESTING(DIMENSION_FUNCTION),
					    KINDS_BLOCKS | KINDS(KIND_MMAP) | KINDS(KIND_FILE));
	const group *most = NULL;
	for (size_t i = 0; i < group_row_count(root); i++)
		if (untouched_bytes(group_row(root, i)) > untouched_bytes(most))
			most = group_row(root, i);
	if (most)
		g_string_append_printf(found->text, " The most unused address space belongs to %s.",
				       name_briefly(most->name));
}

static void explain_open_files(const scene *at, finding *found)
{
	g_string_append(
		found->text,
		" is in memfd or tmpfs files that are open but not mapped. That is RAM, and a container pays for it, but it is in no RSS.");
	const GArray *files = at->ledger->dump->open_files;
	const dump_open_file *largest = NULL;
	for (size_t i = 0; i < files->len; i++)
		if (!largest ||
		    g_array_index(files, dump_open_file, i).size_bytes > largest->size_bytes)
			largest = &g_array_index(files, dump_open_file, i);
	if (largest)
		g_string_append_printf(found->text,
				       " %s is in %" G_GUINT64_FORMAT " file%s called %s.",
				       size_words(largest->size_bytes).text, largest->count,
				       largest->count == 1 ? "" : "s", name_briefly(largest->name));
	const runtime_area *area = largest ? runtime_area_of_mapping(largest->name) : NULL;
	if (area && area->advice_on_file) {
		finding_advise(found, "That file is the %s. %s", area->name, area->advice_on_file);
		return;
	}
	finding_advise(found, "Close each, and delete it if it has a path, once it is used.");
}

void finding_advise_on_sockets(finding *found)
{
	finding_advise(
		found,
		"Find the full queues with ss -tuxmp. Read or close those sockets, or cap their buffers with SO_SNDBUF and SO_RCVBUF.");
}

static void explain_sockets(const scene *at G_GNUC_UNUSED, finding *found)
{
	g_string_append(
		found->text,
		" is in socket buffers, as data that the program or its peers have yet to read. That is RAM, and a container pays for it, but it is in no RSS.");
	finding_advise_on_sockets(found);
}

typedef struct {
	size_t offset; /* Of the size, in dump_meta. */
	bool is_outside_rss;
	void (*explain)(const scene *at, finding *found);
} hidden_size;

static int64_t size_at(const scene *at, const hidden_size *about, size_t index)
{
	return (int64_t)G_STRUCT_MEMBER(uint64_t, &run_dump_at(at->files, index)->meta,
					about->offset);
}

/*
 * RSS chooses the peak, so what lies outside it is taken from where it is highest, if far higher.
 */
static size_t choose_dump(const scene *at, const hidden_size *about)
{
	size_t highest = at->dump;
	for (size_t i = 0; about->is_outside_rss && i < at->files->dumps->len; i++)
		if (size_at(at, about, i) > size_at(at, about, highest))
			highest = i;
	return size_at(at, about, at->dump) < size_at(at, about, highest) / 10 * 9 ? highest
										   : at->dump;
}

/* Huge pages are no cause where they are filled with objects that a finding has named. */
static bool are_full_of_objects(const scene *at, int64_t huge_bytes)
{
	int64_t named_bytes = 0;
	for (size_t i = 0; i < at->found->len; i++) {
		const finding *found = at->found->pdata[i];
		named_bytes += found->type ? found->bytes : 0;
	}
	return named_bytes > huge_bytes / 2;
}

static void detect_size(scene at, const hidden_size *about)
{
	size_t index = choose_dump(&at, about);
	const process_dump *file = run_dump_at(at.files, index);
	int64_t size_bytes = size_at(&at, about, index);
	if (size_bytes < notable_bytes((int64_t)dump_meta_footprint(
				 &file->meta, about->is_outside_rss ? at.value : VALUE_RESIDENT)))
		return;
	if (about->explain == explain_huge && are_full_of_objects(&at, size_bytes))
		return;
	g_autoptr(memory_ledger) other = NULL;
	if (index != at.dump &&
	    !(at.ledger = other = profile_ledger(at.ledger->profile, index, at.value, NULL, NULL)))
		return;
	at.dump = index;
	finding *found = other ? scene_add(&at, TOPIC_HIDDEN, size_bytes,
					   "With --at %" G_GUINT64_FORMAT ", %s", file->number,
					   size_format(size_bytes).text)
			       : scene_add(&at, TOPIC_HIDDEN, size_bytes, "%s",
					   size_format(size_bytes).text);
	about->explain(&at, found);
}

static const hidden_size hidden_sizes[] = {
	{ offsetof(dump_meta, pages.huge_bytes), false, explain_huge },
	{ offsetof(dump_meta, mapped_again_bytes), false, explain_mapped_again },
	{ offsetof(dump_meta, pages.lazy_free_bytes), false, explain_lazy_free },
	{ offsetof(dump_meta, pages.locked_bytes), false, explain_locked },
	{ offsetof(dump_meta, page_table_bytes), true, explain_page_tables },
	{ offsetof(dump_meta, socket_bytes), true, explain_sockets },
	{ offsetof(dump_meta, unmapped_shared_bytes), true, explain_open_files },
};

void detect_hidden(scene *at)
{
	for (size_t i = 0; i < G_N_ELEMENTS(hidden_sizes); i++)
		detect_size(*at, &hidden_sizes[i]);
}

void findings_add_outside_rss(GPtrArray *findings, const memory_ledger *ledger)
{
	scene at = { profile_run(ledger->profile), ledger->dump_index,
		     &ledger->dump->meta,          ledger,
		     .value = ledger->value,       .found = findings,
		     .sort = FINDINGS_OF_KERNEL };
	for (size_t i = 0; i < G_N_ELEMENTS(hidden_sizes); i++)
		if (hidden_sizes[i].is_outside_rss)
			detect_size(at, &hidden_sizes[i]);
}
