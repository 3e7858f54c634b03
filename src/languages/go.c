#include "languages/go.h"

static const runtime_area areas[] = {
	[GO_AREA_HEAP] = {
		"[Go heap]",
		.is_heap = true,
		.advice = WORDS(
			"To see its objects, use a heap profile from runtime/pprof, which dmprof reads too."),
		.mappers = WORDS("runtime.(*mheap).grow"),
	},
	[GO_AREA_NEW] = { "[Go new objects]", .is_heap = true },
	[GO_AREA_GARBAGE] = {
		"[Go garbage]",
		.contents = "dead objects that wait for the collector, and those that are too new for it to have judged",
		.advice = WORDS("To have it collect sooner, lower GOGC or set GOMEMLIMIT."),
	},
	[GO_AREA_FREE] = {
		"[Go free]",
		.contents = "no objects: it is the room between them, and pages that Go will reuse or slowly give back",
		.advice = WORDS("To have Go give pages back sooner, set GOMEMLIMIT, or call debug.FreeOSMemory after a peak."),
	},
	[GO_AREA_STACKS] = {
		"[Go stacks]",
		.contents = "the stacks of goroutines",
		.advice = WORDS("Look for goroutines that never end. The goroutine profile of runtime/pprof shows where they wait."),
	},
	{
		"[Go runtime]",
		.contents = "the runtime's own tables, which grow with the heap",
		.mappers = WORDS("runtime.sysAlloc", "runtime.persistentalloc", "runtime.(*mheap).sysAlloc", "runtime.(*pageAlloc)"),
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
