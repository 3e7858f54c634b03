// Prints tcmalloc's sampled profile of a heap with blocks of many sizes; or with an argument, the
// stacks that made that heap grow.
#include <cstdio>
#include <cstdlib>
#include <gperftools/malloc_extension.h>

static void *volatile blocks[20000];

int main(int argc, char **)
{
	size_t size = 0;
	for (auto &block : blocks)
		block = std::malloc(1 + size++ % 3000);
	std::string profile;
	if (argc > 1)
		MallocExtension::instance()->GetHeapGrowthStacks(&profile);
	else
		MallocExtension::instance()->GetHeapSample(&profile);
	return std::fputs(profile.c_str(), stdout) < 0;
}
