/* The sizes of ledger.c's "known", from C++. */
#include "cases.h"
#include "small_pages.h"

#include <vector>

struct record {
	char bytes[100];
};

NAMED void tiny_blocks()
{
	for (int i = 0; i < 3000; i++)
		keep(new char[opaque(1 + i % 8)]());
}

NAMED void small_blocks()
{
	static record *blocks[1500];
	for (record *&block : blocks)
		block = static_cast<record *>(keep(new record()));
	for (size_t i = 0; i < COUNT_OF(blocks); i += 3)
		delete blocks[i];
}

NAMED void zeroed_blocks()
{
	/* Placed by hand, so that they outlive the static destructors. */
	alignas(std::vector<int>) static char places[10][sizeof(std::vector<int>)];
	for (char *place : places)
		keep(new (place) std::vector<int>(1250));
}

NAMED void half_touched_block()
{
	keep(memset(keep(new char[64 * MIB]), 1, 32 * MIB));
}

NAMED void untouched_huge_block()
{
	keep(new char[(size_t{ 1 } << 30) + 12345]);
}

static void known()
{
	tiny_blocks();
	small_blocks();
	zeroed_blocks();
	half_touched_block();
	untouched_huge_block();
}

CASES({ "known", known })
