dmprof-types(7)

# NAME

dmprof-types - the types and paths of C, C++ and Rust, and what could be saved

# DESCRIPTION

*dmprof snapshot --heap*, *snapshot --core* and *why* give a compiled program's blocks a *type* and a *path*; see
*dmprof-heap*(7). The program needs no change, and may be optimized.

```
dmprof snapshot --heap -o now 1234
dmprof summary --by path,type now
dmprof summary --by path --value unused now
```

[[ *The program has*
:[ *Its blocks get*
|  no debug information
:  the class of each C++ object that has virtual functions or is from *std::make_shared*, even if it is stripped
|  DWARF, from *-g* or Cargo's *debug = 2*
:  the types and the paths that global, thread-local and local variables lead to

DWARF may be in the binary, in _.dwo_ files, or in a debug file on this machine; nothing is downloaded. Local
variables are read only if the process was paused.

# TYPES

An object has its class or struct, as *shop::Session*, also where it shares its block with reference counts. A
container's buffer or node has the container's type, as *std::vector<Event>* or *HashMap<u64, String>*, without default
arguments. What only weak pointers keep of an object is *std::weak_ptr<Session>*. A plain array is *Point[]*, and a C string *char[]*. The state of a Rust async function, and a tokio task that
runs it, is *async server::handle*.

The containers, strings and smart pointers of libstdc++, libc++ and Rust's standard library are known, with
*std::optional*, *std::variant*, Rust's enums and trait objects. Other classes, such as *std::vector<bool>*, are read member by member.

A type is given only where the block bears it out. The block must have the size of the type, or of the container's
capacity. Behind a plain pointer, its own pointers must also be possible ones, and no other pointer may disagree. These stay
*[untyped]*, and keep their holder:

- what only a *void \**, a union, a *std::function* or a *char \** to other than text leads to;
- a block that is larger than its pointer's type, unless that type ends in a flexible array, or the block is plainly an array, as when an integer beside the pointer has its length;
- a block behind a plain pointer whose size also suits a class that is derived from the pointer's, or whose type is a tiny struct with no pointers;
- objects that a program carves out of its own arenas, and what only those lead to;
- what only a variable that has been optimized out leads to.

These mistakes remain possible:

- A derived class that the DWARF lacks is taken for its base, if they have one size.
- A dangling pointer gives its type to a plausible block of the same size that no owner claims.
- With no DWARF, a struct whose first member has virtual functions gets that member's class, if no smaller block has it.
- An opaque C struct of a library with no DWARF is taken for another of the same name and size.

# PATHS

[[ *server.sessions[\*].history*
:[ A global variable, and fields. *[\*]* is an element, a key or a value.
|  *[thread-local] cache.pages*
:  A thread-local variable, of any thread.
|  *[stack of worker] serve().batch*
:  A variable of a running function.

A path follows containers and smart pointers before plain pointers, and leaves out the links of a list or a tree. Where
the types end, the rest of the blocks have the last path that was known.

In *export* and in *report*, each field of a path is a level of the flame graph. Where blocks have stacks too, give
*export --paths*, or split the page by holder.

# WHAT COULD BE SAVED

A heap graph has two more values, for Python's objects too:

*duplicate*
	The bytes of the blocks whose contents equal those of an earlier block of their type. Of a container, only the
	elements are compared, and a string of zeros is not. Of Python's objects, strings, bytes, tuples and buffers are.
	Where dmprof is short of memory, it may miss contents that have few copies.

*unused*
	The bytes of capacity that hold no element, in vectors, strings, deques and hash tables, and in Python's
	lists, dicts and sets. Such bytes take no memory if they were never touched.

A *waste* finding says how much memory a change would save, and where:

[[ *It finds*
:[ *The change*
|  strings at a path, most of which are copies
:  intern them
|  vectors or strings that are less than half full, or hash tables that are nearly empty
:  reserve less, or shrink them
|  many instances of a Python class of your own, each with a dict
:  give the class *\_\_slots\_\_*

With *snapshot --contents*, the run keeps the first 40 characters of up to three of the most copied strings at each path, and
the finding shows them. Such a run holds some of the program's data.

If lost C++ objects hold each other through *std::shared_ptr*, the *lost* finding names the cycle, as
*Conn::handler -> Handler::conn -> Conn*, or with no DWARF its classes. A lost cycle of Rust's *Rc* has no types.

# SEE ALSO

*dmprof-heap*(7), *dmprof-python*(7), *dmprof-why*(1), *dmprof-ledger*(7)
