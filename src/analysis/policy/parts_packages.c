/* The parts that the packages of Python, JavaScript and Java give. */
#include "analysis/policy/parts.h"

/* In each form, the first group is the package. Its rule has that between before and after. */
static const struct {
	part_type type;
	const char *form, *before, *after;
} layouts[] = {
	{ PART_PACKAGE, "^.*/node_modules/((?:@[^/]+/)?[^/]+)/", ".*/node_modules/",
	  "/(?!(.*/)?node_modules/).*" },
	{ PART_PACKAGE, "^(node):", "", ":.*" },
	{ PART_PACKAGE, "^.*/(?:site|dist)-packages/([^/.]+)", ".*/(site|dist)-packages/",
	  "[/.].*" },
	{ PART_PACKAGE, "^.*/lib(?:64)?/python[\\d.]+t?/([^/.]+)", ".*/python[\\d.]+t?/",
	  "[/.].*" },
	{ PART_PACKAGE, "^<frozen (\\w+)", "<frozen ", "[.>].*" },
	/* Packages are in lower case, and classes are not. */
	{ PART_JAVA_PACKAGE, "^((?:[a-z]\\w*\\.)*[a-z]\\w*)\\.[A-Z]", "", "\\.[A-Z].*" },
};

static void place_in_package(const module_usage *module, holding *held, GRegex *const *forms)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts) && !held->is_in_package; i++) {
		const char *text = layouts[i].type == PART_PACKAGE ? held->source
				   : held->source                  ? NULL
								   : held->function;
		g_autoptr(GMatchInfo) match = NULL;
		if (!text || !g_regex_match(forms[i], text, 0, &match))
			continue;
		g_autofree char *package = g_match_info_fetch(match, 1);
		g_autofree char *escaped = g_regex_escape_string(package, -1);
		g_autofree char *expression =
			g_strconcat(layouts[i].before, escaped, layouts[i].after, NULL);
		parts_join(module, held, layouts[i].type, 1, package, expression);
		held->is_in_package = true;
	}
}

void parts_by_package(const module_usage *module)
{
	g_autoptr(GPtrArray) forms = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		g_ptr_array_add(forms, g_regex_new(layouts[i].form, 0, 0, NULL));
	for (size_t i = 0; i < module->holdings->len; i++) {
		holding *held = &g_array_index(module->holdings, holding, i);
		if (held->is_script)
			place_in_package(module, held, (GRegex *const *)forms->pdata);
	}
}
