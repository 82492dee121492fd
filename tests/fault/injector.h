/* Stands between the library and the C library, by the linker's --wrap, so that the product has no test hook.
 * While armed, it makes calls fail and keeps account of memory. */
#ifndef TESTS_FAULT_INJECTOR_H
#define TESTS_FAULT_INJECTOR_H

#include <stddef.h>

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_ALLOCATION,
    FAULT_SYSTEM_CALL, /* With EIO. */
    FAULT_STUTTER,     /* Every other call is interrupted, and the rest move half of their bytes. */
    FAULT_FLIP,        /* A write to a file at `place` has one bit wrong. */
    FAULT_FULL,        /* A write to a file at `place` finds no space. */
    FAULT_SHRINK,      /* The file at `place` loses its second half just before a read. */
    FAULT_NO_RENAME,   /* The job fails at its very end. */
} fault_kind;

typedef struct fault {
    fault_kind kind;
    size_t first; /* The first call of that kind to fail, from 0. */
    bool lasts;   /* All later ones fail too. */
    bool lacks_nameless_files;
    bool has_host;     /* Else /proc and /sys are empty, which saves most of a small job's calls. */
    const char *place; /* Part of a path. */
} fault;

typedef struct fault_account {
    size_t injected;
    size_t leaked_blocks, leaked_mapped_bytes;
} fault_account;

void injector_arm(fault planned);
fault_account injector_disarm(void);

#endif
