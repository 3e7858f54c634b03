/* node, and V8 wherever else it is built in. */
#include "format/settings.h"
#include "languages/languages.h"

static const runtime_area areas[] = {
	{
		"[V8 heap]",
		.is_heap = true,
		.advice = WORDS(
			"To see which functions made its objects, run node --heap-prof SCRIPT until it exits, and then dmprof summary Heap.*.heapprofile.",
			"To see what holds them, take a heap snapshot, with node --heapsnapshot-signal=SIGUSR2 or the Memory panel of DevTools."),
		.mappers = WORDS("v8::internal::MemoryAllocator::"),
		.mappings = WORDS("[anon:v8"),
	},
	{ 0 },
};

const language_runtime node_runtime = {
	"JavaScript",
	.modules = "node|nodejs|libnode\\.so.*",
	.mappings = WORDS("[anon:v8"),
	.areas = areas,
	.jit = {
		JIT_NODE,
		.programs = "node(js)?[-\\d.]*",
		.flags = WORDS("--perf-basic-prof", "--interpreted-frames-native-stack",
			/* V8 would otherwise run its builtins from a copy, which has no symbols. */
			"--no-short-builtin-calls",
			/* The map has no inlined functions, and small ones are the first to be inlined. */
			"--no-turbo-inlining", "--no-maglev-inlining",
			/* The perf map turns V8's log on. "+" sends that to a file with no name. */
			"--logfile=+", "--no-logfile-per-isolate"),
		.variable = VARIABLE_V8_FLAGS,
		.interpreters = WORDS("Builtins_Interpreter"),
		.advice = "Recording with dmprof record --jit names them.",
	},
};
