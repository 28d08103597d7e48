#include "http/plugin/diagnostics.h"

#include "analyzer/base/text.h"
#include "analyzer/model/issue.h"
#include "analyzer/report/view.h"

enum { NOTABLE_INPUT_PCT = 5 };

const IndexTable xprof_issues = {"issues", HOST_NO "kind, message",
                                 "SELECT kind, message FROM issues WHERE kind != 'inferred_steps'"};

static const char issues[] =
    "SELECT kind, message, min(host_no), count(DISTINCT host_no) FROM issues GROUP BY 1, 2 ORDER BY 1, 2";

static void write_hosts(Buffer *out, const Gathered *gathered, size_t first, size_t count) {
    buffer_puts(out, gathered->names.texts.items[first]);
    if (count > 1)
        buffer_printf(out, " and %zu more", count - 1);
}

typedef struct {
    const Gathered *gathered;
    Diagnostics *diagnostics;
    bool from_profiler;
} Reading;

static bool take_issue(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    Reading *reading = context;
    Cells cells = {row, 0};
    const char *kind = cells_text(&cells), *message = cells_text(&cells);
    size_t first_host = (size_t)cells_integer(&cells), host_count = (size_t)cells_integer(&cells);
    bool is_error = text_equal(kind, issue_kind_name(ISSUE_PROFILER_ERROR));
    TextList *list = is_error ? &reading->diagnostics->errors : &reading->diagnostics->warnings;
    if (is_error || text_equal(kind, issue_kind_name(ISSUE_PROFILER_WARNING))) {
        const char *colon = strstr(message, ": "); /* It ends our words, and the profiler's follow. */
        if (reading->from_profiler)
            text_list_add(list, "%s", colon ? colon + 2 : message);
    } else if (issue_needs_warning(kind) &&
               !text_equal(kind, issue_kind_name(ISSUE_OVERLAPPING_STEPS))) { /* These tools' steps do not overlap. */
        Buffer line = {0};
        if (host_count < reading->gathered->host_count) {
            write_hosts(&line, reading->gathered, first_host, host_count);
            buffer_puts(&line, ": ");
        }
        buffer_puts(&line, message);
        text_list_take(list, &line);
    }
    return true;
}

/* XProf's GPU step leaves out the host, and so calls a starved job not input-bound. */
static bool warn_of_hidden_input(Gathered *gathered, Diagnostics *diagnostics, Error *err) {
    double input_pct = 0;
    if (!gather_numbers(gathered, "SELECT 100 * total(input_ps) / total(step_ps) FROM hosts WHERE device_type > 0",
                        &input_pct, 1, err))
        return false;
    if (gathered->device_type == DEVICE_GPU && input_pct >= NOTABLE_INPUT_PCT)
        text_list_add(&diagnostics->warnings,
                      "The steps here span the GPU's work alone. With the host's part, %.1f%% of step time goes to "
                      "input: see `contrail report --view input`.",
                      input_pct);
    return true;
}

static bool warn_of_absent_hosts(Gathered *gathered, Diagnostics *diagnostics, Error *err) {
    enum { FIRST, COUNT, NUMBERS };
    double absent[NUMBERS];
    if (!gather_numbers(
            gathered, "SELECT min(host_no), count(*) FROM hosts WHERE host_no NOT IN (SELECT host_no FROM step_hosts)",
            absent, NUMBERS, err))
        return false;
    if (absent[COUNT] > 0 && (size_t)absent[COUNT] < gathered->host_count) {
        Buffer line = {0};
        buffer_puts(&line,
                    "The steps leave out the hosts that have none, lack the device or have only part of a trace: ");
        write_hosts(&line, gathered, (size_t)absent[FIRST], (size_t)absent[COUNT]);
        text_list_take(&diagnostics->warnings, &line);
    }
    return true;
}

static Framework framework_of(const Gathered *gathered) {
    return gathered->of_pytorch                               ? FRAMEWORK_PYTORCH
           : gathered->recorded_count == gathered->host_count ? FRAMEWORK_RECORDER
                                                              : FRAMEWORK_JAX_OR_TENSORFLOW;
}

static bool warn_of_absent_steps(Gathered *gathered, Diagnostics *diagnostics, Error *err) {
    enum { SHOWN, OFFERED, MARKED_PS, NUMBERS };
    double steps[NUMBERS];
    if (!gather_numbers(gathered,
                        "SELECT (SELECT max(aligned_count) FROM step_hosts),"
                        " (SELECT max(step_count) FROM step_hosts), total(step_ps) FROM hosts",
                        steps, NUMBERS, err))
        return false;
    if (steps[SHOWN] < steps[OFFERED])
        text_list_add(&diagnostics->warnings, "The steps are only those that all hosts have: %.0f of %.0f.",
                      steps[SHOWN], steps[OFFERED]);
    else if (steps[SHOWN] == 0)
        text_list_add(&diagnostics->warnings, "%s",
                      steps[MARKED_PS] > 0
                          ? "The trace marks steps, but none has work on a device, which is what this page measures."
                          : why_no_steps(framework_of(gathered)));
    return true;
}

bool diagnostics_read(Gathered *gathered, bool from_profiler, Diagnostics *diagnostics, Error *err) {
    *diagnostics = (Diagnostics){0};
    for (size_t i = 0; i < gathered->absences.texts.count; i++)
        text_list_add(&diagnostics->errors, "A host is missing: %s", gathered->absences.texts.items[i]);
    if (!index_db_select(&gathered->db, issues, take_issue, &(Reading){gathered, diagnostics, from_profiler}, err) ||
        !warn_of_hidden_input(gathered, diagnostics, err) || !warn_of_absent_hosts(gathered, diagnostics, err) ||
        !warn_of_absent_steps(gathered, diagnostics, err))
        return false;
    return !(diagnostics->warnings.failed || diagnostics->errors.failed) || error_memory(err);
}

void diagnostics_free(Diagnostics *diagnostics) {
    text_list_free(&diagnostics->warnings);
    text_list_free(&diagnostics->errors);
}

static bool write_rows(DataTable *table, const char *severity, const TextList *messages, Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < messages->texts.count; i++) {
        data_table_string(table, severity);
        data_table_string(table, messages->texts.items[i]);
        ok = data_table_end_row(table, err);
    }
    return ok;
}

bool diagnostics_write_table(const Diagnostics *diagnostics, const char *warnings, DataTable *table, Error *err) {
    static const DataColumn columns[] = {
        {"severity", DATA_STRING, "Severity"}, {"message", DATA_STRING, "Message"}, {0}};
    if (diagnostics->warnings.failed || diagnostics->errors.failed)
        return error_memory(err);
    data_table_begin(table, columns);
    bool ok = write_rows(table, "WARNING", &diagnostics->warnings, err) &&
              write_rows(table, "ERROR", &diagnostics->errors, err);
    data_table_end(table, NULL, warnings);
    return ok;
}

bool diagnostics_write(Gathered *gathered, bool from_profiler, DataTable *table, Error *err) {
    Diagnostics diagnostics;
    bool ok = diagnostics_read(gathered, from_profiler, &diagnostics, err) &&
              diagnostics_write_table(&diagnostics, buffer_text(&gathered->warnings), table, err);
    diagnostics_free(&diagnostics);
    return ok;
}
