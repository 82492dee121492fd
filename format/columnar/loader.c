#include "format/columnar/loader.h"

#include "format/state.h"

#include <dlfcn.h>
#include <link.h>

static const char MODULE_FILE[] = "libnumasort-arrow.so";

/* From the folder of the library or the program: beside it, and where a build and an installation put it. */
static const char *const PLACES[] = {"", "numasort/", "../lib/", NUMASORT_MODULE_FROM_PROGRAMS "/"};

static status find_module(buffer *found, error *err)
{
    Dl_info facts;
    struct link_map *own = nullptr;
    dladdr1(MODULE_FILE, &facts, (void **)&own, RTLD_DL_LINKMAP);
    SCOPED_HEAP char *home = realpath(own && *own->l_name ? own->l_name : "/proc/self/exe", nullptr);
    for (size_t i = 0; home && i < COUNT_OF(PLACES); i++) {
        buffer_printf(found, "%.*s/%s%s", (int)(strrchr(home, '/') - home), home, PLACES[i], MODULE_FILE);
        if (access(buffer_text(found), F_OK) == 0)
            break;
        found->bytes = 0;
    }
    return buffer_status(found, err);
}

status module_load(const char *path, const module_calls **calls, error *err)
{
    SCOPED_BUFFER file = {};
    TRY(find_module(&file, err));
    if (!file.bytes)
        return error_set(err, STATUS_USAGE,
                         "%s needs the module %s, which this numasort lacks; install Arrow C++ 23 or later "
                         "with Parquet, as scripts/demo does, and build numasort again",
                         path, MODULE_FILE);
    void *library = dlopen(buffer_text(&file), RTLD_LAZY | RTLD_LOCAL);
    *calls = library ? dlsym(library, MODULE_SYMBOL) : nullptr;
    if (*calls)
        return STATUS_OK;
    return error_set(err, STATUS_SYSTEM,
                     "%s needs a module that cannot be loaded: %s; install the Arrow C++ that numasort was "
                     "built with, or build numasort again",
                     path, dlerror()); // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread.
}

module_container module_container_of(format_kind kind)
{
    return kind == &KIND_PARQUET ? MODULE_PARQUET : MODULE_ARROW;
}

status module_word_fault(const module_fault *fault, const char *subject, error *err)
{
    if (fault->failure == MODULE_CALLBACK)
        return err->code;
    if (fault->failure == MODULE_NO_MEMORY)
        return error_no_memory(err);
    status code = fault->failure == MODULE_SYSTEM ? STATUS_SYSTEM : STATUS_BAD_INPUT;
    return error_set(err, code, "%s: %s%s", subject, fault->message,
                     fault->failure == MODULE_PAST_LIMIT ? "; raise -S" : "");
}
