#include "languages/languages.h"

static const runtime_area areas[] = {
	{
		"[PHP heap]",
		.is_heap = true,
		.advice = WORDS(
			"To see which PHP functions fill it, install Xdebug and run php -d xdebug.mode=profile -d xdebug.output_dir=. SCRIPT. KCachegrind shows that profile's Memory.",
			"To see an extension's blocks, record with USE_ZEND_ALLOC=0, which makes PHP use malloc."),
		.mappers = WORDS("zend_mm_"),
		.mappings = WORDS("[anon:zend_alloc]"),
		.chunk_bytes = 2 << 20,
	},
	{ 0 },
};

const language_runtime php_runtime = {
	"PHP",
	.modules = "(lib)?php(-fpm|-cgi)?([\\d.]*|[\\d.]*\\.so.*)",
	.areas = areas,
	.advice_on_owners =
		"Look for a PHP array or object that keeps values without a bound, or else for a missing free in an extension.",
};
