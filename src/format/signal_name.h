/* The names of signals. glibc has had a function for them only since 2.32. */
#pragma once

/* Returns a name such as "TERM", or NULL if the number has none. */
const char *signal_name(long number);
