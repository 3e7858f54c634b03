#include "cli/installed.h"

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/auxv.h>

/*
 * The portable archive runs its own loader, with our executable as an argument. The kernel then
 * loads no interpreter, /proc/self/exe is that loader, and argv[0] is the path of bin/dmprof.
 */
static bool is_started_by_loader(void)
{
	return getauxval(AT_BASE) == 0;
}

const char *installed_command(void)
{
	return is_started_by_loader() ? program_invocation_name : "/proc/self/exe";
}

/* The build tree keeps the file beside the executable, as in_build_tree. */
static char *installed_find(const char *in_build_tree, const char *in_prefix)
{
	g_autofree char *executable = is_started_by_loader()
					      ? g_find_program_in_path(program_invocation_name)
					      : g_file_read_link("/proc/self/exe", NULL);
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

void installed_offer_terminfo(void)
{
	g_autofree char *folder = installed_find("terminfo", DATADIR_FROM_BINDIR "/terminfo");
	if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
		return;
	const char *chosen = g_getenv("TERMINFO_DIRS");
	/* An empty entry stands for the system's folder. */
	g_autofree char *folders = g_strconcat(chosen ? chosen : "", ":", folder, NULL);
	g_setenv("TERMINFO_DIRS", folders, TRUE);
}
