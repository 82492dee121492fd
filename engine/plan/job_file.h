/* Job files: options in INI form, with variables, and a further output for each section. */
#ifndef ENGINE_PLAN_JOB_FILE_H
#define ENGINE_PLAN_JOB_FILE_H

#include "engine/plan/options.h"

/* Adds the file's settings, but for the options that `given` already has. A section's first setting is its
 * name. */
status job_file_read(const char *path, settings *given, error *err);

#endif
