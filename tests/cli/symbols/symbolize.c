/*
 * Resolves the return addresses on standard input as if a run had BINARY loaded with no bias.
 * Prints a line for each: FUNCTION, SOURCE and LINE of every frame, all separated by tabs.
 */
#include "symbols/elf/elf_file.h"
#include "symbols/symbols.h"

#include <stdio.h>

static GArray *read_addresses(void)
{
	GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		uint64_t address = g_ascii_strtoull(line, NULL, 16);
		g_array_append_val(addresses, address);
	}
	return addresses;
}

int main(int argc, char **argv)
{
	g_autoptr(elf_file) binary = argc == 3 ? elf_file_open(NULL, argv[2]) : NULL;
	if (!binary) {
		fputs("usage: symbolize PREFIX BINARY <ADDRESSES\n", stderr);
		return 2;
	}
	code_module module = { .end = UINT64_C(1) << 40,
			       .has_bias = true,
			       .build_id = binary->build_id,
			       .path = argv[2] };
	code_map code = {
		.prefix = argv[1], .run_id = argv[2], .modules = &module, .module_count = 1
	};
	g_autoptr(symbols) table = symbols_new(&code, &(symbols_options){ 0 });

	g_autoptr(GArray) addresses = read_addresses();
	g_autofree symbol *resolved = g_new(symbol, addresses->len);
	g_autoptr(GError) error = NULL;
	if (!symbols_resolve(table, (uint64_t *)addresses->data, addresses->len, SYMBOLS_LINES,
			     resolved, &error)) {
		fprintf(stderr, "%s\n", error->message);
		return 1;
	}
	for (size_t i = 0; i < addresses->len; i++)
		for (size_t depth = 0; depth < resolved[i].frame_count; depth++) {
			const source_frame *frame = &resolved[i].frames[depth];
			printf("%s\t%s\t%u%c", frame->function,
			       frame->source ? frame->source : "??", frame->line,
			       depth + 1 < resolved[i].frame_count ? '\t' : '\n');
		}
	return 0;
}
