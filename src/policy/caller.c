#include "policy/caller.h"

#include "policy/layout.h"

/* What callers.own_frames holds for a symbol, where it is not a frame's index plus one. */
#define NOT_YET_KNOWN 0
#define NONE_OWN UINT32_MAX

struct callers {
	frame_list *list;
	bool lists_own; /* Otherwise it lists what is not the user's. */
	const symbol *frames;
	uint32_t *own_frames;
	frame_list *hidden;     /* Or NULL. */
	program_layout *layout; /* NULL if lists_own. */
};

callers *callers_new(const char *libraries_path, const char *own_expression, const symbol *frames,
		     size_t frame_count, GError **error)
{
	frame_list *list = own_expression ? frame_list_from_search("--own", own_expression, error)
					  : frame_list_load(libraries_path, error);
	if (!list)
		return NULL;
	callers *finder = g_new(callers, 1);
	*finder = (callers){ list, own_expression != NULL, frames,
			     .own_frames = g_new0(uint32_t, frame_count) };
	if (!own_expression)
		finder->layout = layout_new(list, frames, frame_count);
	return finder;
}

void callers_free(callers *finder)
{
	frame_list_free(finder->list);
	g_clear_pointer(&finder->layout, layout_free);
	g_free(finder->own_frames);
	g_free(finder);
}

void callers_hide(callers *finder, frame_list *hidden)
{
	finder->hidden = hidden;
}

static bool is_own(const callers *finder, const symbol *address, const source_frame *frame)
{
	if (finder->hidden && frame_list_has_frame(finder->hidden, address, frame))
		return false;
	/*
	 * A script frame's module is its interpreter, which says nothing of who wrote the script.
	 */
	bool is_listed = frame_list_has(finder->list, FRAME_SOURCE, frame->source) ||
			 (!address->is_script &&
			  (frame_list_has(finder->list, FRAME_MODULE, address->module) ||
			   frame_list_has(finder->list, FRAME_MODULE, address->module_path)));
	/* A Java method has no source, but its name starts with its package. */
	if (!finder->lists_own || (address->is_script && !frame->source))
		is_listed |= frame_list_has(finder->list, FRAME_FUNCTION, frame->function);
	if (finder->lists_own)
		return is_listed;
	return !is_listed && (address->module || frame->source) &&
	       !layout_is_foreign(finder->layout, address, frame);
}

/* Returns one more than the index of the first own frame from first on, or NONE_OWN. */
static uint32_t find_own_frame(const callers *finder, const symbol *address, uint32_t first)
{
	for (uint32_t i = first; !address->made_up && i < address->frame_count; i++)
		if (is_own(finder, address, &address->frames[i]))
			return i + 1;
	return NONE_OWN;
}

owner_frame callers_find(callers *finder, const uint32_t *stack, uint32_t depth, owner_frame owner)
{
	for (uint32_t i = owner.depth; owner.address && i < depth; i++) {
		const symbol *address = &finder->frames[stack[i]];
		uint32_t *known = &finder->own_frames[stack[i]];
		if (*known == NOT_YET_KNOWN)
			*known = find_own_frame(finder, address, 0);
		/* The user's own wrappers may have been inlined into the owner. */
		uint32_t first = i == owner.depth ? owner.frame - address->frames : 0;
		uint32_t number = *known > first ? *known : find_own_frame(finder, address, first);
		if (number != NONE_OWN)
			return (owner_frame){ address, &address->frames[number - 1], i };
	}
	return (owner_frame){ 0 };
}
