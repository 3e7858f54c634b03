/*
 * Follows _PyRuntime to the interpreters, their collectors, their threads and the running frames.
 */
#include "heap/python/state.h"

enum {
	MOST_STATES = 1 << 16,
	MOST_FRAMES = 1 << 20
};

static uint64_t offset_of(python_state *python, uint16_t offset)
{
	return python->layout->minor < 13 ? offset
					  : image_word(python->image, python->runtime + offset);
}

static void add_frames(python_state *python, uint64_t thread, GArray *frames)
{
	const object_layout *layout = python->layout;
	heap_image *image = python->image;
	uint64_t frame = image_word(image, thread + layout->thread.frame);
	if (layout->minor == 11 || layout->minor == 12)
		frame = image_word(image, frame + layout->thread.inner_frame);
	size_t first = frames->len;
	for (size_t i = 0; frame && i < MOST_FRAMES && frames->len < MOST_FRAMES &&
			   items_allowed(python, frame, 1, 1);
	     i++, frame = image_word(image, frame + layout->frame.previous))
		if (!layout->frame.owner ||
		    image_byte(image, frame + layout->frame.owner) <= layout->frame.last_owner)
			g_array_append_val(frames, frame);

	uint64_t *added = (uint64_t *)frames->data;
	for (size_t low = first, high = frames->len; low + 1 < high; low++) {
		frame = added[--high];
		added[high] = added[low];
		added[low] = frame;
	}
}

static bool is_list_head(python_state *python, uint64_t head)
{
	enum {
		LINK_FLAGS = 3
	};
	heap_image *image = python->image;
	uint64_t first = image_word(image, head) & ~(uint64_t)LINK_FLAGS;
	/* A free-threaded build has no use for the list. */
	if (python->layout->extra_head)
		return !first && !image_word(image, head + WORD_BYTES);
	return (image_word(image, first + WORD_BYTES) & ~(uint64_t)LINK_FLAGS) == head;
}

/* A release may have moved the collector's state, so it must be seen to hold a list of objects. */
static bool is_collector_off(python_state *python, uint64_t collector)
{
	uint64_t young = collector + python->layout->collector.young;
	/* Debian 13 aligns a list's head to 4 bytes, so there no padding comes before it. */
	if (!is_list_head(python, young))
		young -= sizeof(uint32_t);
	return is_list_head(python, young) &&
	       (!image_u32(python->image, collector + python->layout->collector.enabled) ||
		!image_u32(python->image, young + HEADER_UNIT_BYTES));
}

running_python threads_read(python_state *python)
{
	const object_layout *layout = python->layout;
	heap_image *image = python->image;
	running_python found = { g_array_new(FALSE, FALSE, sizeof(uint64_t)),
				 .frames = g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	if (!python->runtime)
		return found;
	uint64_t list = python->runtime + offset_of(python, layout->interpreter.first);
	uint64_t open_count = 0;
	for (uint64_t at = image_word(image, list); at && found.states->len < MOST_STATES;
	     at = image_word(image, at + offset_of(python, layout->interpreter.next))) {
		g_array_append_val(found.states, at);
		open_count++;
		found.is_collector_off |= is_collector_off(
			python, at + offset_of(python, layout->interpreter.collector));
		for (uint64_t thread =
			     image_word(image, at + offset_of(python, layout->interpreter.threads));
		     thread && found.states->len < MOST_STATES;
		     thread = image_word(image, thread + layout->thread.next)) {
			g_array_append_val(found.states, thread);
			add_frames(python, thread, found.frames);
		}
	}
	/* A core that is cut short may lack some that are open. */
	uint64_t created_count = image_word(image, list + INTERPRETERS_CREATED);
	if (layout->extra_head && !image->is_partial && created_count > open_count)
		found.closed_count = created_count - open_count;
	return found;
}
