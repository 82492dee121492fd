/* GNU sort's command line, as settings of a job. */
#include "tools/common/cli.h"
#include "tools/sort/gnu.h"

#include <errno.h>
#include <inttypes.h>
#include <numasort.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum long_code {
    CODE_OPERAND = 1,
    CODE_CHECK = 256,
    CODE_COMPRESS,
    CODE_DEBUG,
    CODE_INPUT_LIST,
    CODE_BATCH_SIZE,
    CODE_RANDOM_SOURCE,
    CODE_SORT,
    CODE_PARALLEL,
    CODE_HELP,
    CODE_VERSION,
} long_code;

static const char LETTERS[] = "-bcCdfghik:mMno:rRsS:t:T:uVy:z";
static const struct option OPTIONS[] = {
    {"ignore-leading-blanks", no_argument, nullptr, 'b'},
    {"check", optional_argument, nullptr, CODE_CHECK},
    {"compress-program", required_argument, nullptr, CODE_COMPRESS},
    {"debug", no_argument, nullptr, CODE_DEBUG},
    {"dictionary-order", no_argument, nullptr, 'd'},
    {"ignore-case", no_argument, nullptr, 'f'},
    {"files0-from", required_argument, nullptr, CODE_INPUT_LIST},
    {"general-numeric-sort", no_argument, nullptr, 'g'},
    {"ignore-nonprinting", no_argument, nullptr, 'i'},
    {"key", required_argument, nullptr, 'k'},
    {"merge", no_argument, nullptr, 'm'},
    {"month-sort", no_argument, nullptr, 'M'},
    {"numeric-sort", no_argument, nullptr, 'n'},
    {"human-numeric-sort", no_argument, nullptr, 'h'},
    {"version-sort", no_argument, nullptr, 'V'},
    {"random-sort", no_argument, nullptr, 'R'},
    {"random-source", required_argument, nullptr, CODE_RANDOM_SOURCE},
    {"sort", required_argument, nullptr, CODE_SORT},
    {"output", required_argument, nullptr, 'o'},
    {"reverse", no_argument, nullptr, 'r'},
    {"stable", no_argument, nullptr, 's'},
    {"batch-size", required_argument, nullptr, CODE_BATCH_SIZE},
    {"buffer-size", required_argument, nullptr, 'S'},
    {"field-separator", required_argument, nullptr, 't'},
    {"temporary-directory", required_argument, nullptr, 'T'},
    {"unique", no_argument, nullptr, 'u'},
    {"zero-terminated", no_argument, nullptr, 'z'},
    {"parallel", required_argument, nullptr, CODE_PARALLEL},
    {"help", no_argument, nullptr, CODE_HELP},
    {"version", no_argument, nullptr, CODE_VERSION},
    {},
};

static const gnu_word CHECK_WORDS[] = {{"quiet", 'C'}, {"silent", 'C'}, {"diagnose-first", 'c'}, {}};
static const gnu_word SORT_WORDS[] = {{"general-numeric", 'g'},
                                      {"human-numeric", 'h'},
                                      {"month", 'M'},
                                      {"numeric", 'n'},
                                      {"random", 'R'},
                                      {"version", 'V'},
                                      {}};

/* The editions of POSIX that have no +POS keys. */
constexpr long POSIX_2001 = 200112;
constexpr long POSIX_2008 = 200809;
constexpr uint64_t MOST_MEMORY_BYTES = UINT64_C(1) << 62;

typedef struct parser {
    gnu_request *request;
    int argc;
    char **argv;
    bool is_strict; /* POSIXLY_CORRECT: the first operand ends the options. */
    bool takes_old_keys;
    const char *delimiter;
} parser;

static bool is_named_sort(void)
{
    return strcmp(program_invocation_short_name, "sort") == 0;
}

bool gnu_is_asked_for(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--gnu") == 0)
            return true;
    return is_named_sort();
}

static void add(parser *self, const char *name, const char *value)
{
    gnu_request *request = self->request;
    request->settings =
        reallocarray(request->settings, request->setting_count + 1, sizeof *request->settings);
    if (!request->settings)
        cli_fail("out of memory");
    request->settings[request->setting_count++] = (gnu_setting){name, value};
}

static void keep_one(const char **kept, const char *value, const char *complaint)
{
    if (*kept && strcmp(*kept, value) != 0)
        cli_fail("%s", complaint);
    *kept = value;
}

static const char *after_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

/* +F[.C][LETTERS] */
static bool is_old_position(const char *text)
{
    const char *end = after_digits(text + 1);
    if (end > text + 1 && *end == '.' && after_digits(end + 1) > end + 1)
        end = after_digits(end + 1);
    return end > text + 1 && !end[strspn(end, "bdfghiMnRrV")];
}

static void take_operand(parser *self, const char *text)
{
    const char *next = optind < self->argc ? self->argv[optind] : "";
    bool has_end = *text == '+' && *next == '-' && after_digits(next + 1) > next + 1;
    self->takes_old_keys |= has_end && !self->is_strict;
    if (*text != '+' || !self->takes_old_keys || !is_old_position(text)) {
        self->request->inputs[self->request->input_count++] = text;
        return;
    }
    add(self, "key", has_end ? cli_format("old %s %s", text + 1, next) : cli_format("old %s", text + 1));
    self->request->shuffles |= strchr(text, 'R') || (has_end && strchr(next, 'R'));
    optind += has_end;
}

static void take_delimiter(parser *self, const char *text)
{
    if (!*text)
        cli_fail("empty tab");
    if (text[1] && strcmp(text, "\\0") != 0)
        cli_fail("multi-character tab %s", gnu_quote(text));
    keep_one(&self->delimiter, text, "incompatible tabs");
}

static void take_check(parser *self, char letter)
{
    if (self->request->check && self->request->check != letter)
        cli_fail("options '-cC' are incompatible");
    self->request->check = letter;
}

static void take_memory(parser *self, const char *option, const char *text)
{
    uint64_t bytes = gnu_parse_buffer_size(option, text);
    self->request->has_memory = true;
    if (bytes > self->request->memory_bytes)
        self->request->memory_bytes = bytes < MOST_MEMORY_BYTES ? bytes : MOST_MEMORY_BYTES;
}

/* An option that the job knows by the same name. */
static void take_letter(parser *self, int letter, const char *value)
{
    const struct option *option = OPTIONS;
    while (option->name && option->val != letter)
        option++;
    if (!option->name)
        gnu_fail_usage(self->request->program, CLI_EXIT_ERROR);
    self->request->ends_in_nul |= letter == 'z';
    self->request->shuffles |= letter == 'R' || (letter == 'k' && value && strchr(value, 'R'));
    add(self, option->name, option->has_arg ? value : nullptr);
}

static void take_option(parser *self, int code, bool is_long)
{
    gnu_request *request = self->request;
    switch (code) {
    case CODE_OPERAND:
        take_operand(self, optarg);
        break;
    case CODE_CHECK:
        take_check(self,
                   (char)(optarg ? gnu_parse_word(request->program, "--check", optarg, CHECK_WORDS) : 'c'));
        break;
    case 'c':
    case 'C':
        take_check(self, (char)code);
        break;
    case CODE_SORT:
        take_letter(self, gnu_parse_word(request->program, "--sort", optarg, SORT_WORDS), nullptr);
        break;
    case CODE_COMPRESS:
        keep_one(&self->request->compressor, optarg, "multiple compress programs specified");
        break;
    case CODE_RANDOM_SOURCE:
        keep_one(&self->request->random_source, optarg, "multiple random sources specified");
        break;
    case 'o':
        keep_one(&request->output, optarg, "multiple output files specified");
        break;
    case CODE_DEBUG:
        request->debugs = true;
        break;
    case 'm':
        request->merges = true;
        break;
    case CODE_INPUT_LIST:
        request->input_list = optarg;
        break;
    case CODE_BATCH_SIZE:
        add(self, "batch-size", cli_format("%" PRIu64, gnu_parse_batch_size(optarg)));
        break;
    case CODE_PARALLEL:
        add(self, "threads", cli_format("%" PRIu64, gnu_parse_threads(optarg)));
        break;
    case 'S':
        take_memory(self, is_long ? "--buffer-size" : "-S", optarg);
        break;
    case 't':
        take_delimiter(self, optarg);
        break;
    case 'T':
        request->temp_directories[request->temp_directory_count++] = optarg;
        break;
    case 'y':
        /* Solaris's hint of memory, which GNU sort passes over. What follows it apart may be a file. */
        optind -= optarg == self->argv[optind - 1] && *after_digits(optarg);
        break;
    case CODE_HELP:
        gnu_print_help(request->program);
    case CODE_VERSION:
        printf("%s (numasort) %s\n", program_invocation_short_name, numasort_version());
        cli_flush_output();
        exit(EXIT_SUCCESS);
    default:
        take_letter(self, code, optarg);
    }
}

/* Under numasort's name its own options work too, written in full, so that GNU sort's keep their
 * abbreviations. Returns whether the next argument was one. */
static bool take_own_option(parser *self)
{
    const char *text = self->argv[optind];
    if (is_named_sort() || strncmp(text, "--", 2) != 0)
        return false;
    size_t bytes = strcspn(text += 2, "=");
    for (const struct option *theirs = OPTIONS; theirs->name; theirs++)
        if (strncmp(theirs->name, text, bytes) == 0)
            return false;
    const numasort_option *own = nullptr;
    for (size_t i = 0; (own = numasort_option_at(i)); i++)
        if (strlen(own->name) == bytes && strncmp(own->name, text, bytes) == 0)
            break;
    bool takes_next = own && own->value && !own->value_is_optional && !text[bytes];
    if (!own || optind + takes_next >= self->argc)
        return false;
    add(self, own->name, takes_next ? self->argv[optind + 1] : text[bytes] ? text + bytes + 1 : nullptr);
    optind += 1 + takes_next;
    return true;
}

/* Old scripts put -o behind the files, which the older editions of POSIX allow. */
static bool has_only_files_left(const parser *self)
{
    const char *next = self->argv[optind];
    bool is_output = strncmp(next, "-o", 2) == 0 && (next[2] || optind + 1 < self->argc);
    return self->is_strict && self->request->input_count &&
           !(self->takes_old_keys && !self->request->check && is_output);
}

static bool edition_has_old_keys(void)
{
    const char *text = getenv("_POSIX2_VERSION");
    char *end = nullptr;
    long edition = text ? strtol(text, &end, 10) : 0;
    return !text || *end || edition < POSIX_2001 || edition >= POSIX_2008;
}

/* The built-in codec that trades time for space as that program does. */
static const char *codec_like(const char *program)
{
    const char *name = basename(program);
    return strncmp(name, "lz4", 3) == 0 || strcmp(name, "lzop") == 0 ? "lz4" : "zstd";
}

static void add_kept(parser *self)
{
    if (self->delimiter)
        add(self, "delimiter", self->delimiter);
    if (self->request->compressor)
        add(self, "compress-temp", codec_like(self->request->compressor));
    if (self->request->has_memory)
        add(self, "memory", cli_format("%" PRIu64 "b", self->request->memory_bytes));
}

void gnu_read_arguments(int argc, char **argv, gnu_request *request)
{
    *request = (gnu_request){
        .program = argv[0],
        .inputs = (const char **)cli_allocate((size_t)argc + 1, sizeof(char *)),
        .temp_directories = (const char **)cli_allocate((size_t)argc + 1, sizeof(char *)),
    };
    parser self = {.request = request,
                   .argc = argc,
                   .argv = argv,
                   .is_strict = getenv("POSIXLY_CORRECT") != nullptr,
                   .takes_old_keys = edition_has_old_keys()};
    add(&self, "gnu", nullptr);
    add(&self, "progress", "never");
    for (bool has_options = true; optind < argc;) {
        if (!has_options || has_only_files_left(&self)) {
            request->inputs[request->input_count++] = argv[optind++];
        } else if (!take_own_option(&self)) {
            int long_index = -1, code = getopt_long(argc, argv, LETTERS, OPTIONS, &long_index);
            has_options = code != -1;
            if (has_options)
                take_option(&self, code, long_index >= 0);
        }
    }
    add_kept(&self);
}
