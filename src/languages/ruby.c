/* CRuby. Its pages have their name from capture/space/ruby_heap.c. */
#include "format/ruby.h"
#include "languages/languages.h"

static const runtime_area areas[] = {
	{
		"[Ruby heap]",
		.is_heap = true,
		/* The code stays valid wherever a line is broken at one of its spaces. */
		.advice = WORDS(
			"To list Ruby's objects in heap.*.json at exit, each with its file, line and references, begin the program with: require('objspace'); ObjectSpace.trace_object_allocations_start; at_exit{ GC.start; ObjectSpace.dump_all(output: open(\"heap.#$$.json\", 'w')).close }"),
		.mappers =
			WORDS("heap_page_allocate", "heap_assign_page", "heap_page_body_allocate",
			      /* A stripped build has names only for these callers. */
			      "rb_wb_protected_newobj_of", "rb_wb_unprotected_newobj_of",
			      "rb_ec_wb_protected_newobj_of", "rb_imemo_new",
			      "rb_data_typed_object_wrap"),
		/* Before 3.3: the transient heap, and the copies of what outlives it. */
		.allocators = WORDS("rb_aligned_malloc", "rb_postponed_job_flush"),
		.mappings = WORDS("[anon:" RUBY_HEAP_NAME "]", "[anon:Ruby:GC:default:heap_page"),
	},
	{
		"[fiber stacks]",
		.contents =
			"the stack of each Fiber that has started and not ended, as for an Enumerator's next",
		.advice = WORDS(
			"Let each fiber run to its end, or drop every reference to it. ObjectSpace.each_object(Fiber).count(&:alive?) counts them."),
		.mappers = WORDS("fiber_pool_"),
	},
	{ 0 },
};

const language_runtime ruby_runtime = {
	"Ruby",
	.modules = "ruby[\\d.]*|libruby[-\\d.]*\\.so.*",
	.areas = areas,
	.objects_own_blocks = true,
};
