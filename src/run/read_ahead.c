#include "run/read_ahead.h"

/* A smaller dump is not worth a thread, and a second one of a larger size takes too much memory. */
enum {
	FEWEST_ROWS = 1000,
	MOST_ROWS = 250000,
};

static void *load_whole(void *path)
{
	return dump_load(path, DUMP_WHOLE, NULL);
}

/* Returns the thread's dump if it is the one at path, or else NULL. */
static dump *finish(read_ahead *reader, const char *path)
{
	g_autofree char *started_path = g_steal_pointer(&reader->started_path);
	g_autoptr(dump) loaded =
		reader->thread ? g_thread_join(g_steal_pointer(&reader->thread)) : NULL;
	return g_strcmp0(started_path, path) == 0 ? g_steal_pointer(&loaded) : NULL;
}

void read_ahead_clear(read_ahead *reader)
{
	finish(reader, NULL);
	g_clear_pointer(&reader->expected_path, g_free);
}

void read_ahead_expect(read_ahead *reader, const char *path)
{
	g_free(reader->expected_path);
	reader->expected_path = g_strdup(path);
}

dump *read_ahead_load(read_ahead *reader, const char *path, GError **error)
{
	/* If the thread failed, or could not start, this finds the error or the dump. */
	dump *loaded = finish(reader, path) ?: dump_load(path, DUMP_WHOLE, error);
	reader->started_path = g_steal_pointer(&reader->expected_path);
	if (reader->started_path && loaded && loaded->rows->len >= FEWEST_ROWS &&
	    loaded->rows->len <= MOST_ROWS)
		reader->thread = g_thread_try_new("reader", load_whole, reader->started_path, NULL);
	return loaded;
}
