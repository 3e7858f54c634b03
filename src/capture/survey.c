/* What the steps of a survey share. Each step has a file of its own. */
#include "capture/survey.h"

#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <string.h>

void survey_claim(survey *view, claim_layer layer, claim claimed)
{
	if (claimed.start < claimed.end && !VECTOR_PUSH(&view->layers[layer], claimed))
		view->ran_out = true;
}

uint32_t survey_keep_text(survey *view, const char *text, size_t length)
{
	if (!VECTOR_RESERVE(&view->text, length + 1)) {
		view->ran_out = true;
		return 0;
	}
	uint32_t place = view->text.count;
	memcpy(view->text.items + place, text, length);
	view->text.items[place + length] = '\0';
	view->text.count += length + 1;
	return place;
}

uint32_t survey_thread_name(survey *view, pid_t tid)
{
	char path[64], name[64];
	output out = OUTPUT_OVER(path);
	output_format(&out, tid ? "%s/task/%d/comm" : "%s/comm", view->target.process, tid);
	size_t length =
		system_read_text(view->target.proc, output_string(&out), name, sizeof(name));
	return length ? survey_keep_text(view, name, length - 1) : 0;
}

int survey_read_memory(const survey *view, uintptr_t address, void *copy, size_t size_bytes)
{
	return system_read_memory(view->target.tid, address, copy, size_bytes);
}

/* Each item starts with an address_range's two fields. */
static size_t first_after(const void *items, size_t count, size_t item_bytes, uintptr_t address)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = (low + count) / 2;
		address_range range;
		memcpy(&range, (const char *)items + middle * item_bytes, sizeof(range));
		if (range.end <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

size_t survey_run_after(const survey *view, uintptr_t address)
{
	return first_after(view->resident.items, view->resident.count, sizeof(address_range),
			   address);
}

size_t survey_piece_after(const survey *view, uintptr_t address)
{
	return first_after(view->pieces.items, view->pieces.count, sizeof(piece), address);
}

size_t survey_mapping_after(const survey *view, uintptr_t address)
{
	return first_after(view->mappings.items, view->mappings.count, sizeof(mapping), address);
}

uint64_t survey_resident_bytes(const survey *view, uintptr_t start, uintptr_t end)
{
	uint64_t size_bytes = 0;
	for (size_t i = survey_run_after(view, start); i < view->resident.count; i++) {
		const address_range *run = &view->resident.items[i];
		if (run->start >= end)
			break;
		size_bytes += smaller(run->end, end) - larger(run->start, start);
	}
	return size_bytes;
}
