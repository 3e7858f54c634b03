/* Targets for core files, and for the heaps in them. */
#include "fuzz.h"

#include "control/snapshot_core.h"
#include "run/parse/dump.h"

#include <elf.h>
#include <string.h>
#include <sys/procfs.h>
#include <unistd.h>

/* A core that can be read gives a dump that can be read. */
void fuzz_core(const char *text, size_t size_bytes)
{
	fuzz_empty_folder();
	g_autofree char *core = fuzz_path("core"), *folder = fuzz_path("run");
	fuzz_write(core, text, size_bytes);
	g_autoptr(GError) error = NULL;
	g_autofree char *path = snapshot_core(core, fuzz_folder(), folder, true, &error);
	if (!fuzz_check(path, &error))
		return;
	g_autoptr(dump) loaded = dump_load(path, DUMP_WHOLE, &error);
	g_assert_no_error(error);
}

/* The pages of a small process, and their addresses. libc's data has the main arena. */
enum {
	LIBC_CODE,
	LIBC_DATA,
	MAIN_HEAP,
	MAPPED_BLOCK,
	THREAD_HEAP,
	PAGE_COUNT
};
static const uint64_t addresses[PAGE_COUNT] = { 0x400000, 0x410000, 0x500000, 0x600000, 0x8000000 };

/* Places in a page, in words. glibc's struct malloc_state has its bins 14 words in. */
enum {
	PAGE_WORDS = 512,
	ARENA_TOP = 12,
	ARENA_BINS = 14,
	ARENA_NEXT = 270,
	ARENA_SYSTEM_BYTES = 273,
	THREAD_ARENA = 6,
	THREAD_FIRST_CHUNK = 282,
	TOP_CHUNK = 480,
};

typedef uint64_t page_words[PAGE_WORDS];

/* Each block but the first, which has a tcache's size, points to the next. */
static void fill_heap(page_words page, uint64_t address, size_t first, uint64_t flags)
{
	for (size_t at = first, words; at < TOP_CHUNK; at += words) {
		words = at == first ? 82 : TOP_CHUNK - at < 10 ? TOP_CHUNK - at : 4 + at % 4;
		page[at + 1] = words * 8 | flags;
		page[at + 2] = at == first ? 0 : address + (at + words + 2) * 8;
	}
	page[TOP_CHUNK + 1] = (uint64_t)(PAGE_WORDS - TOP_CHUNK) * 8 | 1;
}

static void fill_arena(uint64_t *arena, uint64_t address, uint64_t heap)
{
	arena[ARENA_TOP] = heap + (uint64_t)TOP_CHUNK * 8;
	for (size_t bin = ARENA_BINS; bin < ARENA_BINS + 2 * 127; bin += 2)
		arena[bin] = arena[bin + 1] = address + (bin - 2) * 8;
	arena[ARENA_NEXT] = addresses[LIBC_DATA];
	arena[ARENA_SYSTEM_BYTES] = sizeof(page_words);
}

static Elf64_Ehdr elf_header(Elf64_Half type, Elf64_Half segment_count)
{
	extern const Elf64_Ehdr __ehdr_start;
	Elf64_Ehdr header = { .e_type = type,
			      .e_machine = __ehdr_start.e_machine,
			      .e_phoff = sizeof(header),
			      .e_phnum = segment_count };
	memcpy(header.e_ident, __ehdr_start.e_ident, EI_NIDENT);
	return header;
}

static void fill_pages(page_words *pages, uint64_t page_bytes)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
	} libc = { elf_header(ET_DYN, 2),
		   { { PT_LOAD, PF_R | PF_X, .p_filesz = page_bytes, .p_memsz = page_bytes },
		     { PT_LOAD, PF_R | PF_W, page_bytes,
		       addresses[LIBC_DATA] - addresses[LIBC_CODE], .p_filesz = page_bytes,
		       .p_memsz = page_bytes } } };
	memcpy(pages[LIBC_CODE], &libc, sizeof(libc));
	fill_arena(pages[LIBC_DATA], addresses[LIBC_DATA], addresses[MAIN_HEAP]);
	pages[LIBC_DATA][PAGE_WORDS - 1] = addresses[MAIN_HEAP] + 100 * sizeof(uint64_t);
	fill_heap(pages[MAIN_HEAP], addresses[MAIN_HEAP], 0, 1);
	pages[MAPPED_BLOCK][1] = page_bytes | 2;

	uint64_t *heap = pages[THREAD_HEAP];
	heap[0] = addresses[THREAD_HEAP] + THREAD_ARENA * sizeof(uint64_t);
	heap[2] = heap[3] = page_bytes;
	fill_arena(heap + THREAD_ARENA, heap[0], addresses[THREAD_HEAP]);
	fill_heap(heap, addresses[THREAD_HEAP], THREAD_FIRST_CHUNK, 5);
}

static void add_note(GByteArray *core, uint32_t type, const void *value, uint32_t size_bytes)
{
	g_byte_array_append(core, (const guint8 *)&(Elf64_Nhdr){ 0, size_bytes, type },
			    sizeof(Elf64_Nhdr));
	g_byte_array_append(core, value, size_bytes);
}

static void add_notes(GByteArray *core, uint64_t page_bytes)
{
	add_note(core, NT_PRSTATUS, &(struct elf_prstatus){ .pr_pid = 7 },
		 sizeof(struct elf_prstatus));
	add_note(core, NT_PRPSINFO, &(struct elf_prpsinfo){ .pr_pid = 7, .pr_fname = "app" },
		 sizeof(struct elf_prpsinfo));
	struct {
		uint64_t words[8];
		char paths[32];
	} files = { { 2, page_bytes, addresses[LIBC_CODE], addresses[LIBC_CODE] + page_bytes, 0,
		      addresses[LIBC_DATA], addresses[LIBC_DATA] + page_bytes, 1 },
		    "/none/libc.so.6\0/none/libc.so.6" };
	add_note(core, NT_FILE, &files, sizeof(files));
}

/*
 * Each word of the input that is not 0 takes the place of one in a sound heap, from libc's data on.
 */
void fuzz_chunks(const char *text, size_t size_bytes)
{
	uint64_t page_bytes = getpagesize();
	page_words pages[PAGE_COUNT] = { 0 };
	fill_pages(pages, page_bytes);
	for (size_t i = 0; i < MIN(size_bytes / 8, (size_t)(PAGE_COUNT - 1) * PAGE_WORDS); i++) {
		uint64_t word, *place = &pages[LIBC_DATA + i / PAGE_WORDS][i % PAGE_WORDS];
		memcpy(&word, text + i * 8, sizeof(word));
		*place = word ?: *place;
	}

	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[PAGE_COUNT + 1];
	} head = { .header = elf_header(ET_CORE, PAGE_COUNT + 1) };
	g_autoptr(GByteArray) core = g_byte_array_new();
	g_byte_array_set_size(core, sizeof(head));
	add_notes(core, page_bytes);
	head.segments[PAGE_COUNT] = (Elf64_Phdr){ PT_NOTE, .p_offset = sizeof(head),
						  .p_filesz = core->len - sizeof(head) };
	for (size_t i = 0; i < PAGE_COUNT; i++) {
		head.segments[i] = (Elf64_Phdr){ PT_LOAD,
						 PF_R | (i == LIBC_CODE ? PF_X : PF_W),
						 core->len,
						 addresses[i],
						 .p_filesz = page_bytes,
						 .p_memsz = page_bytes };
		g_byte_array_set_size(core, core->len + page_bytes);
		memset(core->data + core->len - page_bytes, 0, page_bytes);
		memcpy(core->data + core->len - page_bytes, pages[i], sizeof(page_words));
	}
	memcpy(core->data, &head, sizeof(head));
	fuzz_core((const char *)core->data, core->len);
}
