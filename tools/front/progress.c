#include "tools/front/front.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

constexpr int BAR_WIDTH = 20;
constexpr size_t LINE_BYTES = 256;

void front_show_progress(const numasort_progress *now, double seconds, bool as_bar)
{
    static const char *const PHASES[] = {"starting", "reading", "spilling", "merging", "writing", "done"};
    char share[LINE_BYTES] = "", left[LINE_BYTES] = "";
    int percent = (int)(now->fraction * 100), filled = percent * BAR_WIDTH / 100;
    if (now->fraction >= 0 && as_bar)
        snprintf(share, sizeof share, " [%.*s%*s] %d%%", filled, "####################", BAR_WIDTH - filled,
                 "", percent);
    else if (now->fraction >= 0)
        snprintf(share, sizeof share, " %d%%", percent);
    if (percent > 0 && now->phase != NUMASORT_DONE) {
        long whole = (long)(seconds * (1 - now->fraction) / now->fraction + 0.5);
        snprintf(left, sizeof left, ", %ld:%02ld left", whole / 60, whole % 60);
    }
    double megabytes = (double)now->bytes_read / 1e6;
    if (as_bar)
        fprintf(stderr, "%-8s%s %.0f MB, %.0f MB/s%s", PHASES[now->phase], share, megabytes,
                megabytes / seconds, left);
    else
        fprintf(stderr, "%s: %s%s, %" PRIu64 " records and %.0f MB read in %.2f s, %.0f MB/s%s\n",
                program_invocation_short_name, PHASES[now->phase], share, now->records_in, megabytes, seconds,
                megabytes / seconds, left);
}
