dmprof-types(7)

# NAME

dmprof-types - the types and paths of C, C++ and Rust, and what could be saved

# DESCRIPTION

The heap graph of *dmprof-heap*(7) gives a compiled program's blocks a *type* and a *path*, even if
it is optimized. With DWARF, from *-g* or Cargo's *debug = 2*, it has the types and paths that
variables lead to. Debug files must be on this machine, and local variables are read only if the
process was paused. Without DWARF, even stripped, it has the classes of C++ objects that have
virtual functions or come from *std::make_shared*.

# TYPES

An object has its class or struct, as *shop::Session*, and a container's buffer or node has the
container's type, as *std::vector<Event>* or *HashMap<u64, String>*. An array is *Point[]*, and a C
string *char[]*. The remains of an object that only weak pointers keep are *std::weak_ptr<Session>*.
A Rust async function's state, or its tokio task, is *async server::handle*.

dmprof knows the containers, strings, smart pointers, optionals and variants of libc++, libstdc++,
and Rust's standard library, and also Rust's enums and trait objects. It reads other classes member
by member.

A block gets a type only if its size and the pointers in it suit that type. These stay *[untyped]*,
but keep their holder:

- what only a *void \**, a union, a *std::function*, a non-text *char \** or an optimized-out
  variable leads to;
- a block larger than its pointer's type, unless it is plainly an array or ends in one;
- a block behind a plain pointer, if its size also suits a derived class, or its type is a tiny
  struct with no pointers;
- objects in the program's own arenas, and what only they lead to.

These mistakes are possible:

- A derived class that the DWARF lacks is taken for its base of the same size.
- A dangling pointer gives its type to an unclaimed block of the same size.
- Without DWARF, a struct whose first member has virtual functions may get that member's class.
- A library's opaque struct is taken for another of the same name and size.

# PATHS

*server.sessions[\*].history*
	A global variable and its fields.

*[thread-local] cache.pages*
	A thread-local variable, of any thread.

*[stack of worker] serve().batch*
	A variable of a running function.

A path prefers containers and smart pointers to plain pointers, and leaves out the links of a list
or tree. Untyped blocks have the last known path. In *export* and *report*, each field is a level of
the flame graph; where blocks have stacks, give *export --paths*.

# WHAT COULD BE SAVED

A heap graph has two more values for *--value*, in Python too:

*duplicate*
	The bytes of blocks that equal an earlier block of their type, other than strings of zeros.
	Containers are compared by their elements. In Python, only strings, bytes, tuples and
	buffers are compared. Short of memory, dmprof may miss rare duplicates.

*unused*
	The bytes of containers' capacity that hold no element. They take no memory if never
	touched.

A *waste* finding says what you would save by interning copied strings, shrinking half-empty
containers, or giving a Python class *\_\_slots\_\_*. A *lost* finding names any cycle of
*std::shared_ptr*, as *Conn::handler -> Handler::conn -> Conn*. A lost cycle of Rust's *Rc* has no
types.
