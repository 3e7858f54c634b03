#include "policy/collected_heap.h"

#include "symbols/perf_map.h"

/* Go asks for its heap at these addresses, on x86-64 and on aarch64. */
#define GO_HEAP_START UINT64_C(0xc000000000)
#define GO_HEAP_START_AARCH64 UINT64_C(0x4000000000)

static const collected_heap v8_heap = {
	"[V8 heap]", "a heap snapshot, from node --heapsnapshot-signal=SIGUSR2 or --inspect"
};
static const collected_heap named_v8_heap = {
	"[V8 heap]",
	"a heap snapshot, from the Memory panel of DevTools; node needs --inspect for that"
};
static const collected_heap java_heap = { "[Java heap]",
					  "jcmd PID GC.class_histogram, or GC.heap_dump" };
static const collected_heap go_heap = {
	"[Go heap]", "a heap profile from runtime/pprof, which dmprof reads too"
};

static const struct {
	const char *function_prefix;
	const collected_heap *heap;
} growers[] = {
	{ "v8::internal::MemoryAllocator::", &v8_heap },
	{ "ReservedHeapSpace::", &java_heap },
	{ "HeapRegionManager::", &java_heap },
	{ "G1HeapRegionManager::", &java_heap },
	{ "PSYoungGen::", &java_heap },
	{ "PSOldGen::", &java_heap },
	{ "DefNewGeneration::", &java_heap },
	{ "TenuredGeneration::", &java_heap },
	{ "CardGeneration::", &java_heap },
	{ "ShenandoahHeap::initialize", &java_heap },
	{ "ShenandoahHeapRegion::", &java_heap },
	{ "ZPhysicalMemoryManager::", &java_heap },
	{ "runtime.(*mheap).grow", &go_heap },
};

const collected_heap *collected_heap_find(const symbol *frames, const uint32_t *stack,
					  uint32_t depth)
{
	for (uint32_t i = 0; i < depth; i++)
		for (size_t k = 0; k < G_N_ELEMENTS(growers); k++)
			if (g_str_has_prefix(frames[stack[i]].name, growers[k].function_prefix))
				return growers[k].heap;
	return NULL;
}

const collected_heap *collected_heap_of_mapping(const char *mapped_path)
{
	return g_str_has_prefix(mapped_path, "[anon:v8") ? &named_v8_heap : NULL;
}

const collected_heap *collected_heap_of_process(const char *mapped_path, uint64_t mapped_start)
{
	if (collected_heap_of_mapping(mapped_path))
		return &named_v8_heap;
	const char *slash = strrchr(mapped_path, '/');
	jit_runtime runtime = slash ? jit_of_module(slash + 1) : JIT_NONE;
	if (runtime != JIT_NONE)
		return runtime == JIT_JAVA ? &java_heap : &v8_heap;
	bool is_at_go_start =
		mapped_start == GO_HEAP_START || mapped_start == GO_HEAP_START_AARCH64;
	return (is_at_go_start && !*mapped_path) || g_str_has_prefix(mapped_path, "[anon: Go:")
		       ? &go_heap
		       : NULL;
}
