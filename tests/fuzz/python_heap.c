/*
 * Damages the heap of a real Python and reads it. A heap that the fuzzer wrote whole would hardly
 * ever have an object, so the input is a list of changes. $FUZZ_PYTHON may name the interpreter.
 */
#include "control/snapshot_dump.h"
#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* It waits for the end of its input, which comes when the fuzzer exits. */
#define PROGRAM                                                                                    \
	"import _functools, _collections, _thread, _weakref, gc, posix\n"                          \
	"gc.disable()\n"                                                                           \
	"class Item:\n"                                                                            \
	"    def __init__(self): self.me = self; self.rows = [{1: 'é'}, {2.5}, bytearray(9)]\n"   \
	"class Slotted(int): pass\n"                                                               \
	"def fail(item):\n"                                                                        \
	"    try: raise ValueError(item)\n"                                                        \
	"    except ValueError as error: yield error, lambda: item\n"                              \
	"local, kept = _thread._local(), _collections.deque()\n"                                   \
	"local.item = Item()\n"                                                                    \
	"for i in range(300):\n"                                                                   \
	"    made = fail(Item())\n"                                                                \
	"    kept.append((made, next(made), _weakref.ref(Item()), Slotted(i)))\n"                  \
	"def wait(item): posix.write(1, b'r'); posix.read(0, 1); posix._exit(0)\n"                 \
	"wait(Item())\n"

typedef struct {
	uint64_t address, value;
} word;

typedef struct {
	uint32_t place, operand;
	uint8_t way;
} __attribute__((packed)) change;

static struct {
	GPid pid;
	int memory;
	GArray *words; /* Of word: those of its writable memory that are not 0. */
} python;

static void list_words(uint64_t start, uint64_t end)
{
	g_autofree uint64_t *values = g_malloc0(end - start);
	g_assert(pread(python.memory, values, end - start, (off_t)start) >= 0);
	for (size_t i = 0; i < (end - start) / sizeof(*values); i++)
		if (values[i])
			g_array_append_vals(python.words,
					    &(word){ start + i * sizeof(*values), values[i] }, 1);
}

static void start_python(void)
{
	const char *arguments[] = {
		g_getenv("FUZZ_PYTHON") ?: "/usr/bin/python3", "-I", "-S", "-c", PROGRAM, NULL
	};
	int input, printed;
	char ready;
	g_assert(g_spawn_async_with_pipes(NULL, (char **)arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
					  NULL, NULL, &python.pid, &input, &printed, NULL, NULL));
	g_assert(read(printed, &ready, 1) == 1);
	g_autofree char *memory = g_strdup_printf("/proc/%d/mem", python.pid);
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", python.pid), *maps = NULL;
	python.memory = open(memory, O_RDWR | O_CLOEXEC);
	python.words = g_array_new(FALSE, FALSE, sizeof(word));
	g_assert(python.memory >= 0 && g_file_get_contents(path, &maps, NULL, NULL));
	g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
	for (char **line = lines; *line; line++) {
		char *rest;
		uint64_t start = g_ascii_strtoull(*line, &rest, 16);
		if (strstr(*line, " rw-p ") && !strstr(*line, "[stack]"))
			list_words(start, g_ascii_strtoull(rest + 1, NULL, 16));
	}
}

static const word *word_at(uint32_t place)
{
	return &g_array_index(python.words, word, place % python.words->len);
}

static uint64_t damage(const change *asked)
{
	const word *old = word_at(asked->place), *other = word_at(asked->operand);
	const uint64_t values[] = {
		0,
		other->value,
		other->address & -UINT64_C(16),
		word_at(asked->place + asked->operand % 64)->value,
		old->address - asked->operand % 32 * sizeof(uint64_t),
		old->value ^ UINT64_C(1) << asked->operand % 64,
		asked->operand,
		-(uint64_t)(asked->operand % 256),
	};
	return values[asked->way % G_N_ELEMENTS(values)];
}

static void write_word(uint64_t address, uint64_t value)
{
	g_assert(pwrite(python.memory, &value, sizeof(value), (off_t)address) == sizeof(value));
}

void fuzz_python_heap(const char *text, size_t size_bytes)
{
	if (!python.pid)
		start_python();
	const change *changes = (const change *)text;
	size_t count = size_bytes / sizeof(change);
	for (size_t i = 0; i < count; i++)
		write_word(word_at(changes[i].place)->address, damage(&changes[i]));

	GError *error = NULL;
	heap_survey *survey = snapshot_survey_process(
		python.pid, &(heap_hints){ .allocator = "glibc" }, 0, fuzz_folder(), &error);
	g_assert_no_error(error);
	heap_survey_free(survey);

	for (size_t i = 0; i < count; i++)
		write_word(word_at(changes[i].place)->address, word_at(changes[i].place)->value);
}
