#include "capture/go/heap.h"

void go_heap_write_meta(output *out, const go_heap *heap)
{
	if (heap->state == GO_PROFILE_NONE)
		return;
	output_format(out, "GoProfile: %s\n", go_profile_state_name(heap->state));
	if (heap->version[0])
		output_text_line(out, "GoVersion: ", heap->version);
	if (heap->sample_bytes)
		output_format(out, "GoSampleBytes: %lu\n", heap->sample_bytes);
}

void go_heap_write(output *out, const go_heap *heap)
{
	if (!heap->mappings.count)
		return;
	output_format(out, "GO_HEAP:\nobjects %lu %lu\nstacks %lu %lu\n", heap->object_bytes,
		      heap->resident_object_bytes, heap->stack_bytes, heap->resident_stack_bytes);
	for (size_t i = 0; i < heap->mappings.count; i++)
		output_format(out, "mapping %lx\n", heap->mappings.items[i]);
	for (size_t i = 0; i < heap->samples.count; i++) {
		const go_sample *sample = &heap->samples.items[i];
		output_format(out, "sample %lu %lu %lu %lu %lu %lu %lu\n",
			      GO_FIRST_BUCKET + sample->number, sample->size_bytes,
			      sample->resident_share, sample->counts.published,
			      sample->counts.swept, sample->counts.survived,
			      sample->counts.unswept);
	}
}

void go_heap_write_buckets(output *out, const go_heap *heap)
{
	for (size_t i = 0; i < heap->samples.count; i++) {
		const go_sample *sample = &heap->samples.items[i];
		if (!sample->is_new)
			continue;
		output_format(out, "%lu malloc", GO_FIRST_BUCKET + sample->number);
		for (size_t k = 0; k < sample->depth; k++)
			output_hex(out, " 0x",
				   heap->frames.items[sample->first_frame + k] + GO_FRAME_OFFSET);
		output_character(out, '\n');
	}
}

void go_heap_write_names(output *out, const go_heap *heap)
{
	if (heap->names.count)
		output_bytes(out, heap->names.items, heap->names.count);
}
