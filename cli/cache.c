#include <inttypes.h>

#include "analyzer/base/suggest.h"
#include "analyzer/base/text.h"
#include "cli/session.h"

static bool show_info(const CacheSettings *settings, Report *report, Error *err) {
    static const char *const columns[] = {"folder", "index_count", "size_bytes", "limit_bytes", NULL};
    CacheUsage usage;
    if (!cache_folder_measure(settings->folder, &usage, err))
        return false;
    table_add_columns(&report->table, report->table.shown = columns);
    table_put(&report->table, cell_text(settings->folder));
    table_put(&report->table, cell_integer((int64_t)usage.index_count));
    table_put(&report->table, cell_integer((int64_t)usage.size_bytes));
    table_put(&report->table, settings->limit_bytes ? cell_integer((int64_t)settings->limit_bytes) : cell_null());
    return true;
}

static bool clear(const CacheSettings *settings, Report *report, Error *err) {
    static const char *const columns[] = {"folder", "removed_count", "freed_bytes", NULL};
    CacheUsage usage;
    if (!cache_folder_trim(settings->folder, 0, 0, &usage, err))
        return false;
    table_add_columns(&report->table, report->table.shown = columns);
    table_put(&report->table, cell_text(settings->folder));
    table_put(&report->table, cell_integer((int64_t)usage.removed_count));
    table_put(&report->table, cell_integer((int64_t)usage.removed_bytes));
    if (usage.index_count)
        text_list_add(&report->warnings, "indexes that are in use, or not yours to remove, were kept: %" PRIu64,
                      usage.index_count);
    return true;
}

static const struct {
    const char *name;
    bool (*act)(const CacheSettings *settings, Report *report, Error *err);
} actions[] = {{"info", show_info}, {"clear", clear}};

static bool work(Session *session, Error *err) {
    const char *name = arguments_operand(session->arguments, 0);
    Suggestion suggestion = {.word = name ? name : "info"};
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (text_equal(actions[i].name, suggestion.word)) {
            Report report = {0};
            bool ok =
                actions[i].act(cache_settings(session->cache), &report, err) && session_write(session, &report, err);
            report_free(&report);
            return ok;
        }
        suggestion_offer(&suggestion, actions[i].name);
    }
    return suggestion_fail(&suggestion, ERROR_USAGE, "action", err);
}

static bool run(const Arguments *arguments, Error *err) { return session_run(arguments, work, err); }

static const Flag flags[] = {FORMAT_FLAG, OUTPUT_FLAG, {0}};

const Command command_cache = {
    .name = "cache",
    .operands = "info|clear",
    .most_operands = 1,
    .summary = "Show where the indexes are and their size, or remove them",
    .flags = flags,
    .examples = "contrail cache info\n"
                "contrail cache clear\n",
    .run = run,
};
