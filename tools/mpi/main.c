/* numasort over MPI ranks. MPI only carries bytes: the library does the rest behind its transport. */
#include "tools/common/cli.h"
#include "tools/front/front.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

/* A rank that waits long, for one that is still sorting, should not take a CPU from it. */
constexpr int EAGER_POLLS = 2000;
constexpr long NAP_NANOSECONDS = 100000;

typedef struct world {
    int *counts, *offsets;
    int size;
} world;

/* Gives up after a signal, so that the job can remove its files even if another rank is dead. */
static bool await(int count, MPI_Request *requests)
{
    for (int done = 0, polls = 0; !front_is_signalled(); polls += polls < EAGER_POLLS) {
        if (MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE) != MPI_SUCCESS)
            return false;
        if (done)
            return true;
        if (polls < EAGER_POLLS)
            sched_yield();
        else
            nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, nullptr);
    }
    return false;
}

// The analyzer knows only MPI_Wait as the end of a request.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
static bool gather(void *context, const void *own, void *all, const size_t *sizes)
{
    const world *self = context;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0, offset = 0; i < self->size; offset += self->counts[i++]) {
        self->counts[i] = (int)sizes[i];
        self->offsets[i] = offset;
    }
    MPI_Request request;
    return MPI_Iallgatherv(own, self->counts[rank], MPI_BYTE, all, self->counts, self->offsets, MPI_BYTE,
                           MPI_COMM_WORLD, &request) == MPI_SUCCESS &&
           await(1, &request);
}

static bool exchange(void *, size_t to, const void *sent, size_t sent_bytes, size_t from, void *received,
                     size_t received_bytes)
{
    MPI_Request requests[2];
    return MPI_Irecv(received, (int)received_bytes, MPI_BYTE, (int)from, 0, MPI_COMM_WORLD, &requests[0]) ==
               MPI_SUCCESS &&
           MPI_Isend(sent, (int)sent_bytes, MPI_BYTE, (int)to, 0, MPI_COMM_WORLD, &requests[1]) ==
               MPI_SUCCESS &&
           await(2, requests);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

/* A launcher that does not speak to this MPI starts each task as a whole job, and all would write one output.
 */
static void refuse_separate_jobs(int size)
{
    static const char *const COUNTS[] = {"SLURM_STEP_NUM_TASKS", "PMI_SIZE"};
    static const char *const RANKS[] = {"SLURM_PROCID", "PMI_RANK"};
    for (size_t i = 0; size == 1 && !getenv("OMPI_COMM_WORLD_SIZE") && i < CLI_COUNT_OF(COUNTS); i++) {
        const char *count = getenv(COUNTS[i]), *rank = getenv(RANKS[i]);
        if (!count || strtol(count, nullptr, 10) < 2)
            continue;
        if (!rank || strtol(rank, nullptr, 10) == 0)
            cli_warn("the %s tasks were started as separate one-rank jobs; launch with srun --mpi=pmix, or "
                     "with Open MPI's mpirun",
                     count);
        MPI_Finalize();
        exit(CLI_EXIT_ERROR);
    }
}

static numasort_transport join_world(world *self)
{
    int rank = 0, host_rank = 0, host_size = 1;
    MPI_Comm host;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self->size);
    refuse_separate_jobs(self->size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &host_rank);
    MPI_Comm_size(host, &host_size);
    MPI_Comm_free(&host);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    self->counts = cli_allocate((size_t)self->size, sizeof *self->counts);
    self->offsets = cli_allocate((size_t)self->size, sizeof *self->offsets);
    return (numasort_transport){
        self, (size_t)rank, (size_t)self->size, (size_t)host_rank, (size_t)host_size, gather, exchange};
}

int main(int argc, char **argv)
{
    front program = {
        .usage = "Usage: numasort-mpi [OPTION]... FILE... -o OUTPUT\n"
                 "Sorts files of CSV, TSV, lines, JSON Lines or fixed records over MPI ranks, to\n"
                 "the same bytes as numasort. Inputs and output are on a shared file system; -S,\n"
                 "--threads and -T are each rank's own.\n",
        .examples = "  srun -N8 -K --mpi=pmix numasort-mpi events-*.jsonl.zst --by time -o sorted.jsonl\n"
                    "  mpirun -n 4 --bind-to none numasort-mpi big.csv --by id -o sorted.csv\n",
    };
    front_hold_signals();
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    world everyone = {};
    numasort_transport transport = join_world(&everyone);
    program.is_silent = transport.rank != 0;

    front_request request = front_open(&program, argc, argv);
    int exit_status = request == FRONT_DONE ? 0 : CLI_EXIT_ERROR;
    if (request == FRONT_RUN) {
        numasort_set_transport(program.job, &transport);
        front_add_inputs(&program, program.operand_count);
        front_watch(&program);
        exit_status = front_close(&program, numasort_run(program.job));
    }
    MPI_Finalize();
    free(everyone.counts);
    free(everyone.offsets);
    return exit_status;
}
