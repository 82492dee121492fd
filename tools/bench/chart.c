/* Bars lie on their side, a group for each trial, all on one scale from zero. Each carries its own name and
 * value, so the chart needs no legend, reads without colour and only grows taller with more trials. */
#include "tools/bench/report.h"

#include <inttypes.h>
#include <math.h>

constexpr int CHART_WIDTH = 800;
constexpr int MARGIN = 24;
constexpr int HEADING_HEIGHT = 76;
constexpr int BARS_LEFT = 112;
constexpr int LONGEST_BAR = 470;
constexpr int ROW_HEIGHT = 22;
constexpr int BAR_HEIGHT = 16;
constexpr int BASELINE = 13;
constexpr int GROUP_GAP = 14;

static void put_escaped(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (*text == '<' || *text == '>' || *text == '&')
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text, file);
    }
}

static void put_heading(const report *self, FILE *file, size_t height)
{
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' viewBox='0 0 %d %zu' role='img' "
            "font-family='sans-serif' font-size='13' fill='#1f2933'>\n"
            "<title>Sort throughput</title>\n<rect width='100%%' height='100%%' fill='white'/>\n",
            CHART_WIDTH, height, CHART_WIDTH, height);
    fprintf(file,
            "<text x='%d' y='34' font-size='18' font-weight='bold'>Sort throughput: %s with %s keys</text>\n",
            MARGIN, self->wanted->kind_name, self->wanted->order_name);
    fprintf(file, "<text x='%d' y='56' fill='#52606d'>Longer is faster. Best of %" PRIu64 ", on %d CPUs (",
            MARGIN, self->wanted->runs, self->cpus);
    put_escaped(file, self->cpu_model);
    fputs(")</text>\n", file);
}

static void put_bar(FILE *file, const trial_result *result, tool which, double top_rate, size_t y)
{
    const char *colour = which == TOOL_NUMASORT ? "#1565c0" : which == TOOL_COPY ? "#d5dbe1" : "#7b8794";
    double rate = result_rate(result, which), width = rate > 0 ? fmax(1, rate / top_rate * LONGEST_BAR) : 0;
    fprintf(file, "<text x='%d' y='%zu' text-anchor='end'>%s</text>\n", BARS_LEFT - 8, y + BASELINE,
            tool_name(which));
    fprintf(file, "<rect x='%d' y='%zu' width='%.1f' height='%d' fill='%s'/>\n", BARS_LEFT, y, width,
            BAR_HEIGHT, colour);
    fprintf(file, "<text x='%.1f' y='%zu'>", BARS_LEFT + width + 6, y + BASELINE);
    if (rate > 0)
        fprintf(file, "%.*f MB/s", rate < 10, rate);
    const char *remark = result_remark(result, which);
    if (*remark)
        fprintf(file, "<tspan dx='5' fill='#52606d'>(%s)</tspan>", remark);
    fputs("</text>\n", file);
}

void chart_write(const report *self, FILE *file)
{
    double top_rate = 0;
    size_t height = HEADING_HEIGHT + self->count * (ROW_HEIGHT + GROUP_GAP);
    for (size_t i = 0; i < self->count; i++) {
        for (tool which = 0; which < TOOL_COUNT; which++) {
            top_rate = fmax(top_rate, result_rate(&self->results[i], which));
            height += self->found->paths[which] ? ROW_HEIGHT : 0;
        }
    }
    put_heading(self, file, height);

    size_t y = HEADING_HEIGHT;
    for (size_t i = 0; i < self->count; i++, y += ROW_HEIGHT + GROUP_GAP) {
        fprintf(file, "<text x='%d' y='%zu' font-weight='bold'>%s</text>\n", MARGIN, y + BASELINE,
                trial_label(&self->results[i].job).text);
        for (tool which = 0; which < TOOL_COUNT; which++) {
            if (self->found->paths[which]) {
                y += ROW_HEIGHT;
                put_bar(file, &self->results[i], which, top_rate, y);
            }
        }
    }
    fputs("</svg>\n", file);
}
