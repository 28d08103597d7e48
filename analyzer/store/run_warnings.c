/* Turns a run's issues into a number of sentences that does not grow with its hosts. */
#include "analyzer/store/run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "analyzer/model/issue.h"

enum { NAMED_HOSTS = 3, LINES_PER_KIND = 5 };

static int urgency(const RunIssue *issue) {
    return text_equal(issue->kind, ISSUE_UNREADABLE) ? 2 : text_equal(issue->kind, "cut_off");
}

/* Missing data first. */
static int compare_issues(const void *left, const void *right) {
    const RunIssue *a = left, *b = right;
    int order = urgency(b) - urgency(a);
    order = order ? order : strcmp(a->kind, b->kind);
    order = order ? order : strcmp(a->message, b->message);
    return order ? order : strcmp(a->host, b->host);
}

static void put_hosts(Buffer *out, const RunIssue *issues, size_t count) {
    for (size_t i = 0; i < min_size(count, NAMED_HOSTS); i++)
        buffer_printf(out, "%s%s", i ? ", " : "", issues[i].host);
    if (count > NAMED_HOSTS)
        buffer_printf(out, " and %zu more", count - NAMED_HOSTS);
}

/* The issues share a kind and a message. */
static void warn_of(Run *run, const RunIssue *issues, size_t count) {
    Buffer text = {0};
    uint64_t times = 0;
    for (size_t i = 0; i < count; i++)
        times += (uint64_t)issues[i].count;
    if (text_equal(issues->kind, ISSUE_UNREADABLE)) {
        buffer_puts(&text, "a host is missing: ");
    } else if (run->info->host_count > 1) {
        put_hosts(&text, issues, count);
        buffer_puts(&text, ": ");
    }
    buffer_puts(&text, issues->message);
    if (times > count)
        buffer_printf(&text, " (%" PRIu64 " times)", times);
    text_list_take(&run->warnings, &text);
}

/* The issues share a kind. */
static void warn_of_kind(Run *run, const RunIssue *issues, size_t count) {
    size_t start = 0;
    for (size_t line = 0, end = 0; start < count && line < LINES_PER_KIND; line++, start = end) {
        while (end < count && text_equal(issues[end].message, issues[start].message))
            end++;
        warn_of(run, issues + start, end - start);
    }
    if (start == count)
        return;
    Buffer text = {0};
    buffer_printf(&text, "%zu more issues of the kind '%s' are in the SQL table import_issues, from ", count - start,
                  issues->kind);
    put_hosts(&text, issues + start, count - start);
    text_list_take(&run->warnings, &text);
}

bool run_fold_warnings(Run *run, Error *err) {
    RunIssue *issues = run->issues.items;
    size_t count = run->issues.count;
    if (count)
        qsort(issues, count, sizeof *issues, compare_issues);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && text_equal(issues[end].kind, issues[start].kind))
            end++;
        if (issue_needs_warning(issues[start].kind))
            warn_of_kind(run, issues + start, end - start);
    }
    return !run->warnings.failed || error_memory(err);
}
