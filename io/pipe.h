/* What inputs and outputs both do to a pipe. */
#ifndef IO_PIPE_H
#define IO_PIPE_H

#include "base/bytes.h"

#include <fcntl.h>

/* The default of 64 KiB makes both ends wake each other all the time. A refusal only costs speed. */
static inline void pipe_grow(int fd)
{
    const int wanted_bytes = (int)MIB;
    if (fcntl(fd, F_GETPIPE_SZ) < wanted_bytes)
        fcntl(fd, F_SETPIPE_SZ, wanted_bytes);
}

#endif
