// Prints tcmalloc's sampled profile of a heap with blocks of many sizes.
#include <cstdio>
#include <cstdlib>
#include <gperftools/malloc_extension.h>

static void *volatile blocks[20000];

int main()
{
	size_t size = 0;
	for (auto &block : blocks)
		block = std::malloc(1 + size++ % 3000);
	std::string profile;
	MallocExtension::instance()->GetHeapSample(&profile);
	return std::fputs(profile.c_str(), stdout) < 0;
}
