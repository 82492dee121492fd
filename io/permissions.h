/* What a file takes over from the one that it replaces: owner, mode, access list and extended attributes. */
#ifndef IO_PERMISSIONS_H
#define IO_PERMISSIONS_H

#include "base/error.h"

#include <sys/stat.h>

/* `facts` describes the file at `path`, and `fd` is its successor. Where the group cannot be kept, nobody
 * gains a permission. */
status permissions_inherit(int fd, const char *path, const struct stat *facts, error *err);

#endif
