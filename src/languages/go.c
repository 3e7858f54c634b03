#include "languages/languages.h"

static const runtime_area areas[] = {
	{
		"[Go heap]",
		.is_heap = true,
		.advice = WORDS(
			"To see its objects, use a heap profile from runtime/pprof, which dmprof reads too."),
		.mappers = WORDS("runtime.(*mheap).grow"),
	},
	{ 0 },
};

const language_runtime go_runtime = {
	"Go",
	/* On x86-64 and on aarch64. */
	.heap_starts = { 0xc000000000, 0x4000000000 },
	.mappings = WORDS("[anon: Go:"),
	.areas = areas,
};
