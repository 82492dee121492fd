#include "bench/harness.h"

#include <algorithm>
#include <benchmark/benchmark.h>
#include <cstdio>
#include <cstdlib>
#include <span>

struct bench {
    benchmark::State &state;
};

void bench_add(const char *name, bench_case *function, int variant)
{
    auto run = [function, variant](benchmark::State &state) {
        bench self{state};
        function(&self, variant);
    };
    /* Real time, since a case may start threads. The library owns what is registered. */
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks)
    benchmark::RegisterBenchmark(name, run)->UseRealTime()->Unit(benchmark::kMillisecond);
}

bool bench_goes_on(bench *self)
{
    return self->state.KeepRunning();
}

void bench_pause(bench *self)
{
    self->state.PauseTiming();
}

void bench_resume(bench *self)
{
    self->state.ResumeTiming();
}

void bench_set_work(bench *self, uint64_t records, uint64_t bytes)
{
    auto turns = static_cast<uint64_t>(self->state.iterations());
    self->state.SetItemsProcessed(static_cast<int64_t>(turns * records));
    self->state.SetBytesProcessed(static_cast<int64_t>(turns * bytes));
}

void bench_fail(const char *why)
{
    std::fprintf(stderr, "numasort-microbench: %s\n", why);
    std::exit(2);
}

void bench_stable_sort(bench_item *items, size_t count)
{
    std::ranges::stable_sort(std::span(items, count), {}, &bench_item::key);
}

int main(int count, char **arguments)
{
    benchmark::Initialize(&count, arguments);
    if (benchmark::ReportUnrecognizedArguments(count, arguments))
        return 2;
    bench_add_stages();
    bench_add_library();
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    return 0;
}
