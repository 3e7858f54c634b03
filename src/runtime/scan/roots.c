#include "runtime/scan/roots.h"

#include "capture/glibc/thread.h"
#include "runtime/core/allocator.h"
#include "runtime/core/real_functions.h"
#include "runtime/scan/pages.h"
#include "runtime/track/missed.h"
#include "runtime/track/regions.h"
#include "runtime/track/shadow.h"
#include "runtime/track/thread.h"

#include <pthread.h>

extern void *__libc_stack_end;

/* The loader exports it for debuggers and sanitizers. The size includes the thread's block. */
void _dl_get_tls_static_info(size_t *size_bytes, size_t *alignment);
REAL_DECLARE(_dl_get_tls_static_info);

enum {
	MANY_HOLDERS = 8192,
	TOO_MANY_HOLDERS = 65536,
	ARRAY_PART_BYTES = 4096,
	SIGNAL_STACK_BYTES = 256 * 1024,
	JOINED_TID = -1,
};

typedef struct {
	reachability *found;
	const address_space *space;
	const pause_state *pause;
	block_holder holder; /* Of the words that are being read. */
	uintptr_t first_word;
	uint32_t last_bucket; /* Of the last block that was marked. */
	bool ran_out;
} root_search;

/* glibc points to the headers of free chunks, each of which begins in the block before it. */
static bool is_chunk_pointer(uintptr_t place, uintptr_t word, const indexed_block *block)
{
	return range_holds(code_ranges.libc, place) && allocator_is_glibc() &&
	       word != block->address && word % 16 == 0 &&
	       word + sizeof(word) >= block->address + indexed_bytes(block);
}

/*
 * Each word of a module's data is a holder, since only the analyzer knows where variables end. To
 * keep a large array from filling the dump, near words with blocks of one stack are taken together.
 */
static bool continues_last(const root_search *search, block_holder holder, uint32_t bucket)
{
	size_t count = search->found->holders.count;
	block_holder last = count ? search->found->holders.items[count - 1] : (block_holder){ 0 };
	if (last.type != holder.type || last.detail == holder.detail)
		return last.type == holder.type;
	return holder.type == HOLDER_VARIABLE && count > MANY_HOLDERS &&
	       last.detail >= search->first_word &&
	       (uint64_t)holder.detail - last.detail < ARRAY_PART_BYTES &&
	       (bucket == search->last_bucket || count > TOO_MANY_HOLDERS);
}

static void mark_words(root_search *search, const uintptr_t *words, size_t count)
{
	reachability *found = search->found;
	for (const uintptr_t *word = words; word < words + count && !search->ran_out; word++) {
		indexed_block *block = mark_find_unmarked(&found->marks, *word);
		if (!block || is_chunk_pointer((uintptr_t)word, *word, block))
			continue;
		block_holder holder = search->holder;
		if (holder.type == HOLDER_VARIABLE)
			holder.detail = (uintptr_t)word;
		uint32_t bucket = indexed_bucket(block);
		if (continues_last(search, holder, bucket) || VECTOR_PUSH(&found->holders, holder))
			mark_root(&found->marks, block, found->holders.count);
		else
			search->ran_out = true;
		search->last_bucket = bucket;
	}
}

/* A block is no root, whatever memory it lies in. */
static void mark_between_blocks(uintptr_t start, uintptr_t end, void *data)
{
	root_search *search = data;
	const block_index *index = &search->found->marks.index;
	for (uint32_t next = block_index_after(index, start); start < end; next++) {
		uintptr_t gap_end =
			next <= index->count ? smaller(index->blocks[next].address, end) : end;
		if (start < gap_end)
			mark_words(search, (const uintptr_t *)start,
				   (gap_end - start) / sizeof(uintptr_t));
		start = gap_end == end ? end : indexed_end(&index->blocks[next]);
	}
}

static void mark_content(root_search *search, uintptr_t start, uintptr_t end)
{
	const address_space *space = search->space;
	start -= start % sizeof(uintptr_t);
	for (size_t i = address_space_piece_after(space, start);
	     i < space->pieces.count && space->pieces.items[i].start < end; i++) {
		const piece *part = &space->pieces.items[i];
		if (mapping_has_content(&space->mappings.items[part->mapping]))
			pages_visit(space->target.pagemap, larger(start, part->start),
				    smaller(end, part->end), mark_between_blocks, search);
	}
}

/* Returns the first of the allocator's thread-local variables in a range, or its empty end. */
static address_range first_allocator_locals(const root_search *search, address_range within)
{
	address_range first = { within.end, within.end };
	for (size_t i = 0; !allocator_is_glibc() && i < search->pause->threads.count; i++) {
		address_range locals =
			allocator_thread_locals(search->pause->threads.items[i].thread_pointer);
		if (larger(locals.start, within.start) < smaller(locals.end, first.start))
			first = locals;
	}
	return first;
}

/*
 * Like its other variables, the allocator's thread-local ones are no roots. jemalloc's hold
 * addresses that are rounded down to 1 GiB, where a block may happen to lie.
 */
static void mark_range(root_search *search, block_holder holder, uintptr_t start, uintptr_t end)
{
	search->holder = holder;
	search->first_word = start - start % sizeof(uintptr_t);
	while (start < end) {
		address_range skipped =
			first_allocator_locals(search, (address_range){ start, end });
		mark_content(search, start, skipped.start);
		start = skipped.end;
	}
}

/* Returns how far a thread's pointer is above glibc's record of it. It is the same for all. */
static size_t thread_pointer_offset(void)
{
	return (uintptr_t)__builtin_thread_pointer() - pthread_self();
}

static void mark_thread_locals(root_search *search, uintptr_t pointer)
{
	block_holder holder = { .type = HOLDER_THREAD_LOCAL };
	size_t size_bytes = THREAD_POINTER_BYTES, alignment;
	if (LOAD(real__dl_get_tls_static_info.address))
		REAL(_dl_get_tls_static_info)(&size_bytes, &alignment);
	const uintptr_t *table_place = (const uintptr_t *)pointer + THREAD_POINTER_TABLE_WORD;
	if (!system_can_read(table_place))
		return;
	uintptr_t end = pointer + (ARCH_HAS_TLS_ABOVE_POINTER ? size_bytes : THREAD_POINTER_BYTES);
	mark_range(search, holder, end - size_bytes - thread_pointer_offset(), end);
	/*
	 * The main thread's table of each library's variables is no heap block. Its length precedes
	 * it.
	 */
	const uintptr_t *libraries = (const uintptr_t *)*table_place;
	if (system_can_read(libraries - 2) && libraries[-2] < UINT16_MAX)
		mark_range(search, holder, (uintptr_t)libraries,
			   (uintptr_t)(libraries + 2 * (libraries[-2] + 1)));
}

static void mark_registers(root_search *search, size_t number)
{
	const paused_thread *thread = &search->pause->threads.items[number];
	search->holder = (block_holder){ HOLDER_STACK, number };
	if (thread->word_count)
		mark_words(search, &search->pause->words.items[thread->first_word],
			   thread->word_count);
	/* The stack may itself be a block; or the one that the runtime gave for signal handlers. */
	mark_words(search, &(uintptr_t){ thread->sp + RED_ZONE_BYTES }, 1);
	size_t index = address_space_piece_after(search->space, thread->sp);
	const piece *part = &search->space->pieces.items[index];
	if (index < search->space->pieces.count && part->start <= thread->sp &&
	    part->kind == KIND_PROFILER)
		mark_range(search, search->holder, thread->sp,
			   smaller(part->end, thread->sp + SIGNAL_STACK_BYTES));
}

/*
 * glibc keeps the stacks of ended threads, whose frames and variables are dead. The thread's block
 * still holds its table of libraries and, until it is joined, its result.
 */
static bool mark_if_ended(root_search *search, const piece *part)
{
	const uintptr_t *block = (const uintptr_t *)part->end - THREAD_BLOCK_WORDS;
	for (uintptr_t lowest = larger(part->start, part->end - THREAD_BLOCK_REACH_BYTES);
	     (uintptr_t)block >= lowest; block -= THREAD_BLOCK_ALIGNMENT_WORDS) {
		if (!address_space_resident_bytes(search->space, (uintptr_t)block,
						  (uintptr_t)(block + 1)) ||
		    (intptr_t)block[THREAD_BLOCK_SIGN_WORD] != THREAD_BLOCK_SIGN ||
		    !thread_block_stack(block, (uintptr_t)block).extent.end)
			continue;
		block_holder holder = { .type = HOLDER_THREAD_LOCAL };
		uintptr_t pointer = (uintptr_t)block + thread_pointer_offset();
		uintptr_t table_place = pointer + THREAD_POINTER_TABLE_WORD * sizeof(uintptr_t);
		if ((pid_t)block[THREAD_BLOCK_TID_WORD] == JOINED_TID)
			mark_range(search, holder, table_place, table_place + sizeof(uintptr_t));
		else
			mark_range(search, holder, (uintptr_t)block,
				   ARCH_HAS_TLS_ABOVE_POINTER ? pointer + THREAD_POINTER_BYTES
							      : part->end);
		return true;
	}
	return false;
}

/* A thread that runs on another stack may have frames anywhere in its own. */
static void mark_stack(root_search *search, const piece *part)
{
	address_range extent = { part->start, part->end };
	bool is_main = range_holds(extent, (uintptr_t)__libc_stack_end);
	block_holder holder = { .type = HOLDER_ANONYMOUS };
	for (size_t i = 0; i < search->pause->threads.count; i++) {
		const paused_thread *thread = &search->pause->threads.items[i];
		if (range_holds(extent, thread->thread_pointer) ||
		    (is_main && thread->tid == search->pause->pid)) {
			holder = (block_holder){ HOLDER_STACK, i };
			extent.start = range_holds(extent, thread->sp) ? thread->sp : extent.start;
			break;
		}
	}
	if (holder.type == HOLDER_STACK || !mark_if_ended(search, part))
		mark_range(search, holder, extent.start, extent.end);
}

/* Until a new thread runs, only the runtime has its argument. */
static void mark_thread_arguments(root_search *search)
{
	search->holder = (block_holder){ .type = HOLDER_THREAD_LOCAL };
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older))
		if (state->is_watched)
			mark_words(search, &(uintptr_t){ (uintptr_t)state->start_argument }, 1);
}

static void mark_other_piece(root_search *search, const piece *part)
{
	block_holder holder = { part->bucket ? HOLDER_MAPPING : HOLDER_ANONYMOUS, part->bucket };
	if (part->kind == KIND_MMAP || part->kind == KIND_FILE || part->kind == KIND_UNKNOWN)
		mark_range(search, holder, part->start, part->end);
}

static bool is_allocators_own(uint32_t bucket)
{
	for (uint32_t node = LOAD(bucket_at(bucket)->node); node != NODE_ROOT;
	     node = node_at(node)->parent)
		if (range_holds(code_ranges.allocator, node_at(node)->address))
			return true;
	return false;
}

static bool is_from_before_fork(uint32_t bucket)
{
	return bucket <= bucket_last_inherited;
}

static bool is_abandoned(uint32_t bucket)
{
	return interpreter_in_use()->abandons_blocks_of(
		node_at(LOAD(bucket_at(bucket)->node))->address);
}

/* Gives a holder to the blocks of some buckets that no root has reached, and to what they hold. */
static void mark_remaining(root_search *search, holder_type type, bool (*is_held)(uint32_t bucket))
{
	const block_index *index = &search->found->marks.index;
	search->holder = (block_holder){ .type = type };
	for (uint32_t number = 1; number <= index->count; number++)
		if (!index->blocks[number].mark && is_held(indexed_bucket(&index->blocks[number])))
			mark_words(search, &(uintptr_t){ index->blocks[number].address }, 1);
	mark_spread(&search->found->marks);
}

static void mark_variables(root_search *search, const piece *part)
{
	if (part->kind == KIND_BINARY &&
	    search->space->mappings.items[part->mapping].permissions[2] != 'x' &&
	    !range_holds(code_ranges.allocator, part->start))
		mark_range(search, (block_holder){ .type = HOLDER_VARIABLE }, part->start,
			   part->end);
}

/* The main thread's thread-local storage is in the loader's last page, if that has room. */
static bool is_loaders_end(const piece *part)
{
	return part->kind == KIND_BINARY && part->end == code_ranges.loader.end;
}

/* Of equally near roots the first wins, so those that say the most to a reader come first. */
bool roots_mark(reachability *found, const address_space *space, const pause_state *pause,
		const unforked_roots *unforked, bool is_at_exit)
{
	root_search search = { found, space, .pause = pause };
	const piece *first = space->pieces.items, *end = first + space->pieces.count;
	for (const piece *part = first; part < end; part++)
		if (!is_loaders_end(part))
			mark_variables(&search, part);
	for (size_t i = 0; i < pause->threads.count; i++)
		mark_thread_locals(&search, pause->threads.items[i].thread_pointer);
	for (const piece *part = first; part < end; part++)
		(is_loaders_end(part) ? mark_variables : mark_other_piece)(&search, part);
	for (const piece *part = first; part < end; part++)
		if (part->kind == KIND_STACK)
			mark_stack(&search, part);
	for (size_t i = 0; i < pause->threads.count; i++)
		mark_registers(&search, i);
	mark_thread_arguments(&search);

	search.holder = (block_holder){ .type = HOLDER_EPOLL };
	if (unforked->epoll_words.count)
		mark_words(&search, unforked->epoll_words.items, unforked->epoll_words.count);
	address_range block;
	for (size_t i = 0; missed_block(i, &block); i++)
		mark_range(&search, (block_holder){ .type = HOLDER_UNRECORDED }, block.start,
			   block.end);
	mark_spread(&found->marks);
	/* Its variables are no roots, since they keep stale pointers to blocks that it gave out. */
	if (!allocator_is_glibc())
		mark_remaining(&search, HOLDER_ALLOCATOR, is_allocators_own);
	/* The registers of the parent's other threads are gone, and their stacks may be reused. */
	if (bucket_last_inherited)
		mark_remaining(&search, HOLDER_BEFORE_FORK, is_from_before_fork);
	const interpreter_table *in_use = interpreter_in_use();
	if (in_use && in_use->abandons_blocks_of && is_at_exit)
		mark_remaining(&search, HOLDER_INTERPRETER, is_abandoned);
	return !search.ran_out;
}
