#include "format/columnar/loader.h"

#include "format/state.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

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

/* Arrow's libraries touch much of their code as they start, and little of it again. Those pages would count
 * against the memory limit. Code is never written to, so what is needed comes back from its file. */
static int drop_code_pages(struct dl_phdr_info *library, size_t, void *)
{
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
         part++) {
        uintptr_t start = size_round_up(library->dlpi_addr + part->p_vaddr, page_bytes);
        uintptr_t end = (library->dlpi_addr + part->p_vaddr + part->p_filesz) / page_bytes * page_bytes;
        if (part->p_type == PT_LOAD && !(part->p_flags & PF_W) && start < end && *library->dlpi_name == '/')
            madvise((void *)start, end - start, MADV_DONTNEED); // NOLINT(performance-no-int-to-ptr)
    }
    return 0;
}

status module_load(const char *path, bool owns_process, const module_calls **calls, error *err)
{
    SCOPED_BUFFER file = {};
    TRY(find_module(&file, err));
    if (!file.bytes)
        return error_set(err, STATUS_USAGE,
                         "%s needs the module %s, which this numasort lacks; install Arrow C++ 23 or later "
                         "with Parquet, as scripts/demo does, and build numasort again",
                         path, MODULE_FILE);
    /* Arrow takes some buffers from a pool of its own choice, which would keep freed pages resident. */
    if (owns_process && setenv("ARROW_DEFAULT_MEMORY_POOL", "system", true) != 0)
        return error_no_memory(err);
    void *library = dlopen(buffer_text(&file), RTLD_LAZY | RTLD_LOCAL);
    *calls = library ? dlsym(library, MODULE_SYMBOL) : nullptr;
    if (*calls && owns_process)
        dl_iterate_phdr(drop_code_pages, nullptr);
    if (*calls)
        return STATUS_OK;
    return error_set(err, STATUS_SYSTEM,
                     "%s needs a module that cannot be loaded: %s; install the Arrow C++ that numasort was "
                     "built with, or build numasort again",
                     path, dlerror());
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
