/* Locals that are released on every way out of their block, so that each step can return at once. */
#ifndef BASE_SCOPED_H
#define BASE_SCOPED_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Defines what SCOPED(type) needs, for an object whose `type_destroy` accepts null. */
#define DEFINE_SCOPED(type)                               \
    static inline void type##_destroy_scoped(type **self) \
    {                                                     \
        type##_destroy(*self);                            \
    }
#define SCOPED(type) [[gnu::cleanup(type##_destroy_scoped)]] type

static inline void scoped_free(void *address)
{
    void *allocation;
    memcpy(&allocation, address, sizeof allocation);
    free(allocation);
}

static inline void scoped_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/* Before the declaration of a pointer from malloc, or of a descriptor that is only read. */
#define SCOPED_HEAP [[gnu::cleanup(scoped_free)]]
#define SCOPED_FD [[gnu::cleanup(scoped_close)]] int

#endif
