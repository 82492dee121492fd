/* Closing any descriptor of a file drops all the POSIX locks that the process has on it, and a host program's
 * SQLite connections rely on theirs. So a descriptor of a database is kept open, and used again. */
#ifndef IO_DATABASE_GUARD_H
#define IO_DATABASE_GUARD_H

#include <sys/stat.h>

/* A descriptor that was kept for this file, to be read by position only; or -1. */
int database_guard_take(const struct stat *facts);
/* Closes a descriptor that is open for reading, unless it is of an SQLite database. */
void database_guard_close(int fd);
void database_guard_close_known(int fd, const struct stat *facts);

#endif
