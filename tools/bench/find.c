/* numasort's own programs come from beside this one, so that a build measures itself and not an installed
 * release. A peer takes part only if it answers as what its name suggests. */
#include "tools/bench/programs.h"
#include "tools/common/cli.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *find_sibling(const char *name)
{
    char *own = realpath("/proc/self/exe", nullptr);
    if (!own)
        cli_fail("cannot find this program's directory: %s", strerror(errno));
    char *path = cli_format("%s/%s", dirname(own), name);
    free(own);
    if (access(path, X_OK) != 0)
        cli_fail("cannot run %s: %s", path, strerror(errno));
    return path;
}

/* Takes over `path`, and keeps it if the program's version holds `mark`. */
static void try_program(programs *self, tool which, char *path, const char *mark)
{
    command ask = {};
    if (which == TOOL_POLARS)
        COMMAND_ADD(&ask, path, "-c", "import polars; print(polars.__version__)");
    else
        COMMAND_ADD(&ask, path, "--version");
    outcome answer = workspace_run(&ask);
    if (answer.succeeded && strstr(answer.said, mark)) {
        self->paths[which] = path;
        memcpy(self->versions[which], answer.said, SAID_BYTES);
    } else {
        free(path);
    }
}

/* Only the directory is resolved: a virtual environment's python is a link that must keep its place. */
static void search_path(programs *self, tool which, const char *name, const char *mark)
{
    const char *variable = getenv("PATH");
    char *list = cli_format("%s", variable ? variable : "/usr/bin:/bin"), *rest = list;
    for (const char *entry; !self->paths[which] && (entry = strsep(&rest, ":"));) {
        char *directory = realpath(entry, nullptr);
        if (directory)
            try_program(self, which, cli_format("%s/%s", directory, name), mark);
        free(directory);
    }
    free(list);
}

programs programs_find(bool wants_peers)
{
    programs self = {.generator = find_sibling("numasort-gen"), .verifier = find_sibling("numasort-verify")};
    try_program(&self, TOOL_NUMASORT, find_sibling("numasort"), "");
    if (!self.paths[TOOL_NUMASORT])
        cli_fail("the numasort beside this program fails to show its --version");
    search_path(&self, TOOL_COPY, "cp", "coreutils");
    if (wants_peers) {
        search_path(&self, TOOL_GNU_SORT, "sort", "GNU");
        search_path(&self, TOOL_DUCKDB, "duckdb", "");
        search_path(&self, TOOL_POLARS, "python3", "");
        search_path(&self, TOOL_POLARS, "python", "");
    }
    return self;
}

void programs_free(programs *self)
{
    for (tool which = 0; which < TOOL_COUNT; which++)
        free(self->paths[which]);
    free(self->generator);
    free(self->verifier);
}
