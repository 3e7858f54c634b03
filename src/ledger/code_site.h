/* A function, or one line of it. Like names, sites last for ever and compare by pointer. */
#pragma once

typedef struct code_site {
	const char *function;
	const char *source;            /* PATH:LINE, or NULL for the whole function. */
	const char *line;              /* The source without its folders, or NULL. */
	const char *text;              /* As in "load_user (users.py:12)". */
	const struct code_site *whole; /* The site of the whole function. */
} code_site;

/* Both arguments are from intern(), as are all the strings of the result. source may be NULL. */
const code_site *code_site_intern(const char *function, const char *source);
