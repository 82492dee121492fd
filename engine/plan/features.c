/* Which features go together. Every refusal of a combination is a row of RULES. */
#include "engine/plan/plan.h"

typedef enum feature_kind {
    OPTION_GIVEN,
    OPTION_ANYWHERE, /* Also in a section. */
    RANKS,
    KEY_FUNCTION,
    GIVEN_RECORDS,
    PUSHED_RECORDS,
    TAKEN_RECORDS,
    INPUT_FILE,
    PIPED_INPUT,
    SEVERAL_LINE_FILES,
    OUTPUT_FILE,
    SECTION,
    NEVER_SPILLING,
    UNIQUE_RECORDS,
    UNORDERED_KEY,
    GNU_KEYS,
    COLUMN_KEYS,
    NO_KEY,
    NO_FIELD,
    DATABASE_ORDER,
    UNIQUE_KEYS,
    SEPARATE_PARTS,
    HASHING,
    ROUND_ROBIN,
    ONE_DOCUMENT,
    UNDIVIDED_FORMAT,
    UNRESUMED_FORMAT,
    COLUMNAR_FORMAT,
} feature_kind;

typedef struct feature {
    feature_kind kind;
    option_id option; /* Of the first two kinds. */
} feature;

typedef enum relation { EXCLUDES, NEEDS } relation;

typedef struct rule {
    feature one;
    relation relation;
    feature other;
    const char *cure; /* Or null, if it is plain. */
} rule;

// clang-format off
#define GIVEN(name) {OPTION_GIVEN, OPTION_##name}
#define ANY(name) {OPTION_ANYWHERE, OPTION_##name}
#define HAS(name) {.kind = (name)}

static const char USE_ONE_HOST[] = "use numasort";
static const char MERGE_HAS_NO_PARTS[] = "with merge, blocks go to whichever worker is free";
static const char ROWS_KEEP_ORDER[] = "give --by, since without it rows keep the database's order";

static const rule RULES[] = {
    {GIVEN(HEADER),       EXCLUDES, GIVEN(NO_HEADER),        nullptr},
    {HAS(INPUT_FILE),     EXCLUDES, GIVEN(FILES0_FROM),      nullptr},
    {GIVEN(EXPLAIN),      EXCLUDES, GIVEN(PREVIEW),          nullptr},
    {GIVEN(REJECT_LOG),   NEEDS,    GIVEN(REJECT),           nullptr},
    {GIVEN(MAX_REJECTS),  NEEDS,    GIVEN(REJECT),           nullptr},

    {GIVEN(CHECK),        EXCLUDES, GIVEN(OUTPUT),           nullptr},
    {GIVEN(CHECK),        EXCLUDES, GIVEN(TOP),              nullptr},
    {GIVEN(CHECK),        EXCLUDES, GIVEN(BOTTOM),           nullptr},
    {GIVEN(CHECK),        EXCLUDES, GIVEN(COUNT),            nullptr},
    {GIVEN(CHECK),        EXCLUDES, GIVEN(PARTITIONS),       nullptr},
    {GIVEN(CHECK),        EXCLUDES, GIVEN(WINDOW),           nullptr},
    {GIVEN(CHECK),        EXCLUDES, GIVEN(CHECKPOINT),       nullptr},
    {GIVEN(CHECK),        EXCLUDES, GIVEN(PREVIEW),          nullptr},
    {GIVEN(CHECK),        EXCLUDES, HAS(SECTION),            nullptr},
    {GIVEN(CHECK),        EXCLUDES, HAS(SEVERAL_LINE_FILES), "check one at a time"},

    {GIVEN(WINDOW),       EXCLUDES, GIVEN(MERGE),            nullptr},
    {GIVEN(WINDOW),       EXCLUDES, GIVEN(PARTITIONS),       nullptr},
    {GIVEN(WINDOW),       EXCLUDES, GIVEN(CHECKPOINT),       nullptr},
    {GIVEN(WINDOW),       EXCLUDES, HAS(PUSHED_RECORDS),     "use a job for each batch"},

    {GIVEN(RUN_ROWS),     EXCLUDES, HAS(NEVER_SPILLING),     nullptr},
    {GIVEN(CHECKPOINT),   EXCLUDES, HAS(NEVER_SPILLING),     nullptr},
    {GIVEN(CHECKPOINT),   EXCLUDES, HAS(GIVEN_RECORDS),      "it needs input files"},
    {GIVEN(CHECKPOINT),   EXCLUDES, HAS(PIPED_INPUT),        "it needs input files"},
    {GIVEN(CHECKPOINT),   EXCLUDES, HAS(UNRESUMED_FORMAT),   "it needs input files, so export the rows first"},

    {GIVEN(BY),           EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {GIVEN(REVERSE),      EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {GIVEN(NULL),         EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {GIVEN(COUNT),        EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {GIVEN(WITH_TIES),    EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {GIVEN(PARTITIONS),   EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {GIVEN(CHECKPOINT),   EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {HAS(UNIQUE_RECORDS), EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {HAS(INPUT_FILE),     EXCLUDES, HAS(GIVEN_RECORDS),      nullptr},
    {GIVEN(FILES0_FROM),  EXCLUDES, HAS(GIVEN_RECORDS),      nullptr},
    {HAS(OUTPUT_FILE),    EXCLUDES, HAS(TAKEN_RECORDS),      nullptr},

    {GIVEN(GNU),          EXCLUDES, GIVEN(BY),               nullptr},
    {GIVEN(GNU),          EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {GIVEN(GNU_COMPRESSOR), NEEDS,  GIVEN(GNU),              nullptr},
    {GIVEN(GNU_DEBUG),    NEEDS,    GIVEN(GNU),              nullptr},
    {GIVEN(NULL),         EXCLUDES, HAS(GNU_KEYS),           "they have no nulls, so use --by"},
    {GIVEN(REVERSE),      EXCLUDES, HAS(DATABASE_ORDER),     ROWS_KEEP_ORDER},
    {HAS(UNIQUE_KEYS),    EXCLUDES, HAS(DATABASE_ORDER),     ROWS_KEEP_ORDER},
    {GIVEN(COUNT),        NEEDS,    GIVEN(UNIQUE),           nullptr},
    {GIVEN(UNIQUE),       EXCLUDES, HAS(UNORDERED_KEY),
     "it does not bring equal values together, so for the first of each stretch use `none group` with --top 1"},

    {ANY(AGGREGATE),      EXCLUDES, GIVEN(CHECK),            nullptr},
    {ANY(AGGREGATE),      EXCLUDES, GIVEN(GNU),              nullptr},
    {ANY(AGGREGATE),      EXCLUDES, HAS(GNU_KEYS),           "use --by"},
    {ANY(AGGREGATE),      EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {ANY(RANK),           EXCLUDES, GIVEN(CHECK),            nullptr},
    {ANY(RANK),           EXCLUDES, GIVEN(GNU),              nullptr},
    {ANY(RANK),           EXCLUDES, HAS(KEY_FUNCTION),       nullptr},

    {GIVEN(SHUFFLE),      EXCLUDES, GIVEN(UNIQUE),           "drop the duplicates first, and shuffle the result"},
    {GIVEN(SHUFFLE),      EXCLUDES, GIVEN(STABLE),           nullptr},
    {GIVEN(SHUFFLE),      EXCLUDES, GIVEN(MERGE),            nullptr},
    {GIVEN(SHUFFLE),      EXCLUDES, GIVEN(CHECK),            nullptr},
    {GIVEN(SHUFFLE),      EXCLUDES, GIVEN(GNU),              "use -R"},
    {GIVEN(SHUFFLE),      EXCLUDES, HAS(KEY_FUNCTION),       nullptr},
    {GIVEN(REVERSE),      EXCLUDES, HAS(NO_KEY),             "give --by"},
    {HAS(UNIQUE_KEYS),    EXCLUDES, HAS(NO_KEY),             "give --by, or --unique=record"},
    {GIVEN(NULL),         EXCLUDES, HAS(NO_FIELD),           "give --by"},

    {GIVEN(PARTITIONS),   NEEDS,    HAS(SEPARATE_PARTS),     MERGE_HAS_NO_PARTS},
    {GIVEN(PARTITION),    NEEDS,    HAS(SEPARATE_PARTS),     MERGE_HAS_NO_PARTS},
    {GIVEN(PARTITION_BY), NEEDS,    HAS(SEPARATE_PARTS),     MERGE_HAS_NO_PARTS},
    {HAS(SEPARATE_PARTS), NEEDS,    GIVEN(PARTITIONS),       nullptr},
    {GIVEN(PARTITION_BY), NEEDS,    HAS(HASHING),            nullptr},
    {GIVEN(PARTITION_BY), EXCLUDES, HAS(COLUMN_KEYS),        "give --by"},

    {GIVEN(PARTITIONS),   EXCLUDES, HAS(ONE_DOCUMENT),       nullptr},
    {GIVEN(WINDOW),       EXCLUDES, HAS(ONE_DOCUMENT),       nullptr},
    {GIVEN(MERGE),        EXCLUDES, HAS(ONE_DOCUMENT),       nullptr},

    {GIVEN(WINDOW),       EXCLUDES, HAS(COLUMNAR_FORMAT),    nullptr},
    {GIVEN(REJECT),       EXCLUDES, HAS(COLUMNAR_FORMAT),    nullptr},
    {HAS(KEY_FUNCTION),   EXCLUDES, HAS(COLUMNAR_FORMAT),    "use --by"},

    {GIVEN(CHECK),        EXCLUDES, HAS(RANKS),              USE_ONE_HOST},
    {GIVEN(WINDOW),       EXCLUDES, HAS(RANKS),              USE_ONE_HOST},
    {GIVEN(CHECKPOINT),   EXCLUDES, HAS(RANKS),              USE_ONE_HOST},
    {GIVEN(PREVIEW),      EXCLUDES, HAS(RANKS),              USE_ONE_HOST},
    {HAS(ROUND_ROBIN),    EXCLUDES, HAS(RANKS),              "use range or hash"},
    {HAS(RANKS),          EXCLUDES, HAS(UNDIVIDED_FORMAT),   USE_ONE_HOST},
    {HAS(RANKS),          EXCLUDES, HAS(GIVEN_RECORDS),      "ranks read files on a shared file system"},
    {HAS(RANKS),          EXCLUDES, HAS(PIPED_INPUT),        "ranks read files on a shared file system"},
};
// clang-format on

/* What a message calls a feature, and whether the job has it. */
typedef struct finding {
    bool holds;
    const char *before, *detail, *after;
} finding;

static finding plainly(bool holds, const char *words)
{
    return (finding){holds, words, "", ""};
}

/* A file that is missing is reported when it is opened. */
static finding find_pipe(const plan *self, const plan_context *context)
{
    for (size_t i = 0; !context->given_source && i < plan_input_count(self); i++) {
        const char *path = plan_paths(self)[i];
        struct stat facts;
        bool is_standard = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
        if (is_standard || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode)))
            return (finding){true, "", is_standard ? "standard input" : path, ", a pipe or a device"};
    }
    return plainly(false, "");
}

static bool has_section(const plan *self)
{
    return settings_find(self->given, OPTION_NAME, 1) != nullptr;
}

/* Features of the inputs, the format and the keys do not hold until those have been read. */
static finding find(const plan *self, const plan_context *context, feature wanted)
{
    const settings *given = self->given;
    format_kind kind = self->reading.kind;
    const char *title = kind ? kind->title : "";
    bool is_by_record = self->style.tail == TAIL_RECORD;
    switch (wanted.kind) {
    case OPTION_GIVEN:
        return (finding){settings_has(given, wanted.option), "--", option_name(wanted.option), ""};
    case OPTION_ANYWHERE:
        return (finding){settings_have_anywhere(given, wanted.option), "--", option_name(wanted.option), ""};
    case RANKS:
        return plainly(context->is_over_ranks, "a job over ranks");
    case KEY_FUNCTION:
        return plainly(self->function.compute, "a key function");
    case GIVEN_RECORDS:
        return plainly(context->given_source, "records that come from the program");
    case PUSHED_RECORDS:
        return plainly(context->is_pushed, "pushed records");
    case TAKEN_RECORDS:
        return plainly(context->takes_records && !self->preview_rows, "records that go to the program");
    case INPUT_FILE:
        return plainly(settings_has(given, OPTION_INPUT), "an input file");
    case PIPED_INPUT:
        return find_pipe(self, context);
    case SEVERAL_LINE_FILES:
        if (!self->is_gnu || plan_input_count(self) < 2)
            break;
        return (finding){true, "a second file of lines, ", plan_paths(self)[1], ""};
    case OUTPUT_FILE:
        return plainly(settings_has(given, OPTION_OUTPUT) || has_section(self), "an output file");
    case SECTION:
        return plainly(has_section(self), "a job file's section");
    case NEVER_SPILLING:
        return plainly(self->limits.spill == SPILL_NEVER, "--spill never");
    case UNIQUE_RECORDS:
        return plainly(self->unique != UNIQUE_NONE && is_by_record, "--unique=record");
    case UNIQUE_KEYS:
        return plainly(self->unique != UNIQUE_NONE && !is_by_record, "--unique");
    case UNORDERED_KEY:
        return plainly(self->keys && key_list_has_unordered(self->keys), "a key of direction none");
    case GNU_KEYS:
        return plainly(self->is_gnu, "GNU sort's keys");
    case COLUMN_KEYS:
        return plainly(self->keys_are_columns, "a table sorted by all its columns");
    case NO_KEY:
        return plainly(self->reading.needs_no_key, "a job that has no key");
    case NO_FIELD:
        return plainly(self->reading.needs_no_key && !self->reading.field_count, "a job that reads no field");
    case DATABASE_ORDER:
        return (finding){kind && kind->keyless == KEYLESS_AS_READ && !key_list_count(self->keys) &&
                             !self->function.compute,
                         "", title, " input that has no key"};
    case SEPARATE_PARTS:
        return plainly(self->departition != DEPARTITION_MERGE,
                       "a partitioned output (--departition concat or none, or {partition} in -o)");
    case HASHING:
        return plainly(self->deal == DEAL_HASH, "--partition hash");
    case ROUND_ROBIN:
        return plainly(self->deal == DEAL_ROUND_ROBIN, "--partition round-robin");
    case ONE_DOCUMENT:
        return (finding){kind && kind->is_one_document, "", title, ", which is one document"};
    case UNDIVIDED_FORMAT:
        return (finding){kind && !kind->can_divide, "", title, " input, which cannot be shared"};
    case COLUMNAR_FORMAT:
        return (finding){kind && kind->is_columnar, "", kind ? kind->name : "", " input"};
    case UNRESUMED_FORMAT:
        return (finding){kind && !kind->can_resume, "", title, " input"};
    }
    return plainly(false, "");
}

status plan_check_features(const plan *self, const plan_context *context, error *err)
{
    for (const rule *next = RULES; next < RULES + COUNT_OF(RULES); next++) {
        finding one = find(self, context, next->one);
        if (!one.holds)
            continue;
        finding other = find(self, context, next->other);
        if (other.holds == (next->relation == EXCLUDES))
            return error_set(err, STATUS_USAGE, "%s%s%s %s %s%s%s%s%s", one.before, one.detail, one.after,
                             next->relation == EXCLUDES ? "cannot go with" : "needs", other.before,
                             other.detail, other.after, next->cure ? "; " : "", next->cure ? next->cure : "");
    }
    option_id id;
    for (size_t position = 0; option_next_with_trait(TRAIT_ONE_VALUE, &position, &id);)
        if (settings_disagree(self->given, id))
            return error_set(err, STATUS_USAGE, "--%s is given twice, differently", option_name(id));
    return STATUS_OK;
}
