#include "tools/sort/gnu.h"

#include "tools/common/cli.h"
#include "tools/front/front.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void refuse_clashes(const gnu_request *request)
{
    if (request->debugs && (request->check || request->output))
        cli_fail("options '-%c --debug' are incompatible", request->check ? request->check : 'o');
    if (request->check && request->input_count > 1)
        cli_fail("extra operand %s not allowed with -%c", gnu_quote_name(request->inputs[1], true),
                 request->check);
    if (request->check && request->output)
        cli_fail("options '-%co' are incompatible", request->check);
}

static void set_options(numasort_job *job, const gnu_request *request)
{
    for (size_t i = 0; i < request->setting_count; i++)
        numasort_set(job, request->settings[i].name, request->settings[i].value);
    if (request->random_source)
        numasort_set(job, "random-source", request->random_source);
}

static void print_warnings(const numasort_job *job)
{
    for (const char *line = numasort_report(job); *line; line += strcspn(line, "\n") + 1)
        cli_warn("%.*s", (int)strcspn(line, "\n"), line);
}

/* A sort that has no -S, or surely fits it, takes the faster ordinary way. */
static bool needs_compressor(const gnu_request *request)
{
    constexpr uint64_t MEMORY_PER_INPUT = 4;
    return request->compressor && !request->check &&
           (request->merges ||
            (request->has_memory && !gnu_inputs_fit(request, request->memory_bytes / MEMORY_PER_INPUT)));
}

/* Children must leave a status to wait for, and one that dies must not take us with it. */
static numasort_status run_with_compressor(numasort_job *job, const char *program)
{
    numasort_set(job, "gnu-compressor", program);
    signal(SIGCHLD, SIG_DFL);
    sighandler_t earlier = signal(SIGPIPE, SIG_IGN);
    numasort_status outcome = numasort_run(job);
    signal(SIGPIPE, earlier);
    print_warnings(job);
    return outcome;
}

/* A job that reads nothing words the advice. */
static void print_advice(const gnu_request *request)
{
    numasort_job *job = numasort_create();
    if (!job)
        cli_fail("out of memory");
    set_options(job, request);
    numasort_set(job, "gnu-debug", "advice");
    if (numasort_run(job) != NUMASORT_OK)
        cli_fail("%s", numasort_message(job));
    print_warnings(job);
    numasort_destroy(job);
}

/* A directory that cannot be used is a fault only once it is needed. So the job gets the others, and with
 * none it may not spill. Returns the one to blame in that case, or null. */
static const char *set_temp_directories(numasort_job *job, const gnu_request *request)
{
    size_t usable = 0;
    for (size_t i = 0; i < request->temp_directory_count; i++) {
        if (gnu_directory_fault(request->temp_directories[i]) == 0) {
            numasort_set(job, "temporary-directory", request->temp_directories[i]);
            usable++;
        }
    }
    if (usable || !request->temp_directory_count)
        return nullptr;
    numasort_set(job, "spill", "never");
    return request->temp_directories[0];
}

static void print_disorder(const gnu_request *request, const char *report)
{
    char *text = cli_format("%s\n", report);
    size_t bytes = strlen(report);
    for (size_t i = 0; !request->ends_in_nul && i < bytes; i++)
        text[i] = (char)(text[i] == '\n' ? '\0' : text[i]);
    text[bytes] = (char)(request->ends_in_nul ? '\0' : '\n');
    fprintf(stderr, "%s: %s:", request->program, request->inputs[0]);
    fwrite(text, 1, bytes + 1, stderr);
    free(text);
}

/* Returns false if the job's failure was not that of a write to standard output. */
static bool print_write_failure(const gnu_request *request, const char *message)
{
    static const char START[] = "cannot write standard output: ";
    if (strncmp(message, START, strlen(START)) != 0)
        return false;
    cli_warn("write failed: %s: %s",
             gnu_quote_name(request->output ? request->output : "standard output", false),
             message + strlen(START));
    cli_warn("write error");
    return true;
}

/* Returns whether the output is written in place. */
static bool set_files(numasort_job *job, const gnu_request *request)
{
    for (size_t i = 0; i < request->input_count; i++)
        numasort_set(job, "input", request->inputs[i]);
    bool is_replaced = request->output && gnu_open_output(request->output);
    if (is_replaced) {
        numasort_set(job, "output", request->output);
        numasort_set(job, "no-sync", nullptr);
    }
    return request->output && !is_replaced;
}

int gnu_main(int argc, char **argv)
{
    static gnu_request request;
    gnu_read_arguments(argc, argv, &request);
    if (request.input_list)
        gnu_read_input_list(&request);
    if (!request.input_count)
        request.inputs[request.input_count++] = "-";
    refuse_clashes(&request);

    front program = {};
    front_create_job(&program, argc);
    numasort_job *job = program.job;
    if (request.debugs)
        print_advice(&request);
    gnu_check_inputs(&request);
    bool compresses = needs_compressor(&request);
    if (compresses && request.shuffles)
        request.random_source = gnu_keep_seed(request.random_source);
    set_options(job, &request);
    if (request.debugs)
        numasort_set(job, "gnu-debug", "keys");
    if (request.check || request.merges)
        numasort_set(job, request.check ? "check" : "merge", nullptr);
    const char *unusable = set_temp_directories(job, &request);
    bool is_in_place = set_files(job, &request);

    front_hold_signals();
    front_watch(&program);
    numasort_status outcome = compresses ? run_with_compressor(job, request.compressor) : numasort_run(job);
    if (outcome == NUMASORT_OK && is_in_place)
        gnu_trim_output(request.output);
    if (outcome == NUMASORT_DISORDER && request.check == 'c')
        print_disorder(&request, numasort_report(job));
    bool lacked_temp = outcome == NUMASORT_NO_MEMORY && unusable;
    if (lacked_temp)
        cli_warn("cannot create temporary file in %s: %s", gnu_quote_name(unusable, true),
                 strerror(gnu_directory_fault(unusable)));
    program.is_silent = outcome == NUMASORT_DISORDER || lacked_temp ||
                        (outcome == NUMASORT_SYSTEM && print_write_failure(&request, numasort_message(job)));
    /* Its report was warnings, which must not end up in the output. */
    program.is_silent |= compresses && outcome == NUMASORT_OK;
    return front_close(&program, outcome);
}
