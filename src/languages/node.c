/* node, and V8 wherever else it is built in. */
#include "format/settings.h"
#include "languages/languages.h"

#define ADVICE_ON_HOLDERS                                                                          \
	"To see what holds them, take a heap snapshot, with node --heapsnapshot-signal=SIGUSR2 or the Memory panel of DevTools."

static const runtime_area areas[] = {
	{
		"[V8 heap]",
		.is_heap = true,
		/*
		 * A signal ends node with no profile, and at a normal end it first frees the
		 * objects.
		 */
		.advice = WORDS(
			"To see which functions made its objects, run node --heap-prof --import 'data:text/javascript,process.on(\"SIGINT\",()=>process.exit())' SCRIPT, press Ctrl-C once it has grown, and give dmprof summary the Heap.*.heapprofile file.",
			ADVICE_ON_HOLDERS),
		.mappers = WORDS("v8::internal::MemoryAllocator::", "v8::internal::CodeRange::"),
		.mappings = WORDS("[anon:v8"),
	},
	{
		"[array buffers]",
		.contents =
			"the bytes of Buffers, typed arrays and WebAssembly memories; each is freed only after its object has been collected",
		.advice = WORDS(ADVICE_ON_HOLDERS),
		.mappers = WORDS("v8::internal::BackingStore::"),
		.allocators =
			WORDS("node::NodeArrayBufferAllocator::", "v8::internal::BackingStore::",
			      "v8::ArrayBuffer::NewBackingStore"),
	},
	{ 0 },
};

const language_runtime node_runtime = {
	"JavaScript",
	.modules = "node|nodejs|libnode\\.so.*",
	.mappings = WORDS("[anon:v8"),
	.areas = areas,
	.advice_on_owners = "Look for JavaScript objects that own such memory and are kept, as Buffers, zlib streams and sockets do, or else for a missing free in an addon.",
	.roots = WORDS("default_loop_struct", "v8::internal::", "node::per_process::",
		       "[data of libnode.", "[data of node]"),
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
