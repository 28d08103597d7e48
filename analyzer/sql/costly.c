#include "analyzer/sql/costly.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/base/buffer.h"
#include "analyzer/base/text.h"
#include "analyzer/sql/budget.h"

enum {
    MOST_STEPS = 1 << 30, /* Of a nanosecond or two. */
    STEPS_PER_CLOCK_CHECK = 1 << 12,
    STEPS_PER_PADDING_BYTE = 4,
    NUMBER_BYTES = 32,
    SHORT_PATTERN_BYTES = 1000,
    KEPT_CALLS = 16,
    FIRST_WITH_UNHEX = 3041000,
};

typedef struct {
    const char *name;
    int argc; /* -1 for any. */
    double (*steps)(int argc, sqlite3_value **argv);
    /* A quicker way to the answer for two texts, which gives 0 for a match; or NULL. */
    int (*compare)(const char *pattern, const char *text);
} Function;

static double size_of(sqlite3_value *value) {
    int type = sqlite3_value_type(value);
    return type == SQLITE_TEXT || type == SQLITE_BLOB ? sqlite3_value_bytes(value) : NUMBER_BYTES;
}

/* At worst, all of one argument is tried at each place in the other. */
static double search_steps(int argc, sqlite3_value **argv) {
    (void)argc;
    return size_of(argv[0]) * size_of(argv[1]);
}

/* Widths and precisions are worked through even once the result is too long to keep. */
static double format_steps(int argc, sqlite3_value **argv) {
    const char *format = argc ? (const char *)sqlite3_value_text(argv[0]) : NULL;
    double padding = 0;
    int next = 1;
    for (const char *at = format; at && (at = strchr(at, '%'));) {
        for (at++; *at && strchr("-+ #!,.*l0123456789", *at);) {
            char *end = (char *)at + 1;
            if (isdigit((uint8_t)*at))
                padding += (double)strtoull(at, &end, 10);
            else if (*at == '*' && next < argc)
                padding += fabs((double)sqlite3_value_int64(argv[next++]));
            at = end;
        }
        next += *at != '%' && *at != 'n';
        at += *at != '\0';
    }
    return (format ? size_of(argv[0]) : 0) + padding * STEPS_PER_PADDING_BYTE;
}

static int compare_like(const char *pattern, const char *text) { return sqlite3_strlike(pattern, text, 0); }

static const Function functions[] = {
    {"like", 2, search_steps, compare_like},    {"like", 3, search_steps, NULL},
    {"glob", 2, search_steps, sqlite3_strglob}, {"instr", 2, search_steps, NULL},
    {"replace", 3, search_steps, NULL},         {"trim", 2, search_steps, NULL},
    {"ltrim", 2, search_steps, NULL},           {"rtrim", 2, search_steps, NULL},
    {"unhex", 2, search_steps, NULL},           {"printf", -1, format_steps, NULL},
    {"format", -1, format_steps, NULL},
};

typedef struct {
    const Function *function;
    Costly *costly;
    sqlite3_stmt *calls[KEPT_CALLS]; /* By their number of parameters, modulo this many. */
} Replacement;

struct Costly {
    sqlite3 *plain; /* Opened on first need. */
    Replacement replacements[COUNT_OF(functions)];
};

static int prepare_call(Replacement *replacement, int argc, sqlite3_stmt **call) {
    sqlite3 **plain = &replacement->costly->plain;
    if (*call && sqlite3_bind_parameter_count(*call) == argc)
        return SQLITE_OK;
    if (!*plain && sqlite3_open_v2(":memory:", plain, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)) {
        sqlite3_close(*plain);
        *plain = NULL;
        return SQLITE_NOMEM;
    }
    sqlite3_finalize(*call);
    *call = NULL;
    Buffer text = {0};
    buffer_printf(&text, "SELECT %s(", replacement->function->name);
    for (int i = 0; i < argc; i++)
        buffer_puts(&text, i ? ", ?" : "?");
    buffer_putc(&text, ')');
    const char *statement = buffer_text(&text);
    int code = text.failed ? SQLITE_NOMEM : sqlite3_prepare_v2(*plain, statement, -1, call, NULL);
    buffer_free(&text);
    return code;
}

static void call_plain(Replacement *replacement, sqlite3_context *out, int argc, sqlite3_value **argv) {
    sqlite3_stmt **call = &replacement->calls[argc % KEPT_CALLS];
    int code = prepare_call(replacement, argc, call);
    sqlite3 *plain = replacement->costly->plain;
    if (code == SQLITE_OK)
        sqlite3_limit(plain, SQLITE_LIMIT_LENGTH,
                      sqlite3_limit(sqlite3_context_db_handle(out), SQLITE_LIMIT_LENGTH, -1));
    for (int i = 0; code == SQLITE_OK && i < argc; i++)
        code = sqlite3_bind_value(*call, i + 1, argv[i]);
    if (code == SQLITE_OK)
        code = sqlite3_step(*call);
    if (code == SQLITE_ROW)
        sqlite3_result_value(out, sqlite3_column_value(*call, 0));
    else if (code == SQLITE_NOMEM)
        sqlite3_result_error_nomem(out);
    else if (code == SQLITE_TOOBIG)
        sqlite3_result_error_toobig(out);
    else
        sqlite3_result_error(out, sqlite3_errmsg(plain), -1);
    sqlite3_reset(*call);
}

/* False if it cannot. Other types, and patterns that may be too long, follow rules that only SQLite knows. */
static bool compare_texts(const Function *function, sqlite3_context *out, sqlite3_value **argv) {
    if (!function->compare || sqlite3_value_type(argv[0]) != SQLITE_TEXT ||
        sqlite3_value_type(argv[1]) != SQLITE_TEXT || sqlite3_value_bytes(argv[0]) > SHORT_PATTERN_BYTES)
        return false;
    const char *pattern = (const char *)sqlite3_value_text(argv[0]), *text = (const char *)sqlite3_value_text(argv[1]);
    if (pattern && text)
        sqlite3_result_int(out, function->compare(pattern, text) == 0);
    return pattern && text;
}

static void weigh_and_call(sqlite3_context *out, int argc, sqlite3_value **argv) {
    Replacement *replacement = sqlite3_user_data(out);
    Budget *budget = budget_current();
    double steps = budget ? replacement->function->steps(argc, argv) : 0;
    if (budget && steps > MOST_STEPS)
        budget->passed = BUDGET_OF_ONE_CALL;
    if (steps > MOST_STEPS || (steps > STEPS_PER_CLOCK_CHECK && budget_is_late(budget)))
        sqlite3_result_error_code(out, SQLITE_INTERRUPT);
    else if (!compare_texts(replacement->function, out, argv))
        call_plain(replacement, out, argc, argv);
}

int costly_replace(sqlite3 *db, Costly **costly) {
    *costly = calloc(1, sizeof **costly);
    int code = *costly ? SQLITE_OK : SQLITE_NOMEM;
    for (size_t i = 0; code == SQLITE_OK && i < COUNT_OF(functions); i++) {
        Replacement *replacement = &(*costly)->replacements[i];
        *replacement = (Replacement){&functions[i], *costly, {0}};
        if (text_equal(functions[i].name, "unhex") && sqlite3_libversion_number() < FIRST_WITH_UNHEX)
            continue;
        code = sqlite3_create_function(db, functions[i].name, functions[i].argc, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                       replacement, weigh_and_call, NULL, NULL);
    }
    return code;
}

void costly_free(Costly *costly) {
    if (!costly)
        return;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        for (size_t k = 0; k < KEPT_CALLS; k++)
            sqlite3_finalize(costly->replacements[i].calls[k]);
    sqlite3_close(costly->plain);
    free(costly);
}
