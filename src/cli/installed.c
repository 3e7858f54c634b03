#include "cli/installed.h"

#include <glib.h>

/* The build tree keeps the file beside the executable, as in_build_tree. */
static char *installed_find(const char *in_build_tree, const char *in_prefix)
{
	g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
	if (!executable)
		executable = g_find_program_in_path("dmprof");
	g_autofree char *folder = g_canonicalize_filename("..", executable);
	g_autofree char *marker = g_build_filename(folder, "config.status", NULL);
	gboolean is_build_tree = g_file_test(marker, G_FILE_TEST_EXISTS);
	return g_canonicalize_filename(is_build_tree ? in_build_tree : in_prefix, folder);
}

char *installed_data_folder(void)
{
	return installed_find("policies", DATADIR_FROM_BINDIR "/policies");
}

char *installed_policy_folder(void)
{
	const char *chosen = g_getenv("DMPROF_POLICY_DIR");
	return chosen && *chosen ? g_strdup(chosen) : installed_data_folder();
}

char *installed_library(void)
{
	return installed_find("libdmprof.so", LIBDIR_FROM_BINDIR "/libdmprof.so");
}
