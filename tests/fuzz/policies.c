/* Targets for the files that people write. */
#include "fuzz.h"

#include "../unit/written_stack.h"
#include "policy/classifier.h"
#include "policy/owner.h"

static const written_stack *sample_stack(void)
{
	static written_stack *stack;
	if (!stack)
		stack = written_stack_new(
			"operator new@libstdc++.so.6;"
			"std::vector::reserve#vector.h~Parser::grow#parser.cc@app;"
			"app+0x12@app;gr\xc3\xb6\xc3\x9f\xff@app;main#main.cc@app");
	return stack;
}

static void classify(const policy *rules, classifier_feed feed)
{
	const written_stack *stack = sample_stack();
	const classifier_subject subjects[] = {
		{ ALLOCATOR_MALLOC, KIND_HEAP, stack->frames, stack->depth, .typeinfo = "Node",
		  .source = "parser.cc:12", .function = "Parser::grow", .module = "app",
		  .thread = "io", .context = "request/parse", .pool = "nodes\xff" },
		{ ALLOCATOR_MMAP, KIND_MMAP, stack->frames + 2, 2, .mapped_path = "",
		  .mapped_permission = "rw-p" },
		{ ALLOCATOR_UNHOOKED, KIND_BINARY, .mapped_path = "/opt/app",
		  .mapped_permission = "r-xp", .module = "app" },
	};
	g_autoptr(classifier) matcher = classifier_new(rules, feed, stack->symbols, stack->depth);
	for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++) {
		GError *error = NULL;
		classifier_verdict verdict;
		if (!fuzz_check(classifier_apply(matcher, &subjects[i], &verdict, &error), &error))
			return;
		g_assert(!verdict.component || verdict.rule < policy_rule_count(rules));
	}
}

/* As a text policy, a JSON policy and a list of wrappers. */
void fuzz_policy(const char *text, size_t size_bytes)
{
	GError *error = NULL;
	for (policy_format format = POLICY_FORMAT_TEXT; format <= POLICY_FORMAT_JSON; format++) {
		g_autoptr(policy) rules =
			policy_parse("label", FUZZ_INPUT_NAME, format, text, size_bytes, &error);
		if (!fuzz_check(rules, &error))
			continue;
		policy_can_name(rules, "lib-app");
		classify(rules, policy_is_classic(rules) ? FEED_CLASSIC_ROWS : FEED_LEDGER);
	}

	const written_stack *stack = sample_stack();
	g_autoptr(owners) finder = owners_parse(FUZZ_INPUT_NAME, text, size_bytes, stack->symbols,
						stack->depth, &error);
	if (fuzz_check(finder, &error))
		g_assert(owners_find(finder, stack->frames, stack->depth).address);
}

/* As policies.json and as a budget. */
void fuzz_settings(const char *text, size_t size_bytes)
{
	GError *error = NULL;
	g_autofree char *path = fuzz_path("policies.json");
	fuzz_write(path, text, size_bytes);

	g_auto(GStrv) labels = policy_labels(fuzz_folder(), &error);
	fuzz_check(labels, &error);
	/* With a slash, an entry could lead to any of this machine's files. */
	if (!memchr(text, '/', size_bytes) && !memmem(text, size_bytes, "\\u", 2)) {
		g_autoptr(policy) rules = policy_load(fuzz_folder(), "ledger", &error);
		fuzz_check(rules, &error);
	}
}
