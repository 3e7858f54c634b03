#include "runtime/script/script_frames.h"

#include "capture/sys/arena.h"
#include "capture/write/dump_text.h"
#include "format/packed.h"
#include "runtime/unwind/stack_tree.h"
#include "runtime/unwind/unwind.h"

#include <string.h>

enum {
	CHAIN_COUNT = 4096,
	FRAME_LIMIT = 1 << 20
};

typedef struct shared_name {
	struct shared_name *next;
	char text[];
} shared_name;

typedef struct {
	const char *_Atomic function; /* It is set last. */
	const char *file;
	uint32_t line, next;
	uint32_t written_in; /* The dump that has it, or 0. Only the thread that dumps uses it. */
	bool is_own;
} script_frame;

/* The names and the frames are each in a hash table with chains. */
static struct {
	shared_name *_Atomic names[CHAIN_COUNT];
	_Atomic uint32_t chains[CHAIN_COUNT];
	table frames;
} scripts;
TABLE_ROOT(scripts);

static script_frame *frame_at(uint32_t number)
{
	return table_at(&scripts.frames, number, sizeof(script_frame));
}

static bool is_full(void)
{
	return table_last(&scripts.frames) >= FRAME_LIMIT || LOAD(stack_tree.is_closed);
}

const char *script_name(const char *text)
{
	size_t length = strlen(text);
	uint32_t hash = text_hash(text, length);
	shared_name *_Atomic *chain = &scripts.names[hash % CHAIN_COUNT];
	shared_name *name = LOAD(*chain);
	while (name && strcmp(name->text, text) != 0)
		name = name->next;
	if (name)
		return name->text;
	if (is_full() || !(name = arena_take(sizeof(*name) + length + 1)))
		return NULL;
	memcpy(name->text, text, length + 1);
	while (!atomic_compare_exchange_weak(chain, &name->next, name))
		continue;
	return name->text;
}

uint64_t script_frame_address(const char *function, const char *file, uint32_t line, bool is_own)
{
	if (!function || !file)
		return 0;
	_Atomic uint32_t *chain =
		&scripts.chains[key_mix((uintptr_t)function, (uintptr_t)file + line) % CHAIN_COUNT];
	uint32_t number = LOAD(*chain);
	for (; number; number = frame_at(number)->next) {
		const script_frame *known = frame_at(number);
		if (known->line == line && known->file == file && LOAD(known->function) == function)
			return MADE_UP_FRAME(MADE_UP_SCRIPTS + number);
	}
	if (is_full() || !(number = table_add(&scripts.frames, sizeof(script_frame))))
		return 0;
	script_frame *added = frame_at(number);
	added->file = file;
	added->line = line;
	added->is_own = is_own;
	STORE(added->function, function);
	while (!atomic_compare_exchange_weak(chain, &added->next, number))
		continue;
	return MADE_UP_FRAME(MADE_UP_SCRIPTS + number);
}

bool script_frame_is_own(uint64_t address)
{
	return address > MADE_UP_FRAME(MADE_UP_SCRIPTS) &&
	       frame_at((address - MADE_UP_FRAME(MADE_UP_SCRIPTS)) / 16)->is_own;
}

bool script_frame_find(uint64_t address, script_place *place)
{
	uint64_t number = (address - MADE_UP_FRAME(MADE_UP_SCRIPTS)) / 16;
	if (!number || number > table_last(&scripts.frames))
		return false;
	const script_frame *frame = frame_at((uint32_t)number);
	*place = (script_place){ LOAD(frame->function), frame->file, frame->line, frame->is_own };
	return true;
}

void script_frames_write_names(output *out, uintptr_t interpreter, uint32_t attempt)
{
	static const char *sources[PACKED_SOURCE_SLOTS];
	uint64_t last_address = 0;
	for (uint32_t number = 1, last = table_last(&scripts.frames); number <= last; number++) {
		script_frame *frame = frame_at(number);
		if (frame->written_in || !LOAD(frame->function))
			continue;
		frame->written_in = attempt;
		if (!last_address) {
			RESET(sources);
			output_format(out, "interpreter %lx\n", interpreter);
		}
		size_t slot = key_mix((uintptr_t)frame->file, 0) % PACKED_SOURCE_SLOTS;
		if (sources[slot] != frame->file) {
			sources[slot] = frame->file;
			output_decimal(out, "source ", slot);
			output_text_line(out, " ", frame->file);
		}
		uint64_t address = MADE_UP_FRAME(MADE_UP_SCRIPTS + number);
		output_hex(out, "line ", address - last_address);
		output_decimal(out, " ", slot);
		output_decimal(out, " ", frame->line);
		output_text_line(out, " ", LOAD(frame->function));
		last_address = address;
	}
}

void script_frames_unmark(uint32_t attempt)
{
	for (uint32_t number = 1; number <= table_last(&scripts.frames); number++)
		if (frame_at(number)->written_in >= attempt)
			frame_at(number)->written_in = 0;
}
