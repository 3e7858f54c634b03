// Allocates under two inlined functions, and prints that call's return address as the file has it.
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#define INLINED inline __attribute__((always_inline))

void *volatile block;

__attribute__((noinline)) void take_memory(size_t size_bytes)
{
	block = calloc(size_bytes, 1);
	printf("%lx\n", (ElfW(Addr))__builtin_return_address(0) - _r_debug.r_map->l_addr);
}

namespace shop
{
namespace
{
template <typename Item> struct Shelf {
	INLINED void operator<<(size_t count) const
	{
		take_memory(count * sizeof(Item)); // in operator<<
		__asm__ volatile("");
	}
};
} // namespace

template <typename Item> INLINED void order(size_t count)
{
	Shelf<Item>() << count; // in order
}

__attribute__((noinline)) bool restock(size_t count)
{
	order<long>(count); // in restock
	return block != nullptr;
}
} // namespace shop

#ifdef WITH_UNUSED
// So large that, once discarded and put at address 0, its lines lie over all the real code.
#define TEN(x) x x x x x x x x x x
void unused()
{
	TEN(TEN(TEN(TEN(__asm__ volatile("nop; nop");))))
}
#endif

int main(int argc, char **)
{
	return !shop::restock(1000000 * argc);
}
