/* Job files: options in INI form, with variables, and a further output for each section. */
#ifndef ENGINE_JOB_FILE_H
#define ENGINE_JOB_FILE_H

#include "engine/options.h"

/* Adds the file's settings, but for the options that `given` already has. A section's first setting is its
 * name. */
status job_file_read(const char *path, settings *given, error *err);

#endif
