/* Built twice, so that two libraries of one shape have different names and frames. */
#include "cases.h"

#ifndef PLUGIN_FUNCTION
#define PLUGIN_FUNCTION in_first_plugin
#define PLUGIN_FRAME_BYTES 200
#endif

static __thread char thread_buffer[64 * KIB];

NAMED void *PLUGIN_FUNCTION(size_t size_bytes)
{
	volatile char frame[PLUGIN_FRAME_BYTES];
	frame[0] = 0;
	return (char *)keep(malloc(size_bytes)) + frame[0];
}

void *plugin_allocate(size_t size_bytes);
void plugin_free(void *block);
void *plugin_use_tls(void *data);

void *plugin_allocate(size_t size_bytes)
{
	return keep(PLUGIN_FUNCTION(size_bytes));
}

void plugin_free(void *block)
{
	free(block);
}

void *plugin_use_tls(void *data)
{
	REQUIRE(!thread_buffer[100]);
	keep(memset(thread_buffer, 1, sizeof(thread_buffer)));
	plugin_allocate(100);
	return data;
}
