/* Visits the variables of frames and closures, by the names that their code gives them. */
#include "heap/python/state.h"

enum {
	MOST_VARIABLES = 1 << 16,
	/* Since 3.14 the low bits of a frame's reference say how it is counted. */
	REFERENCE_TAG_MASK = 3,
};

typedef struct {
	char *name;
	GArray *names; /* Of uint64_t: the strings that name its variables, the free ones last. */
	/* For each variable, ".function().NAME" and ".NAME"; or 0 until it is needed. */
	step_id *long_steps, *short_steps;
	path_id holder;
} code_facts;

void code_facts_free(void *facts)
{
	code_facts *known = facts;
	g_free(known->name);
	g_array_unref(known->names);
	g_free(known->long_steps);
	g_free(known->short_steps);
	g_free(known);
}

static void add_names(python_state *python, GArray *names, uint64_t code, uint16_t offset)
{
	uint64_t tuple = offset ? image_word(python->image, code + offset) : 0;
	uint64_t count = MIN(tuple_length(python, tuple), MOST_VARIABLES);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t string = tuple_item(python, tuple, i);
		g_array_append_val(names, string);
	}
}

/* Returns NULL if the object is no code. */
static code_facts *facts_of(python_state *python, uint64_t code)
{
	const object_layout *layout = python->layout;
	code_facts *known = g_hash_table_lookup(python->codes, GSIZE_TO_POINTER(code));
	if (known || !object_is(python, code, SORT_CODE))
		return known;
	known = g_new0(code_facts, 1);
	known->name = name_read(python, image_word(python->image, code + layout->code.name))
			      ?: g_strdup("*");
	known->names = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	add_names(python, known->names, code, layout->code.locals);
	add_names(python, known->names, code, layout->code.cells);
	add_names(python, known->names, code, layout->code.frees);
	known->long_steps = g_new0(step_id, known->names->len);
	known->short_steps = g_new0(step_id, known->names->len);
	g_hash_table_insert(python->codes, GSIZE_TO_POINTER(code), known);
	return known;
}

static step_id variable_step(object_walk *walk, code_facts *code, uint64_t index, bool is_short)
{
	if (walk->on_object)
		return 0;
	step_id *step = &(is_short ? code->short_steps : code->long_steps)[index];
	if (!*step) {
		g_autofree char *name = name_read_identifier(
			walk->python, g_array_index(code->names, uint64_t, index));
		const char *shown = name ?: "*";
		g_autofree char *text = is_short ? g_strconcat(".", shown, NULL)
						 : g_strconcat(".", code->name, "().", shown, NULL);
		*step = search_step(walk->python->graph, text);
	}
	return *step;
}

static uint64_t reference_at(python_state *python, uint64_t place)
{
	uint64_t word = image_word(python->image, place);
	/* With both bits set, it is a small number. */
	return (word & REFERENCE_TAG_MASK) == REFERENCE_TAG_MASK
		       ? 0
		       : word & ~(uint64_t)REFERENCE_TAG_MASK;
}

static code_facts *code_of_frame(python_state *python, uint64_t frame)
{
	return facts_of(python, reference_at(python, frame + python->layout->frame.code));
}

/*
 * Returns how many of a frame's variables and stacked values are in use. While it runs, that may
 * be known only to the evaluator, and then the variables alone count.
 */
static uint64_t count_slots(python_state *python, uint64_t frame, uint64_t variable_count)
{
	const object_layout *layout = python->layout;
	uint64_t top = frame + layout->frame.top;
	if (layout->minor == 9 || layout->minor >= 14) {
		uint64_t end = image_word(python->image, top);
		return end ? (end - frame - layout->frame.locals) / WORD_BYTES : variable_count;
	}
	int32_t count = (int32_t)image_u32(python->image, top);
	return count < 0 ? variable_count : (layout->minor == 10 ? variable_count : 0) + count;
}

static uint64_t stack_size(python_state *python, uint64_t frame)
{
	uint64_t code = reference_at(python, frame + python->layout->frame.code);
	return MIN(image_u32(python->image, code + python->layout->code.stack_size),
		   MOST_VARIABLES);
}

void walk_frame(object_walk *walk, uint64_t frame)
{
	python_state *python = walk->python;
	const object_layout *layout = python->layout;
	code_facts *code = code_of_frame(python, frame);
	if (!code)
		return;
	uint64_t first = frame + layout->frame.locals, variable_count = code->names->len;
	uint64_t count = count_slots(python, frame, variable_count);
	count = items_allowed(python, first, MIN(count, variable_count + stack_size(python, frame)),
			      WORD_BYTES);
	for (uint64_t i = 0; i < count; i++)
		walk_reference(walk, reference_at(python, first + i * WORD_BYTES),
			       i < variable_count ? variable_step(walk, code, i, walk->is_in_holder)
						  : 0);
	walk_reference(walk, reference_at(python, frame + layout->frame.code), 0);
	walk_reference(walk, reference_at(python, frame + layout->frame.namespace), 0);
	if (layout->minor < 11) {
		walk_reference(walk, reference_at(python, frame + layout->frame.globals), 0);
		return;
	}
	walk_reference(walk, reference_at(python, frame + layout->frame.function), 0);
	walk_reference(walk, reference_at(python, frame + layout->frame.object), 0);
}

uint64_t frame_of_generator(python_state *python, uint64_t generator)
{
	const object_layout *layout = python->layout;
	if (layout->minor < 11)
		return image_word(python->image, generator + OLD_GENERATOR_FRAME);
	int8_t state = (int8_t)image_byte(python->image, generator + layout->generator.state);
	return state < layout->generator.completed ? generator + layout->generator.frame : 0;
}

static void walk_closure(object_walk *walk, uint64_t function)
{
	python_state *python = walk->python;
	const object_layout *layout = python->layout;
	uint64_t tuple = image_word(python->image, function + layout->function.closure);
	uint64_t count = tuple_length(python, tuple);
	if (!count)
		return;
	code_facts *code =
		facts_of(python, image_word(python->image, function + layout->function.code));
	object_walk cells = walk_into(walk, tuple, python->closure_step);
	for (uint64_t i = 0; cells.from && i < count; i++)
		walk_reference(
			&cells, tuple_item(python, tuple, i),
			code && count <= code->names->len
				? variable_step(walk, code, code->names->len - count + i, true)
				: python->item_step);
}

static void walk_generator(object_walk *walk, uint64_t generator)
{
	uint64_t frame = frame_of_generator(walk->python, generator);
	if (!frame)
		return;
	if (walk->python->layout->minor >= 11) {
		walk_frame(walk, frame);
		return;
	}
	object_walk inner = object_is(walk->python, frame, SORT_FRAME) ? walk_into(walk, frame, 0)
								       : (object_walk){ 0 };
	if (inner.from)
		walk_object(&inner);
}

void walk_variables(object_walk *walk, uint64_t object, const object_type *type)
{
	const object_layout *layout = walk->python->layout;
	if (type->sort == SORT_FUNCTION)
		walk_closure(walk, object);
	if (type->sort == SORT_GENERATOR)
		walk_generator(walk, object);
	/* Since 3.11, a frame object takes its frame over only when the function returns. */
	uint64_t own_frame = object + layout->frame_object.own_frame;
	if (type->sort == SORT_FRAME &&
	    (layout->minor < 11 ||
	     image_word(walk->python->image, object + layout->frame_object.frame) == own_frame))
		walk_frame(walk, own_frame);
}

path_id frame_holder(python_state *python, uint64_t frame)
{
	code_facts *code = code_of_frame(python, frame);
	if (code && !code->holder) {
		uint64_t globals = image_word(python->image, frame + python->layout->frame.globals);
		g_autofree char *module = name_read(python, dict_find(python, globals, "__name__"));
		g_autofree char *name =
			g_strconcat(module ?: "", module ? "." : "", code->name, "()", NULL);
		code->holder = search_holder(python->graph, HELD_BY_FUNCTION, name);
	}
	return code ? code->holder : 0;
}

void frame_guess_stack(python_state *python, uint64_t frame)
{
	code_facts *code = code_of_frame(python, frame);
	if (!code)
		return;
	uint64_t first =
		frame + python->layout->frame.locals + (uint64_t)code->names->len * WORD_BYTES;
	uint64_t count = items_allowed(python, first, stack_size(python, frame), WORD_BYTES);
	for (uint64_t i = 0; i < count; i++)
		search_reach(python->graph,
			     object_at(python, reference_at(python, first + i * WORD_BYTES)),
			     frame_holder(python, frame));
}
