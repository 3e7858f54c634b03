/* What libFuzzer calls. $FUZZ_TARGET names the target. */
#include "fuzz.h"

#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

static fuzz_target *target;

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	target = fuzz_start(g_getenv("FUZZ_TARGET"));
	if (!target)
		g_error("FUZZ_TARGET names no target");
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
	target((const char *)data, size_bytes);
	return 0;
}
