dmprof-runtimes(7)

# NAME

dmprof-runtimes - what dmprof can tell of each language's memory

# DESCRIPTION

[[ *Language*
:[ *record*
:[ *attach*
:[ *snapshot*
|  C, C++, Rust
:  Every block's stack
:  New blocks' stacks
:  Kinds; types and holders with *--heap*
|  Python
:  Every object's line
:  New objects' lines
:  Kinds; types and holders with *--heap*
|  Go
:  Sampled lines of the heap; cgo's blocks with their Go callers
:  The same, for cgo's new blocks
:  Sampled lines of the heap
|  Java
:  Areas; methods behind native memory with *--jit*
:  Areas
:  Areas, but for those in malloc
|  node
:  The heap's and buffers' sizes; functions behind buffers with *--jit*
:  The heap's growth
:  The total
|  Ruby
:  The heap's size; the line of each block from malloc
:  The heap's size; new blocks' lines
:  The heap's size
|  PHP
:  The heap's size
:  The heap's growth
:  The total

An _area_ is a part of a runtime's memory, such as *[Java heap]* or *[metaspace]*. Reports give
its name as the function. All of a program's code shares the heap of its objects, so that name is
the caller too, and the finding gives the runtime's own way to look inside. A policy's keys
*function*, *source* and *module* still describe the frame that mapped an area, where one is known.

For types and holders, see *dmprof-heap*(7). For Python's stacks, see *dmprof-record*(1).

# GO

Every dump and core of a program of Go 1.13 to 1.26 has the runtime's own sampled heap profile. The
program may be static or stripped, and needs no endpoint. Its functions have the live bytes that
*go tool pprof* gives them, as *virtual*; *resident* leaves out untouched pages. The rest of the heap is:

*[Go new objects]*
	Go's profile is up to two collections old. If nine in ten of a stack's objects have survived so
	far, its newer ones are counted here. They have their *caller*, so *growth* sees a leak between collections.

*[Go garbage]*
	Other objects that are dead, or too new to tell.

*[Go free]*, *[Go stacks]*
	Room that holds no object, and the stacks of goroutines.

In a run of up to four minutes, a rise that may be all garbage is *unsettled*, not *growing*.

The linker turns the profile off in a program that never reads it, and all objects are then
*[Go heap]*. A call of *runtime.MemProfile(nil, false)* keeps it on. In a program with cgo, *record* keeps
it on too, as *runtime.MemProfileRate* then shows, unless *GODEBUG* has *memprofilerate=0*.

In a program with cgo, *record* also takes a last dump at the exit. A scan treats Go's garbage as live, so
it may find only part of a leak. What this page says of cgo holds on x86-64 only.

Go that is loaded as a library is not read, nor is a position-independent program whose linker
left its addresses out of the file, as lld does.

# JAVA

[[ *Area*
:[ *Holds*
|  *[Java heap]*
:  Objects. *jcmd* _PID_ *GC.class_histogram* counts them.
|  *[metaspace]*
:  Classes, with the compressed class space
|  *[code cache]*
:  Compiled code
|  *[Java collector]*
:  The collector's tables and queues
|  *[class loaders]*
:  What the JVM takes from malloc for classes
|  *[direct buffers]*
:  What *ByteBuffer.allocateDirect* and *Unsafe.allocateMemory* return

Threads are of the kind *stack*, by their names. The heap, the metaspace, the code cache and the
collector's largest tables are found in HotSpot's own variables, from Java 17 on, and their mappings
are named as in *[anon:metaspace]*. The rest is known by its stacks, which needs the symbol table of
_libjvm.so_. So in a snapshot, or from before an attach, it is *heap-other* or *unknown*. Native Memory
Tracking counts what is committed, which is more than is resident until it has been touched.

*record --jit* adds *-XX:+PreserveFramePointer*, *-XX:+DumpPerfMapAtExit* and what those need. A
launcher gets them in *JAVA_TOOL_OPTIONS*, which the JVM announces on stderr. A frame is then a
method, such as *shop.Cart.add*, with no file or line. Java names only the methods that are compiled
when it exits, and none if it is killed. What an interpreted or inlined method allocates is charged
to its caller. *java -Xcomp* compiles every method.

# NODE

The heap is *[V8 heap]*, and the bytes of Buffers, typed arrays and WebAssembly memories are
*[array buffers]*. *node --heap-prof* writes a profile of the objects that are live at exit, and none
if a signal ends it. dmprof reads that in place of a run.

*record --jit* has V8 write a perf map and inline nothing, which slows hot code. The library sets
these flags itself, so they reach every node that a launcher such as npm starts, and are not in
*process.execArgv*. A frame is then a function, with the line at which it starts. V8 reuses the
addresses of collected code, so a frame that could be in either of two functions is named _A_ *or* _B_.

V8 rejects a code cache that was made under other flags, and may reject a snapshot. So the flags are
left out, with a warning in the run, where node reads or builds a startup snapshot, and in a program
that bundles node under another name.

# RUBY

The heap is *[Ruby heap]*. It has each object's slot, with any short string or array that fits there.
The finding gives a line of Ruby that lists the objects, with their lines and references. The stacks
of new fibers are *[fiber stacks]*, where Ruby has its symbol table.

In CRuby 3.1 to 4.0, a block from malloc, such as the contents of a long string, an array or a hash,
has the stack's methods, files and lines. From 3.3 on, a method has its class, as in *Cart#add*.
Methods that are built into Ruby are left out, and a stack is cut at 512 frames. A block has only
native frames if its thread lacks the GVL, is collecting garbage, or runs no Ruby code; or if it runs
ZJIT's code, or YJIT's before 3.3. Under YJIT the innermost frame may lack its line.

The scan at exit calls no block lost that Ruby allocated. *dmprof ctl* _PID_ *scan* judges those too.

# PHP

The heap is *[PHP heap]*. Xdebug's profiler tells which functions fill it. With
*USE_ZEND_ALLOC=0*, PHP uses malloc, and dmprof has each block's native stack.

# SEE ALSO

*dmprof*(1), *dmprof-record*(1), *dmprof-ledger*(7), *dmprof-allocators*(7)
