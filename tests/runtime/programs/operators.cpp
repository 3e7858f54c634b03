/* Every operator new and delete, and exceptions that pass through allocating frames. */
#include "cases.h"

#include <cstdint>
#include <new>
#include <stdexcept>
#include <string>

void operator delete(void *block, size_t size_bytes) noexcept;
void operator delete[](void *block, size_t size_bytes) noexcept;
void operator delete(void *block, size_t size_bytes, std::align_val_t alignment) noexcept;
void operator delete[](void *block, size_t size_bytes, std::align_val_t alignment) noexcept;

static const std::align_val_t wide{ 128 };

static void keep_wide(void *block)
{
	REQUIRE(reinterpret_cast<uintptr_t>(keep(block)) % 128 == 0);
}

NAMED void every_new()
{
	keep(operator new(128));
	keep(operator new[](256));
	keep(operator new(512, std::nothrow));
	keep(operator new[](1024, std::nothrow));
	keep_wide(operator new(2048, wide));
	keep_wide(operator new[](4096, wide));
	keep_wide(operator new(8192, wide, std::nothrow));
	keep_wide(operator new[](16384, wide, std::nothrow));
}

NAMED void every_delete()
{
	/* Sizes differ, so that a block that was not forgotten is not hidden by the next. */
	operator delete(keep(operator new(128)));
	operator delete[](keep(operator new[](256)));
	operator delete(keep(operator new(384)), 384);
	operator delete[](keep(operator new[](512)), 512);
	operator delete(keep(operator new(640, std::nothrow)), std::nothrow);
	operator delete[](keep(operator new[](768, std::nothrow)), std::nothrow);
	operator delete(keep(operator new(896, wide)), wide);
	operator delete[](keep(operator new[](1024, wide)), wide);
	operator delete(keep(operator new(1280, wide)), 1280, wide);
	operator delete[](keep(operator new[](1536, wide)), 1536, wide);
	operator delete(keep(operator new(2048, wide, std::nothrow)), wide, std::nothrow);
	operator delete[](keep(operator new[](2560, wide, std::nothrow)), wide, std::nothrow);
}

static void every_form()
{
	every_new();
	every_delete();
}

static void failing()
{
	REQUIRE(!keep(operator new(opaque(SIZE_MAX / 2), std::nothrow)));
	std::set_new_handler([] {
		puts("the new-handler ran");
		std::set_new_handler(nullptr);
	});
	try {
		keep(operator new(opaque(SIZE_MAX / 2)));
	} catch (const std::bad_alloc &) {
		puts("caught bad_alloc");
	}
}

NAMED void while_unwinding()
{
	keep(malloc(10));
}

struct allocates_when_destroyed {
	~allocates_when_destroyed()
	{
		while_unwinding();
	}
};

NAMED void throw_from(int depth)
{
	allocates_when_destroyed guard;
	if (depth == 0)
		throw std::runtime_error(std::string(100, 'x'));
	if (depth > 0)
		throw_from(depth - 1);
}

NAMED void exceptions()
{
	for (int i = 0; i < 100; i++) {
		try {
			throw_from(9);
		} catch (const std::runtime_error &error) {
			REQUIRE(strlen(error.what()) == 100);
			keep(malloc(1000));
		}
	}
}

/* Built as a plugin too, for a host that has no C++ library. */
extern "C" void plugin_run()
{
	every_form();
	failing();
	exceptions();
}

CASES({ "every-form", every_form }, { "failing", failing }, { "exceptions", exceptions })
