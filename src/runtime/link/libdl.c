/*
 * A stand-in for libdl.so.2, which the library is linked against and which is never loaded.
 *
 * The linker gives each reference the version that the build machine's glibc has, and an older
 * glibc then refuses the library. A name that is defined here gets no version, so the loader takes
 * it from wherever the running glibc has it. Until 2.34 that was libdl for most of these.
 */
char dladdr, dlclose, dlerror, dlsym;

/* Since 2.35. The library's reference is weak. */
char _dl_find_object;

/* Every glibc still has it, but since 2.32 the linker is not shown it. */
char _sys_errlist;
