#include "policy/owner.h"

/* What owners.owning_frames holds for a symbol, where it is not a frame's index plus one. */
#define NOT_YET_KNOWN 0
#define ALL_WRAPPERS UINT32_MAX

struct owners {
	frame_list *wrappers;
	const symbol *frames;
	uint32_t *owning_frames;
	frame_list *hidden; /* Or NULL. */
	bool has_scripts;
};

/* Takes wrappers, which is NULL if they could not be read. */
static owners *owners_with(frame_list *wrappers, const symbol *frames, size_t frame_count)
{
	if (!wrappers)
		return NULL;
	owners *finder = g_new(owners, 1);
	*finder = (owners){ wrappers, frames, .owning_frames = g_new0(uint32_t, frame_count) };
	for (size_t i = 0; i < frame_count; i++)
		finder->has_scripts |= frames[i].is_script;
	return finder;
}

owners *owners_parse(const char *path, const char *text, size_t size_bytes, const symbol *frames,
		     size_t frame_count, GError **error)
{
	return owners_with(frame_list_parse(path, text, size_bytes, error), frames, frame_count);
}

owners *owners_new(const char *path, const symbol *frames, size_t frame_count, GError **error)
{
	return owners_with(frame_list_load(path, error), frames, frame_count);
}

void owners_free(owners *finder)
{
	if (!finder)
		return;
	frame_list_free(finder->wrappers);
	g_free(finder->owning_frames);
	g_free(finder);
}

void owners_hide(owners *finder, frame_list *hidden)
{
	finder->hidden = hidden;
}

static bool is_wrapper(owners *finder, const symbol *address, const source_frame *frame)
{
	if (finder->hidden && frame_list_has_frame(finder->hidden, address, frame))
		return true;
	/* The list names native code, and a script may use the same names. */
	return !address->is_script && frame_list_has_frame(finder->wrappers, address, frame);
}

static uint32_t find_owning_frame(owners *finder, const symbol *address)
{
	for (uint32_t i = 0; i < address->frame_count; i++)
		if (!is_wrapper(finder, address, &address->frames[i]))
			return i + 1;
	return ALL_WRAPPERS;
}

static uint32_t owning_frame(owners *finder, uint32_t index)
{
	uint32_t *known = &finder->owning_frames[index];
	if (*known == NOT_YET_KNOWN)
		*known = find_owning_frame(finder, &finder->frames[index]);
	return *known;
}

static bool serves_script(const symbol *address, const symbol *script)
{
	return script && !address->is_script && address->module &&
	       address->module == script->module;
}

static const symbol *innermost_script(const owners *finder, const uint32_t *stack, uint32_t depth)
{
	for (uint32_t i = 0; finder->has_scripts && i < depth; i++)
		if (finder->frames[stack[i]].is_script)
			return &finder->frames[stack[i]];
	return NULL;
}

bool owners_pass_over(owners *finder, const uint32_t *stack, uint32_t depth, owner_frame at)
{
	if (at.address->made_up)
		return true;
	uint32_t owning = owning_frame(finder, stack[at.depth]);
	uint32_t number = at.frame - at.address->frames + 1;
	return number < owning || (number > owning && is_wrapper(finder, at.address, at.frame)) ||
	       serves_script(at.address, innermost_script(finder, stack, depth));
}

owner_frame owners_find(owners *finder, const uint32_t *stack, uint32_t depth)
{
	const symbol *script = innermost_script(finder, stack, depth);
	owner_frame unnamed = { 0 }, outermost_wrapper = { 0 };
	for (uint32_t i = 0; i < depth; i++) {
		const symbol *address = &finder->frames[stack[i]];
		if (address->made_up)
			continue;
		if (unnamed.address && address->module != unnamed.address->module)
			break;

		uint32_t owning = owning_frame(finder, stack[i]);
		if (owning == ALL_WRAPPERS || serves_script(address, script)) {
			/* Unnamed code that a wrapper called in its own module is part of it. */
			unnamed = (owner_frame){ 0 };
			if (address->named || !outermost_wrapper.address)
				outermost_wrapper = (owner_frame){
					address, &address->frames[address->frame_count - 1], i
				};
			continue;
		}

		owner_frame found = { address, &address->frames[owning - 1], i };
		if (address->named)
			return found;
		if (!unnamed.address)
			unnamed = found;
	}
	return unnamed.address ? unnamed : outermost_wrapper;
}
