/* Memory in stripped binaries, and how to get the names of their functions. */
#include "base/intern.h"
#include "findings/detector.h"

/* It has the paths of each package's files, in NAME.list or NAME:ARCHITECTURE.list. */
#define DPKG_LISTS "/var/lib/dpkg/info"

/* Names the binary of an entry whose caller has no name, or stands in for frames that have none. */
static const char *label_stripped(void *data G_GNUC_UNUSED, dimension by G_GNUC_UNUSED,
				  const memory_ledger *ledger, const ledger_entry *entry)
{
	owner_frame caller = profile_facts(ledger->profile, entry->bucket)->caller;
	if (!caller.address || caller.address->is_script || caller.frame->source)
		return NULL;
	call_stack stack = profile_stack(ledger->profile, entry->bucket);
	for (uint32_t depth = 0; depth <= caller.depth; depth++) {
		const symbol *address = call_stack_symbol(stack, depth);
		if (!address->named && address->module == caller.address->module)
			return intern(address->module_path);
	}
	return NULL;
}

static bool has_line(GMappedFile *file, const char *line)
{
	g_autofree char *wanted = g_strconcat("\n", line, "\n", NULL);
	const char *text = g_mapped_file_get_contents(file);
	return text && memmem(text, g_mapped_file_get_length(file), wanted, strlen(wanted));
}

/*
 * Returns the name of the Debian package that has a file, or NULL. dpkg-query -S would take longer
 * than all the rest of a small run's summary, since it indexes every file of every package.
 */
static char *find_debian_package(const char *path)
{
	/* dpkg knows some files by the paths that they had before /lib moved to /usr/lib. */
	const char *old_path = g_str_has_prefix(path, "/usr/") ? path + strlen("/usr") : NULL;
	g_autoptr(GDir) folder = g_dir_open(DPKG_LISTS, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		if (!g_str_has_suffix(name, ".list"))
			continue;
		g_autofree char *list_path = g_build_filename(DPKG_LISTS, name, NULL);
		g_autoptr(GMappedFile) list = g_mapped_file_new(list_path, FALSE, NULL);
		if (list && (has_line(list, path) || (old_path && has_line(list, old_path))))
			return g_strndup(name,
					 MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
	}
	return NULL;
}

static char *find_rpm_package(const char *path)
{
	g_autofree char *output = NULL;
	int status;
	if (!g_spawn_sync(NULL, (char *[]){ "rpm", "-qf", (char *)path, NULL }, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output,
			  NULL, &status, NULL) ||
	    status != 0)
		return NULL;
	return g_strndup(output, strcspn(output, " \n"));
}

/* Returns how to install the debug files of the package that has this file here, or NULL. */
static char *describe_package(const char *path)
{
	if (*path != '/')
		return NULL;
	g_autofree char *name = find_debian_package(path);
	if (name)
		return g_strdup_printf("install the package %s-dbgsym (or %s-dbg)", name, name);
	name = find_rpm_package(path);
	return name ? g_strconcat("run dnf debuginfo-install ", name, NULL) : NULL;
}

static const char *debuginfod_domain(void)
{
	static const struct {
		const char *system, *domain;
	} servers[] = {
		{ "debian", "debian.net" },
		{ "ubuntu", "ubuntu.com" },
		{ "fedora", "fedoraproject.org" },
	};
	g_autofree char *system = g_get_os_info(G_OS_INFO_KEY_ID);
	for (size_t i = 0; i < G_N_ELEMENTS(servers); i++)
		if (g_strcmp0(system, servers[i].system) == 0)
			return servers[i].domain;
	return "elfutils.org";
}

/* The answer is kept, since a run that is being followed asks again with each dump. */
static const char *way_to_names(const char *path)
{
	static const char *known_path, *known_way;
	if (path == known_path)
		return known_way;
	g_autofree char *package = describe_package(path);
	g_autofree char *way =
		package ? g_strdup_printf("%s, or set DEBUGINFOD_URLS=https://debuginfod.%s",
					  package, debuginfod_domain())
			: g_strdup(
				  "give --debug-dir the folder of its unstripped build or debug file");
	known_path = path;
	return known_way = intern(way);
}

void detect_unnamed(scene *at)
{
	g_autoptr(group) binaries =
		query_group(at->ledger, &(query){ at->value, NESTING(DIMENSION_MODULE),
						  KINDS_BLOCKS, .label = label_stripped });
	const group *most = group_row_count(binaries) ? group_row(binaries, 0) : NULL;
	if (!most || !scene_is_notable(at, most->amount))
		return;
	g_autofree char *base = g_path_get_basename(most->name);
	finding_advise(
		scene_add(
			at, TOPIC_UNSEEN, most->amount,
			"%s was allocated in functions of %s that have no names, as in a stripped binary.",
			size_format(most->amount).text, name_briefly(base)),
		"For names and lines, %s, and read this run again.", way_to_names(most->name));
}
