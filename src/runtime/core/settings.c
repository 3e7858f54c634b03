#include "runtime/core/settings.h"

#include "capture/sys/output.h"
#include "format/settings.h"

#include <string.h>
#include <sys/auxv.h>

extern void *__libc_stack_end;

runtime_settings settings;

/* Not getenv: bash has its own, and before libc's constructor there is no environ. */
static char **find_entry(const char *name)
{
	uintptr_t *argument_count = __libc_stack_end;
	char **entry = environ ? environ : (char **)argument_count + *argument_count + 2;
	size_t length = strlen(name);
	for (; *entry; entry++)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=' &&
		    (*entry)[length + 1])
			return entry;
	return NULL;
}

static const char *value_of(char **entry)
{
	return strchr(*entry, '=') + 1;
}

static bool is_on(const char *name)
{
	char **entry = find_entry(name);
	return entry && strcmp(value_of(entry), "0") != 0;
}

static bool accepted(char **entry, bool is_valid)
{
	if (!is_valid)
		settings.bad_entry = *entry;
	return is_valid;
}

/* A child must find the same folder after a chdir, so the variable becomes absolute too. */
static const char *make_absolute(char **entry)
{
	const char *path = value_of(entry);
	if (path[0] == '/' || SYSTEM_CALL(SYS_getcwd, settings.folder, sizeof(settings.folder)) < 0)
		return path;
	output out = OUTPUT_OVER(settings.folder_entry);
	output_bytes(&out, *entry, path - *entry);
	output_format(&out, "%s/%s", settings.folder, path);
	output_string(&out);
	*entry = settings.folder_entry;
	return value_of(entry);
}

static void read_folder(void)
{
	char **folder = find_entry(VARIABLE_OUTPUT), **prefix = find_entry("HEAPPROFILE");
	if (!folder && !prefix)
		return;
	const char *path = make_absolute(folder ? folder : prefix);
	const char *slash = folder ? NULL : strrchr(path, '/');
	output out = OUTPUT_OVER(settings.folder);
	output_bytes(&out, path, slash ? larger(slash - path, 1) : strlen(path));
	output_string(&out);

	if (slash && slash[1]) {
		out = OUTPUT_OVER(settings.run_name);
		output_format(&out, "%s", slash + 1);
		output_string(&out);
	}
}

/* The first process puts its id in the variable, so that it goes on across its own exec. */
static void read_no_children(void)
{
	settings.no_children = is_on(VARIABLE_NO_CHILDREN);
	if (!settings.no_children)
		return;
	char **entry = find_entry(VARIABLE_NO_CHILDREN);
	bool has_pid = strncmp(value_of(entry), ONLY_PID_PREFIX, strlen(ONLY_PID_PREFIX)) == 0;

	output out = OUTPUT_OVER(settings.no_children_entry);
	output_format(&out, VARIABLE_NO_CHILDREN "=" ONLY_PID_PREFIX "%ld",
		      SYSTEM_CALL(SYS_getpid));
	output_string(&out);
	if (!has_pid)
		*entry = settings.no_children_entry;
	else if (strcmp(*entry, settings.no_children_entry) != 0)
		settings.folder[0] = '\0';
}

void settings_read(void)
{
	if (getauxval(AT_SECURE))
		return;
	read_folder();
	read_no_children();

	char **entry = find_entry(VARIABLE_INTERVAL) ?: find_entry("HEAP_PROFILE_TIME_INTERVAL");
	settings.has_interval =
		entry && accepted(entry, setting_read_seconds(value_of(entry),
							      &settings.interval_nanoseconds));
	if ((entry = find_entry(VARIABLE_SAMPLE)))
		accepted(entry, setting_read_size(value_of(entry), &settings.sample_bytes));
	if ((entry = find_entry(VARIABLE_SIGNAL)))
		accepted(entry, setting_read_signal(value_of(entry), &settings.signal_number));
	if ((entry = find_entry(VARIABLE_SEED))) {
		const char *digits = value_of(entry);
		settings.seed = text_read_number(&digits, 10);
		settings.has_seed = accepted(entry, !*digits);
	}
	settings.thread_names = is_on(VARIABLE_THREAD_NAMES);
	settings.no_script_frames = is_on(VARIABLE_NO_SCRIPT_FRAMES);
	settings.no_thread = is_on(VARIABLE_NO_THREAD);
	settings.finds_leaks = is_on(VARIABLE_LEAKS);
	settings.paused = is_on(VARIABLE_PAUSED);
	settings.checks_stacks = is_on(VARIABLE_CHECK_STACKS);
	settings.avoids_scan = is_on(VARIABLE_NO_PAGEMAP_SCAN);
}
