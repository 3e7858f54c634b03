/*
 * Only libdw can tie a split unit to its skeleton, and it opens the file itself: the skeleton's
 * name for it, beside the skeleton's file or else in the unit's folder. It checks the unit's id.
 */
#include "symbols/split.h"

#include "base/files.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

const char *split_file_name(Dwarf_Die *unit)
{
	const char *name = die_string(unit, DW_AT_dwo_name);
	return name ? name : die_string(unit, DW_AT_GNU_dwo_name);
}

static uint64_t unit_id(Dwarf_Die *unit)
{
	uint64_t id = 0;
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

char *split_kept_name(Dwarf_Die *skeleton)
{
	/* Just as long as the real name, so that it can take its place. Slashes pad it. */
	size_t length = strlen(split_file_name(skeleton));
	char id[17];
	g_snprintf(id, sizeof(id), "%016" PRIx64, unit_id(skeleton));
	if (length < strlen(id) + 2)
		return g_strdup_printf("%.*s%s", (int)length, id, length > strlen(id) ? "-" : "");
	g_autofree char *slashes = g_strnfill(length - strlen(id) - 1, '/');
	return g_strconcat(".", slashes, id, NULL);
}

static char *path_from(const char *folder, const char *path)
{
	return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

/* The places where libdw would look for a file of that name. */
static GStrv places_of(const elf_file *owner, Dwarf_Die *skeleton, const char *name)
{
	g_autofree char *folder = elf_file_real_folder(owner);
	const char *unit_folder = die_string(skeleton, DW_AT_comp_dir);
	g_autofree char *built_in = path_from(folder, unit_folder ? unit_folder : ".");
	g_autofree char *beside = path_from(folder, name);
	g_autofree char *where_built = path_from(built_in, name);
	return g_strdupv((char *[]){ beside, where_built, NULL });
}

static bool holds_unit(const char *path, uint64_t id)
{
	g_autoptr(elf_file) file = elf_file_open(NULL, path);
	Dwarf *dwarf = file ? elf_file_open_dwarf(file) : NULL;
	bool found = false;
	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL;
	     !found && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
		found = unit.cu && unit_id(&unit) == id;
	dwarf_end(dwarf);
	return found;
}

char *split_file_path(const elf_file *owner, Dwarf_Die *skeleton)
{
	g_autofree char *kept_name = split_kept_name(skeleton);
	const char *names[] = { kept_name, split_file_name(skeleton) };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_auto(GStrv) places = places_of(owner, skeleton, names[i]);
		for (char **place = places; *place; place++)
			if (holds_unit(*place, unit_id(skeleton)))
				return g_strdup(*place);
	}
	return NULL;
}

static bool open_under_name(const elf_file *owner, Dwarf_Die *skeleton, const char *name,
			    Dwarf_Die *unit)
{
	g_auto(GStrv) places = places_of(owner, skeleton, name);
	bool exists = false;
	for (char **place = places; *place; place++) {
		int fd = file_open_regular(NULL, *place);
		/* libdw would wait on a FIFO for ever. */
		if (fd < 0 && errno == EINVAL) {
			file_warn_if_special(NULL, *place);
			return false;
		}
		exists |= fd >= 0 && close(fd) == 0;
	}
	if (!exists)
		return false;

	/* The only way to tell libdw another name. The mapping is private; strings may share it. */
	char *stored = (char *)split_file_name(skeleton);
	g_autofree char *original = g_strdup(stored);
	size_t length = strlen(original);
	g_strlcpy(stored, name, length + 1);
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, unit, NULL, NULL, NULL);
	memcpy(stored, original, length + 1);
	return unit->cu != NULL;
}

bool split_unit_open(const elf_file *owner, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
	g_autofree char *kept_name = split_kept_name(skeleton);
	g_autofree char *name = g_strdup(split_file_name(skeleton));
	*unit = (Dwarf_Die){ 0 };
	return open_under_name(owner, skeleton, kept_name, unit) ||
	       open_under_name(owner, skeleton, name, unit);
}
