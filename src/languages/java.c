/* HotSpot. The mappings have their names from capture/space/hotspot.c, apart from ZGC's. */
#include "format/hotspot.h"
#include "languages/languages.h"

#define NAMED(name) "[anon:" name "]"

static const runtime_area areas[] = {
	{
		"[Java heap]",
		.is_heap = true,
		.advice = WORDS(
			"To see its objects by class, run jcmd PID GC.class_histogram. GC.heap_dump FILE saves what holds them. Both pause the program."),
		.advice_on_file =
			"ZGC takes its pages before they are used, and a lower -Xms makes it take fewer.",
		.mappers = WORDS(
			"ReservedHeapSpace::", "HeapReserver::", "HeapRegionManager::",
			"G1HeapRegionManager::", "PSYoungGen::", "PSOldGen::", "DefNewGeneration::",
			"TenuredGeneration::", "CardGeneration::", "ShenandoahHeap::initialize",
			"ShenandoahHeapRegion::", "ZPhysicalMemoryManager::",
			"XPhysicalMemoryBacking::", "ZVirtualMemory", "XVirtualMemory"),
		.mappings = WORDS(NAMED(HOTSPOT_HEAP), "/memfd:java_heap"),
	},
	{
		"[metaspace]",
		.contents =
			"Java's classes, each of which stays for as long as its class loader does",
		.advice = WORDS(
			"To see which class loaders hold it, run jcmd PID VM.classloader_stats."),
		.mappers = WORDS("metaspace::"),
		.mappings = WORDS(NAMED(HOTSPOT_METASPACE)),
	},
	{
		"[class loaders]",
		.contents =
			"what the JVM keeps for each class and class loader beside the metaspace",
		.advice = WORDS(
			"To see which class loaders there are, run jcmd PID VM.classloader_stats."),
		.allocators = WORDS("ClassLoaderData", "ClassLoaderMetaspace::", "metaspace::",
				    "Dictionary::", "PackageEntry", "ModuleEntry",
				    "SystemDictionary::", "ClassFileParser::", "KlassFactory::"),
	},
	{
		"[code cache]",
		.contents = "the machine code that the JVM compiles as the program warms up",
		.advice = WORDS(
			"To see how full it is, run jcmd PID Compiler.codecache. -XX:ReservedCodeCacheSize limits it."),
		.mappers = WORDS("CodeHeap::", "CodeCache::"),
		.mappings = WORDS(NAMED(HOTSPOT_CODE)),
	},
	{
		"[Java collector]",
		.contents = "the garbage collector's own tables, which grow with the heap",
		.advice = WORDS(
			"A lower -Xmx makes them smaller, and -XX:+UseSerialGC needs the fewest."),
		.mappers = WORDS("CardTable::", "ObjectStartArray::", "ParMarkBitMap::",
				 "ParallelCompactData::", "PSParallelCompact::", "BlockOffset",
				 "SerialBlockOffset", "G1CMMarkStack::", "G1ConcurrentMark::",
				 "G1FromCardCache::", "ZMarkStack", "XMarkStack", "ZPageTable::",
				 "XPageTable::", "ZForwardingTable::", "ZGeneration",
				 "ZHeap::ZHeap", "XHeap::XHeap", "ShenandoahCollectionSet::"),
		.allocators = WORDS("G1", "HeapRegion", "OtherRegionsTable::", "BufferNode::",
				    "PSPromotionManager::", "ParCompactionManager::", "ZForwarding",
				    "XForwarding", "ZRelocationSet", "XRelocationSet",
				    "ZLiveMap::", "XLiveMap::", "ZRememberedSet::", "ZMark::",
				    "XMark::", "ZPage::", "XPage::", "ZNMethod", "XNMethod",
				    "ZBarrierSet::", "XBarrierSet::", "ZObjectAllocator::",
				    "ZThreadLocal", "ShenandoahHeap::initialize"),
		.mappings = WORDS(NAMED(HOTSPOT_COLLECTOR)),
	},
	{
		"[direct buffers]",
		.contents =
			"what ByteBuffer.allocateDirect and Unsafe.allocateMemory returned; a buffer is freed only after its object has been collected",
		.advice = WORDS(
			"To count the buffers, look for DirectByteBuffer in jcmd PID GC.class_histogram. -XX:MaxDirectMemorySize limits them."),
		.allocators = WORDS("Unsafe_AllocateMemory", "Unsafe_ReallocateMemory"),
		.tail_allocators = WORDS("os::malloc", "os::realloc"),
	},
	{ 0 },
};

const language_runtime java_runtime = {
	"Java",
	.modules = "libjvm\\.so",
	.areas = areas,
	.advice_on_blocks = "In a JVM these are direct buffers, its own records and native libraries' blocks. If java was given -XX:NativeMemoryTracking=summary, jcmd PID VM.native_memory has the first two.",
	.advice_on_owners = "Look for Java objects that own such memory and are never closed, as an Inflater or a Deflater does, or else for a missing free in a native library.",
	.jit = {
		JIT_JAVA,
		.programs = "java",
		.flags = WORDS("-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
			       "-XX:+DumpPerfMapAtExit",
	/* A launcher may start a Java older than 17. */ "-XX:+IgnoreUnrecognizedVMOptions"),
		.variable = "JAVA_TOOL_OPTIONS",
		.announces_variable = true,
		.interpreter_stub = "Interpreter",
		.advice = "Recording with dmprof record --jit names them; Java must also exit normally.",
		.advice_if_used = "Record for longer, or give java -Xcomp, which compiles every method and starts slowly.",
	},
};
