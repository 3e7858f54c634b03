/*
 * HotSpot describes its own variables and fields in a table for debuggers, gHotSpotVMStructs. That
 * leads to the heap and the code cache. The metaspace is not in it, but its two contexts are known
 * by the names that they point to. One pass over the library's variables finds all of these, so it
 * needs no symbols.
 */
#include "capture/space/hotspot.h"

#include "capture/space/recognize.h"
#include "capture/sys/system.h"
#include "format/hotspot.h"

#include <string.h>

enum {
	/* The words of a VMStructEntry. */
	ENTRY_TYPE,
	ENTRY_FIELD,
	ENTRY_IS_STATIC = 3,
	ENTRY_OFFSET,
	ENTRY_ADDRESS,
	ENTRY_WORDS,
};

enum {
	FIELD_HEAP,
	FIELD_RESERVED,
	FIELD_CODE_START,
	FIELD_CODE_END,
	FIELD_BARRIERS,
	FIELD_LOADERS,
	FIELD_COUNT,
};

enum {
	NAME_BYTES = 24,
	/* So much of the heap's object, and of each that it points to, is searched for tables. */
	HEAP_WORDS = 768,
	PART_WORDS = 32,
	TABLE_LIMIT = 16,
	NODE_LIMIT = 4096,
};

static const struct {
	char type[NAME_BYTES], field[NAME_BYTES];
} fields[FIELD_COUNT] = {
	{ "Universe", "_collectedHeap" }, { "CollectedHeap", "_reserved" },
	{ "CodeCache", "_low_bound" },    { "CodeCache", "_high_bound" },
	{ "BarrierSet", "_barrier_set" }, { "ClassLoaderDataGraph", "_head" },
};

static const char context_names[][NAME_BYTES] = { "non-class-space", "class-space" };

/* None of this changes once the JVM has its first class loader. */
typedef struct {
	address_range library, heap, tables[TABLE_LIMIT];
	uintptr_t values[FIELD_COUNT]; /* Those of the variables, and the offsets of the fields. */
	uintptr_t node_lists[COUNT_OF(context_names)];
	size_t table_count;
	bool is_final; /* It was found after that. */
} jvm_layout;

static bool is_within(address_range range, uintptr_t address)
{
	return address >= range.start && address < range.end;
}

/* Returns 0 where it cannot be read. */
static uintptr_t read_word(address_space *space, uintptr_t address)
{
	uintptr_t word;
	return address % sizeof(word) || !recognize_read(space, address, &word, sizeof(word))
		       ? 0
		       : word;
}

static bool read_name(address_space *space, const jvm_layout *jvm, uintptr_t address,
		      char name[static NAME_BYTES])
{
	return is_within(jvm->library, address) && recognize_read(space, address, name, NAME_BYTES);
}

static void try_entry(address_space *space, jvm_layout *jvm, const uintptr_t *entry)
{
	char type[NAME_BYTES], field[NAME_BYTES];
	bool is_static =
		entry[ENTRY_IS_STATIC] == 1 && is_within(jvm->library, entry[ENTRY_ADDRESS]);
	if ((!is_static && (entry[ENTRY_IS_STATIC] || entry[ENTRY_ADDRESS])) ||
	    !is_within(jvm->library, entry[ENTRY_TYPE]) ||
	    !read_name(space, jvm, entry[ENTRY_FIELD], field))
		return;
	for (size_t i = 0; i < FIELD_COUNT; i++)
		if (strncmp(field, fields[i].field, NAME_BYTES) == 0 &&
		    read_name(space, jvm, entry[ENTRY_TYPE], type) &&
		    strncmp(type, fields[i].type, NAME_BYTES) == 0)
			jvm->values[i] = is_static ? read_word(space, entry[ENTRY_ADDRESS])
						   : entry[ENTRY_OFFSET];
}

/* A MetaspaceContext begins with its name and its list. That has a vtable, the name and a node. */
static void try_context(address_space *space, jvm_layout *jvm, uintptr_t context)
{
	char name[NAME_BYTES];
	uintptr_t text = is_within(jvm->library, context) ? 0 : read_word(space, context);
	if (!is_within(jvm->library, text))
		return;
	uintptr_t list = read_word(space, context + sizeof(uintptr_t));
	if (read_word(space, list + sizeof(uintptr_t)) != text ||
	    !read_name(space, jvm, text, name))
		return;
	for (size_t i = 0; i < COUNT_OF(context_names); i++)
		if (strncmp(name, context_names[i], NAME_BYTES) == 0)
			jvm->node_lists[i] = list + 2 * sizeof(uintptr_t);
}

static void search_variables(address_space *space, jvm_layout *jvm, address_range range)
{
	/* Each turn keeps the last words of the one before, since an entry may lie across both. */
	static uintptr_t words[ENTRY_WORDS + MEMORY_READ_LIMIT / sizeof(uintptr_t)];
	for (uintptr_t at = range.start; at < range.end; at += MEMORY_READ_LIMIT) {
		memcpy(words, words + COUNT_OF(words) - ENTRY_WORDS, ENTRY_WORDS * sizeof(*words));
		if (!recognize_read(space, at, words + ENTRY_WORDS, MEMORY_READ_LIMIT))
			memset(words, 0, sizeof(words));
		for (size_t i = ENTRY_WORDS; i < COUNT_OF(words); i++) {
			try_entry(space, jvm, &words[i + 1 - ENTRY_WORDS]);
			try_context(space, jvm, words[i]);
		}
	}
}

/*
 * A collector's large tables have a byte for each 512 of the heap, or one or two bits for each
 * word. It notes a table's start beside its end, its bytes or its words.
 */
static void try_table(jvm_layout *jvm, uintptr_t start, uintptr_t bound)
{
	uint64_t heap_bytes = jvm->heap.end - jvm->heap.start;
	const uint64_t sizes[] = { bound - start, bound, bound * sizeof(uintptr_t) };
	if (!start || start % page_size() || is_within(jvm->heap, start))
		return;
	for (size_t i = 0; i < jvm->table_count; i++)
		if (jvm->tables[i].start == start)
			return;
	for (size_t i = 0; i < COUNT_OF(sizes) && jvm->table_count < TABLE_LIMIT; i++)
		if (sizes[i] - heap_bytes / 512 <= page_size() ||
		    sizes[i] - heap_bytes / 64 <= page_size() ||
		    sizes[i] - heap_bytes / 32 <= page_size()) {
			jvm->tables[jvm->table_count++] =
				(address_range){ start, page_ceiling(start + sizes[i]) };
			return;
		}
}

static void search_tables(address_space *space, jvm_layout *jvm, uintptr_t object, size_t count,
			  bool follows)
{
	uintptr_t part[PART_WORDS], last = 0;
	for (size_t i = 0; i < count; i++) {
		if (i % PART_WORDS == 0 &&
		    !recognize_read(space, object + i * sizeof(*part), part, sizeof(part)))
			return;
		uintptr_t word = part[i % PART_WORDS];
		try_table(jvm, last, word);
		try_table(jvm, word, last);
		if (follows && !is_within(jvm->library, word) && !is_within(jvm->heap, word))
			search_tables(space, jvm, word, PART_WORDS, false);
		last = word;
	}
}

static void search(address_space *space, jvm_layout *jvm)
{
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		if (area->permissions[1] == 'w' && is_within(jvm->library, area->start))
			search_variables(space, jvm,
					 (address_range){ area->start,
							  smaller(area->end, jvm->library.end) });
	}
	uintptr_t heap = jvm->values[FIELD_HEAP], region = heap + jvm->values[FIELD_RESERVED];
	if (!heap)
		return;

	/* It is a start and a count of words. ZGC leaves it empty, and its heap is a named file. */
	jvm->heap.start = read_word(space, region);
	jvm->heap.end =
		jvm->heap.start + read_word(space, region + sizeof(uintptr_t)) * sizeof(uintptr_t);
	if (jvm->heap.start < jvm->heap.end) {
		search_tables(space, jvm, heap, HEAP_WORDS, true);
		search_tables(space, jvm, jvm->values[FIELD_BARRIERS], PART_WORDS, true);
	}
}

static void name_area(address_space *space, address_range range, const char *name)
{
	if (range.start && (range.start | range.end) % page_size() == 0)
		address_space_claim(
			space, LAYER_NAMED,
			(claim){ range.start, range.end, KIND_MMAP,
				 .owner = address_space_keep_text(space, name, strlen(name)) });
}

static address_range find_library(const address_space *space)
{
	for (size_t i = 0; i < space->layers[LAYER_RECOGNIZED].count; i++) {
		const claim *binary = &space->layers[LAYER_RECOGNIZED].items[i];
		const char *slash = strrchr(address_space_text(space, binary->owner), '/');
		if (slash && strcmp(slash, "/libjvm.so") == 0)
			return (address_range){ binary->start, binary->end };
	}
	return (address_range){ 0 };
}

void hotspot_name_areas(address_space *space)
{
	static jvm_layout jvm;
	address_range library = find_library(space);
	if (!library.start)
		return;
	if (!space->target.is_own || jvm.library.start != library.start)
		jvm = (jvm_layout){ .library = library };
	if (!jvm.is_final) {
		jvm.is_final = jvm.values[FIELD_LOADERS] != 0;
		search(space, &jvm);
	}

	name_area(space, jvm.heap, HOTSPOT_HEAP);
	name_area(space,
		  (address_range){ jvm.values[FIELD_CODE_START], jvm.values[FIELD_CODE_END] },
		  HOTSPOT_CODE);
	for (size_t i = 0; i < jvm.table_count; i++)
		name_area(space, jvm.tables[i], HOTSPOT_COLLECTOR);
	for (size_t i = 0; i < COUNT_OF(jvm.node_lists); i++) {
		struct {
			uintptr_t next, start, size_bytes;
		} node = { .next = read_word(space, jvm.node_lists[i]) };
		for (size_t count = 0;
		     count < NODE_LIMIT && recognize_read(space, node.next, &node, sizeof(node));
		     count++)
			name_area(space,
				  (address_range){ node.start, node.start + node.size_bytes },
				  HOTSPOT_METASPACE);
	}
}
