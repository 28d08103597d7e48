#include "analyzer/sql/sql.h"

#include <contrail/record.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/answers/diff.h"
#include "analyzer/base/suggest.h"
#include "analyzer/base/text.h"
#include "analyzer/sql/budget.h"
#include "analyzer/sql/costly.h"
#include "analyzer/sql/merged.h"
#include "analyzer/sql/run_tables.h"
#include "analyzer/sql/virtual.h"
#include "analyzer/sql/wide_sum.h"

enum {
    MOST_VALUE_BYTES = 256 << 20,
    MOST_PAGE_VALUE_BYTES = 16 << 20,
    SHORT_PROGRAM_BYTES = 16 << 10,
    MOST_TITLE_BYTES = 1 << 20,
    LEAST_MEMORY_BYTES = 64 << 20,
    INSTRUCTIONS_PER_CHECK = 200,
};

/* SQLite's own overflow the stack on a long path, or take quadratic time. */
static const char *const json_editors[] = {"json_set",     "json_insert", "json_patch", "jsonb_set",
                                           "jsonb_insert", "jsonb_patch", NULL};

struct Sql {
    sqlite3 *db;
    VirtualContext context;
    const StepRange *steps;
    const Baseline *base;
    Merged merged;
    Costly *costly; /* NULL until a statement has a time limit. */
    bool guarded;   /* The statement at hand is the caller's, not ours. */
};

/* Refuses what sqlite3_stmt_readonly() lets through, or what takes effect as it is prepared. */
static int authorize(void *context, int action, const char *first, const char *second, const char *schema,
                     const char *trigger) {
    (void)schema, (void)trigger;
    static const char *const pragmas[] = {"table_info", "table_xinfo", "table_list", "function_list", NULL};
    static const char *const functions[] = {"load_extension", "fts3_tokenizer", NULL};
    bool refused = action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
                   action == SQLITE_SAVEPOINT || action == SQLITE_CREATE_VTABLE ||
                   (action == SQLITE_PRAGMA && !text_any(first, text_starts_any_case, pragmas)) ||
                   (action == SQLITE_FUNCTION && (text_any(second, text_starts_any_case, functions) ||
                                                  text_any(second, text_starts_any_case, json_editors)));
    return refused && ((const Sql *)context)->guarded ? SQLITE_DENY : SQLITE_OK;
}

static int is_late(void *unused) {
    (void)unused;
    return budget_is_late(budget_current());
}

Sql *sql_open(const Run *run, const StepRange *steps, Error *err) {
    Sql *sql = calloc(1, sizeof *sql);
    if (!sql) {
        error_memory(err);
        return NULL;
    }
    *sql = (Sql){.context = {.run = run}, .steps = steps};
    char settings[96];
    snprintf(settings, sizeof settings, "PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -%zu",
             array_memory_limit() / 16 >> 10);
    /* An empty name is a private database, which moves to an unlinked file only if it outgrows its cache. */
    if (sqlite3_open_v2("", &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL) ||
        sqlite3_exec(sql->db, settings, NULL, NULL, NULL) || merged_tables_create(sql->db) ||
        virtual_tables_create(sql->db, &sql->context) || wide_sum_register(sql->db)) {
        sql_fail(sql->db, err);
        sql_close(sql);
        return NULL;
    }
    sql->merged.db = (IndexDb){.sqlite = sql->db, .writing = true};
    sqlite3_limit(sql->db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(sql->db, SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES);
    sqlite3_set_authorizer(sql->db, authorize, sql);
    sqlite3_progress_handler(sql->db, INSTRUCTIONS_PER_CHECK, is_late, NULL);
    return sql;
}

void sql_close(Sql *sql) {
    if (!sql)
        return;
    sqlite3_close(sql->db);
    costly_free(sql->costly);
    array_free(&sql->merged.filled);
    text_list_free(&sql->merged.warnings);
    free(sql);
}

bool sql_compare(Sql *sql, const Baseline *base, Error *err) {
    sql->base = base;
    return merged_groups_create(sql->db, diff_tables) == SQLITE_OK || sql_fail(sql->db, err);
}

const TextList *sql_warnings(const Sql *sql) { return &sql->merged.warnings; }
const Baseline *sql_baseline(const Sql *sql) { return sql->base; }
const Run *sql_subject(const Sql *sql) { return sql->context.run; }
const StepRange *sql_steps(const Sql *sql) { return sql->steps; }

/* Offers the tables, or the columns of the tables that the statement names. */
static void offer_names(Sql *sql, const char *statement, bool columns, Arena *arena, Suggestion *suggestion) {
    const char *listing = columns ? "SELECT c.name, group_concat(t.name, ' ') FROM sqlite_master t,"
                                    " pragma_table_info(t.name) c GROUP BY 1 ORDER BY min(c.cid), 1"
                                  : "SELECT name, name FROM sqlite_master ORDER BY 1";
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(sql->db, listing, -1, &row, NULL);
    while (row && sqlite3_step(row) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(row, 0),
                   *owners = (const char *)sqlite3_column_text(row, 1);
        char *rest = owners ? arena_copy(arena, owners) : NULL;
        bool relevant = !columns;
        while (rest && !relevant)
            relevant = sql_mentions(statement, strsep(&rest, " "));
        name = relevant && name ? arena_copy(arena, name) : NULL;
        if (name)
            suggestion_offer(suggestion, name);
    }
    sqlite3_finalize(row);
}

static bool refuse(Error *err) {
    return error_set(err, ERROR_MALFORMED, "SQL is read-only here: it can SELECT, but not write, attach, set or load");
}

static bool explain_failure(Sql *sql, const char *statement, Error *err) {
    const char *message = sqlite3_errmsg(sql->db);
    if (text_starts_any_case(message, "not authorized to use function: json"))
        return error_set(err, ERROR_MALFORMED,
                         "SQL here can read JSON, but has no json_set, json_insert or json_patch");
    if (sqlite3_errcode(sql->db) == SQLITE_AUTH || text_starts(message, "not authorized") ||
        text_ends(message, "may not be modified"))
        return refuse(err);
    if (!sql->base && text_starts_any_case(message, "no such table: diff_"))
        return error_set(
            err, ERROR_MALFORMED,
            "SQL: the diff_ tables compare two runs. Give the other one: contrail query NEW SQL --base BASE "
            "[--base_run NAME], or base_run=NAME to api/query");
    bool is_column = text_starts(message, "no such column: ");
    if (!is_column && !text_starts(message, "no such table: "))
        return sql_fail(sql->db, err);
    Arena arena = {0};
    const char *name = strchr(message, ':') + 2, *dot = strrchr(name, '.');
    Suggestion suggestion = {.word = arena_copy(&arena, dot ? dot + 1 : name)};
    sql_fail(sql->db, err);
    if (suggestion.word)
        offer_names(sql, statement, is_column, &arena, &suggestion);
    /* A name that exists, but not where it was used, is better explained by SQLite. */
    if (suggestion.offered && !(suggestion.nearest && suggestion.distance == 0))
        suggestion_fill(&suggestion, ERROR_MALFORMED, is_column ? "column" : "table", err);
    arena_free(&arena);
    return false;
}

/* A few bytes of SQL can repeat a long name for each of 2,000 columns, which are then compared with each other. */
static bool check_titles(sqlite3_stmt *prepared, Error *err) {
    size_t bytes = 0;
    for (int i = 0; i < sqlite3_column_count(prepared); i++) {
        const char *title = sqlite3_column_name(prepared, i);
        if (!title)
            return error_memory(err);
        bytes += strlen(title);
    }
    return bytes <= MOST_TITLE_BYTES ||
           error_set(err, ERROR_LIMIT, "the names of the columns pass their limit of %d MiB", MOST_TITLE_BYTES >> 20);
}

static bool prepare(Sql *sql, const char *statement, sqlite3_stmt **prepared, Error *err) {
    const char *rest;
    if (sqlite3_prepare_v2(sql->db, statement, -1, prepared, &rest) != SQLITE_OK)
        return explain_failure(sql, statement, err);
    if (!*prepared)
        return error_set(err, ERROR_USAGE, "the SQL is empty");
    if (!sqlite3_stmt_readonly(*prepared) || !sqlite3_column_count(*prepared))
        return refuse(err);
    sqlite3_stmt *second = NULL;
    int code = sqlite3_prepare_v2(sql->db, rest, -1, &second, NULL);
    bool is_alone = code == SQLITE_OK && !second;
    sqlite3_finalize(second);
    if (code == SQLITE_NOMEM)
        return error_memory(err);
    return is_alone ? check_titles(*prepared, err)
                    : error_set(err, ERROR_MALFORMED, "give one SQL statement at a time");
}

/* SQLite checks the time only where its program jumps, and each instruction before that may read a whole value. */
static int page_value_bytes(sqlite3_stmt *prepared) {
    int program_bytes = sqlite3_stmt_status(prepared, SQLITE_STMTSTATUS_MEMUSED, 0);
    return (int)min_i64(MOST_PAGE_VALUE_BYTES,
                        (int64_t)MOST_PAGE_VALUE_BYTES * SHORT_PROGRAM_BYTES / max_i64(program_bytes, 1));
}

/* Passes over the first `*delivered` rows, which an earlier attempt has already given. */
static bool deliver_rows(Sql *sql, sqlite3_stmt *prepared, SqlRequest request, uint64_t *delivered, Error *err) {
    VirtualContext *context = &sql->context;
    Budget *budget = budget_current();
    int code;
    context->failure.kind = ERROR_NONE;
    for (uint64_t position = 0; (code = sqlite3_step(prepared)) == SQLITE_ROW; position++) {
        if (position < *delivered)
            continue;
        int64_t before_ns = clock_ns(CLOCK_MONOTONIC);
        if (!request.row(request.context, prepared, err))
            return false;
        ++*delivered;
        if (budget)
            budget->deadline_ns += clock_ns(CLOCK_MONOTONIC) - before_ns;
    }
    if (context->failure.kind != ERROR_NONE) {
        *err = context->failure;
        return false;
    }
    if (code == SQLITE_TOOBIG)
        return error_set(err, ERROR_LIMIT, "a value passed this query's limit of %d KiB",
                         sqlite3_limit(sql->db, SQLITE_LIMIT_LENGTH, -1) >> 10);
    /* A pragma_ function meets the authorizer only now. */
    return code == SQLITE_DONE || (code == SQLITE_AUTH ? refuse(err) : sql_fail(sql->db, err));
}

static int64_t most_memory_bytes(void) { return (int64_t)max_size(array_memory_limit(), LEAST_MEMORY_BYTES); }

/* Starts a stretch in which the caller's statement is at work, and may be for `left_ns`. */
static void guard(Sql *sql, Budget *budget, SqlRequest request, int64_t left_ns) {
    budget->deadline_ns = clock_ns(CLOCK_MONOTONIC) + left_ns;
    budget->passed = BUDGET_KEPT;
    budget_swap(request.limit_seconds ? budget : NULL);
    sql->guarded = true;
}

/* Ends it. Passes `ok` through, and names the limit if one was the cause of a failure. */
static bool unguard(Sql *sql, SqlRequest request, bool ok, Error *err) {
    const Budget *budget = budget_swap(NULL);
    sql->guarded = false;
    if (ok || !budget || budget->passed == BUDGET_KEPT)
        return ok;
    if (budget->passed == BUDGET_OF_MEMORY)
        return error_set(err, ERROR_LIMIT, "the query passed its memory limit of %" PRId64 " MiB; see --memory_limit",
                         most_memory_bytes() >> 20);
    if (budget->passed == BUDGET_OF_ONE_CALL)
        return error_set(err, ERROR_LIMIT,
                         "the query passed the limit for one call of a function, which nothing could interrupt: the "
                         "sizes of a text and its pattern may multiply to 2^30, and the widths of a printf add up to "
                         "2^28; --timeout 0 lifts it");
    return error_set(err, ERROR_LIMIT,
                     "the query passed its time limit of %" PRId64
                     " s; raise it with --timeout. A join of events or args on anything but an id is much quicker "
                     "over WITH t AS MATERIALIZED (...)",
                     request.limit_seconds);
}

bool sql_run(Sql *sql, const char *statement, SqlRequest request, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("sql");
    contrail_arg_string(timed, "statement", statement);
    if (request.limit_seconds && !sql->costly && costly_replace(sql->db, &sql->costly) != SQLITE_OK)
        return error_memory(err);
    sqlite3_stmt *prepared = NULL;
    Budget budget = {.left_bytes = most_memory_bytes()};
    guard(sql, &budget, request, request.limit_seconds * 1000000000);
    bool ok = unguard(sql, request, prepare(sql, statement, &prepared, err), err);
    int64_t left_ns = budget.deadline_ns - clock_ns(CLOCK_MONOTONIC);
    ok = ok && merged_tables_fill(&sql->merged, sql, statement, err) &&
         (!request.begin || request.begin(request.context, prepared, err));
    if (ok && request.is_from_page)
        sqlite3_limit(sql->db, SQLITE_LIMIT_LENGTH, page_value_bytes(prepared));
    uint64_t delivered = 0;
    /* A table that meets a damaged index discards it, so the next attempt has it rebuilt. */
    for (size_t retries = 0; ok; retries++) {
        guard(sql, &budget, request, left_ns);
        if (unguard(sql, request, deliver_rows(sql, prepared, request, &delivered, err), err))
            break;
        ok = err->kind == ERROR_BAD_INDEX && retries < sql->context.run->hosts.count;
        sqlite3_reset(prepared);
    }
    sqlite3_limit(sql->db, SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES);
    sqlite3_finalize(prepared);
    return ok;
}
