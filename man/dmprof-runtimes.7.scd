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
:  Sampled lines of the heap; cgo's new blocks with their Go callers
:  Sampled lines of the heap
|  Java
:  Areas; methods behind native memory with *--jit*
:  Areas
:  Areas, except those in malloc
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

See also *dmprof-heap*(7) and *dmprof-python*(7).

An _area_ is a part of a runtime's memory, such as *[Java heap]*. Reports give its name as the
function and the caller. A finding names the runtime's own tool for looking inside. A policy's
*function*, *source* and *module* still describe the frame that mapped an area.

# GO

Every dump, snapshot and core of Go 1.13 to 1.26 has the runtime's own sampled heap profile, even if
the program is static or stripped. A function's *virtual* bytes are those of *go tool pprof*;
*resident* leaves out untouched pages. The rest of the heap is:

*[Go new objects]*
	Objects too new for Go's profile, which is up to two collections old, from stacks whose
	objects nearly all survive. They have their *caller*, so *growth* sees a leak between
	collections.

*[Go garbage]*
	Other objects that are dead, or too new to tell. In a run of up to four minutes, a rise that
	may be all garbage is *unsettled*.

*[Go free]*, *[Go stacks]*
	Room with no object, and goroutines' stacks.

The linker turns the profile off in a program that never reads it, and all objects are then *[Go
heap]*. Calling *runtime.MemProfile(nil, false)* keeps it on.

With cgo on x86-64, recorded C blocks have their Go callers. *record* then also takes a last dump at
exit, and keeps the profile on unless *GODEBUG* has *memprofilerate=0*. A scan treats Go's garbage
as live, so it may find only part of a leak.

Go that is loaded as a library is not read, nor is a position-independent program whose linker left
its addresses out of the file, as lld does.

# JAVA

The areas are *[Java heap]*, *[metaspace]* with the compressed class space, *[code cache]*, *[Java
collector]* for its tables and queues, *[class loaders]* for what classes take from malloc, and
*[direct buffers]* for *ByteBuffer.allocateDirect* and *Unsafe.allocateMemory*.

From Java 17 on, the first three and the collector's largest tables are found even in a snapshot,
and their mappings are named like *[anon:metaspace]*. The other areas need recorded stacks and the
symbols of _libjvm.so_, and are otherwise *heap-other* or *unknown*. Native Memory Tracking shows
more, since it counts untouched pages.

*record --jit* adds *-XX:+PreserveFramePointer* and *-XX:+DumpPerfMapAtExit*. If a launcher starts
Java, they go in *JAVA_TOOL_OPTIONS*, which the JVM announces on stderr. A frame is then a method,
such as *shop.Cart.add*, with no line. Java names only the methods that are compiled when it exits,
and none if it is killed. An interpreted or inlined method is charged to its caller; *java -Xcomp*
compiles every method.

# NODE

The areas are *[V8 heap]* and *[array buffers]*, which includes Buffers and WebAssembly memories.
For objects, give dmprof the profile that *node --heap-prof* writes at a normal exit.

*record --jit* has every node, even under npm, write a perf map and inline nothing, which slows hot
code. Frames then have a function and its first line, or _A_ *or* _B_ where V8 reused the address.
The flags are not in *process.execArgv*. V8 may reject a startup snapshot made under other flags, so
they are left out, with a warning, where node uses a startup snapshot or is bundled under another
name.

# RUBY

*[Ruby heap]* has each object's slot, with any short string or array that fits there. New fibers'
stacks are *[fiber stacks]*, if Ruby has its symbols.

In CRuby 3.1 to 4.0, a recorded block from malloc, such as a long string's contents, has Ruby's
methods and lines, and from 3.3 on their classes. Built-in methods are left out. A block has only
native frames if its thread lacks the GVL, is collecting garbage, or runs no Ruby code, ZJIT's code
or YJIT's before 3.3. Under YJIT the innermost line may be missing.

The scan at exit never calls Ruby's blocks lost, but *ctl scan* judges them.

# PHP

The heap is *[PHP heap]*. With *USE_ZEND_ALLOC=0*, PHP uses malloc, and each block has its native
stack.
