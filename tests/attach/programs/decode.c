/*
 * Compares the x86-64 decoder with the output of `objdump -d --insn-width=15` on its input. Prints
 * each instruction whose length or target differs, and then how many agree and how many it refused.
 */
#include "runtime/patch/x86_decoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* objdump gives the target of an operand relative to rip in a comment, and a branch's after it. */
static unsigned long target_in(const char *text)
{
	if (strstr(text, "(%rip)"))
		return strtoul(strchr(text, '#') + 1, NULL, 16);
	const char *name = strstr(text, " <");
	if (!name)
		return 0;
	while (name[-1] != ' ')
		name--;
	return strtoul(name, NULL, 16);
}

int main(void)
{
	unsigned long agreed = 0, refused = 0, differing = 0;
	char *line = NULL;
	for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
		char *at, *text = strrchr(line, '\t');
		unsigned long address = strtoul(line, &at, 16);
		if (strncmp(at, ":\t", 2) != 0 || text == at + 1)
			continue;
		uint8_t code[X86_LONGEST_BYTES] = { 0 };
		size_t size_bytes = 0;
		for (at += 2; at < text && *at != ' '; at += 3)
			code[size_bytes++] = strtoul(at, NULL, 16);

		x86_instruction found;
		if (!x86_decode(code, code + sizeof(code), &found)) {
			refused++;
		} else if (found.end == code + size_bytes &&
			   (found.target ? address + (found.target - code) : 0) ==
				   target_in(text)) {
			agreed++;
		} else {
			differing++;
			fputs(line, stderr);
		}
	}
	free(line);
	printf("%lu %lu\n", agreed, refused);
	return differing != 0;
}
