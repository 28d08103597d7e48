#include "analyzer/report/view.h"

#include <contrail/record.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/base/suggest.h"
#include "analyzer/base/text.h"
#include "analyzer/report/view_memory.h"

enum { ROWS_FOR_PEOPLE = 25 };

static const View *const views[] = {
    &view_summary, &view_advice,   &view_idle,      &view_comms,  &view_hosts,    &view_ops,      &view_steps,
    &view_kernels, &view_input,    &view_hlo,       &view_memory, &view_buffers,  &view_roofline, &view_op_profile,
    &view_source,  &view_hlo_text, &view_operators, &view_scope,  &view_op_types, &view_graph,    &view_code};

const char why_none_in_range[] =
    "Nothing falls in the steps that --steps asks for. '--view steps' without it lists the "
    "step numbers of the run.";

const View *view_at(size_t position) { return position < COUNT_OF(views) ? views[position] : NULL; }

const View *view_find(const char *name, Error *err) {
    Suggestion suggestion = {.word = name};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (text_equal(views[i]->name, name))
            return views[i];
        suggestion_offer(&suggestion, views[i]->name);
    }
    suggestion_fill(&suggestion, ERROR_USAGE, "view", err);
    return NULL;
}

static bool parse_bound(const char **text, int64_t *bound) {
    char *end;
    errno = 0;
    long long number = strtoll(*text, &end, 10);
    if (end != *text)
        *bound = number;
    *text = end;
    return !errno;
}

static bool parse_steps(const char *text, StepRange *range, Error *err) {
    const char *rest = text;
    *range = (StepRange){INT64_MIN, INT64_MAX};
    bool ok = *rest && parse_bound(&rest, &range->first);
    if (*rest == ':') {
        rest++;
        ok = ok && parse_bound(&rest, &range->last);
    } else {
        range->last = range->first;
    }
    return (ok && !*rest && range->first <= range->last) ||
           error_set(err, ERROR_USAGE, "--steps takes step numbers as FIRST:LAST, such as 10:20, not '%s'", text);
}

static bool check_node_options(const View *view, const NodeOptions *options, bool has_steps, Error *err) {
    if (has_steps && options->step >= 0)
        return error_set(err, ERROR_USAGE, "give --step or --steps, not both");
    if (view == &view_code && options->displayed_only)
        return error_set(err, ERROR_USAGE, "the view code takes no --account_displayed_op_only");
    if (view == &view_op_types && options->selected & SELECT_SHAPES)
        return error_set(err, ERROR_USAGE,
                         "the view op_types has no input_shapes; --view scope --account_type_regexes TYPE has them");
    return true;
}

static bool takes(const View *view, const char *option) {
    return view->options && text_any(option, text_equal, view->options);
}

/* Refuses an option that only other views take, and names those. */
static bool check_option(const View *view, OptionSource source, const char *option, Error *err) {
    if (takes(view, option) || !source.get(source.context, option))
        return true;
    Buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (takes(views[i], option))
            buffer_printf(&names, "%s%s", names.size ? " or " : "", views[i]->name);
    error_set(err, ERROR_USAGE, "--%s goes with --view %s", option, buffer_text(&names));
    buffer_free(&names);
    return false;
}

static bool check_own_options(const View *view, OptionSource source, Error *err) {
    for (size_t i = 0; i < COUNT_OF(views); i++)
        for (const char *const *option = views[i]->options; option && *option; option++)
            if (!check_option(view, source, *option, err))
                return false;
    return !view->needs_no_index || !source.get(source.context, "steps") ||
           error_set(err, ERROR_USAGE, "the view %s is about a program, which has no steps", view->name);
}

const char *view_option(const ViewRequest *request, const char *name) {
    return request->source.get ? request->source.get(request->source.context, name) : NULL;
}

bool view_read_options(const View *view, OptionSource source, ViewOptions *options, ViewRequest *request, Error *err) {
    const char *steps = source.get(source.context, "steps"), *given = node_options_first(source);
    if (given && view != &view_scope && view != &view_op_types && view != &view_graph && view != &view_code)
        return error_set(err, ERROR_USAGE, "--%s is for the views scope, op_types, graph and code, not for %s%s", given,
                         view->name, text_equal(given, "step") ? "; did you mean --steps?" : "");
    request->source = source;
    if (!check_own_options(view, source, err) || !node_options_read(&options->nodes, source, err) ||
        !check_node_options(view, &options->nodes, steps, err))
        return false;
    const char *advice = source.get(source.context, "advice");
    request->without_advice = advice && text_equal(advice, "0");
    const char *by_shape = source.get(source.context, "by_shape");
    request->by_shape = by_shape && !text_equal(by_shape, "0");
    if (request->by_shape && view != &view_operators)
        return error_set(err, ERROR_USAGE, "--by_shape goes with --view operators");
    options->steps = (StepRange){options->nodes.step, options->nodes.step};
    request->steps = steps || options->nodes.step >= 0 ? &options->steps : NULL;
    request->options = &options->nodes;
    return !steps || parse_steps(steps, &options->steps, err);
}

void view_free_options(ViewOptions *options) { node_options_free(&options->nodes); }

bool view_build(const View *view, ViewRequest request, Report *report, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("build view");
    contrail_arg_string(timed, "name", view->name);
    request.info = request.run ? request.run->info : request.info;
    *report = (Report){.run = request.info->name};
    if (!request.run)
        return view->build(&request, report, err) && report_check(report, err);
    report_add_warnings(report, &request.run->warnings);
    request.sql = sql_open(request.run, request.steps, err);
    bool ok = request.sql && view->build(&request, report, err);
    if (ok)
        report_add_warnings(report, sql_warnings(request.sql));
    sql_close(request.sql);
    return ok && report_check(report, err);
}

typedef struct {
    Table *table;
    size_t top, left_out;
} Selection;

static bool take_columns(void *context, sqlite3_stmt *statement, Error *err) {
    return table_take_columns(((Selection *)context)->table, statement, err);
}

static bool take_row(void *context, sqlite3_stmt *row, Error *err) {
    Selection *selection = context;
    if (!selection->top || table_height(selection->table) < selection->top)
        return table_take_row(selection->table, row, err);
    selection->left_out++;
    return true;
}

size_t view_top(const ViewRequest *request) {
    return request->top >= 0 ? (size_t)request->top : request->is_for_people ? ROWS_FOR_PEOPLE : 0;
}

void view_note_left_out(size_t row_count, Report *report) {
    if (row_count)
        text_list_add(&report->table_notes, "%zu more row%s; --top 0 shows all.", row_count, row_count == 1 ? "" : "s");
}

bool view_select(const ViewRequest *request, const char *statement, int64_t top, Table *table, size_t *left_out,
                 Error *err) {
    Selection selection = {table, (size_t)top, 0};
    bool ok = sql_run(request->sql, statement, (SqlRequest){take_columns, take_row, .context = &selection}, err);
    if (left_out)
        *left_out = selection.left_out;
    return ok;
}

bool view_table(const ViewRequest *request, const char *statement, const char *const *shown, const char *why_empty,
                Report *report, Error *err) {
    size_t left_out;
    if (!view_select(request, statement, (int64_t)view_top(request), &report->table, &left_out, err))
        return false;
    view_name_run(request, report);
    report->table.shown = shown;
    report->why_empty = why_empty;
    view_note_left_out(left_out, report);
    return true;
}

Framework view_framework(const ViewRequest *request) {
    bool is_recorded = true;
    for (size_t i = 0; i < request->run->hosts.count; i++)
        is_recorded &= request->run->hosts.items[i].info.is_recorded;
    return run_has_format(request->run, "kineto") ? FRAMEWORK_PYTORCH
           : is_recorded                          ? FRAMEWORK_RECORDER
                                                  : FRAMEWORK_JAX_OR_TENSORFLOW;
}

void view_name_run(const ViewRequest *request, Report *report) {
    const Run *run = request->run;
    DeviceType device = run_device_type(run);
    const char *model = "", *type = device_type_name(device);
    int64_t device_count = 0;
    bool lacks_plane = false;
    for (const RunHost *host = run->hosts.items; host < run->hosts.items + run->hosts.count; host++) {
        device_count += host->info.device_type == device ? host->info.device_count : 0;
        lacks_plane |= host->info.lacks_plane;
        model = *model || host->info.device_type != device ? model : host->info.device_name;
    }
    Buffer line = {0};
    buffer_printf(&line, "Run %s: ", run->info->name);
    if (run->hosts.count == 1)
        buffer_printf(&line, "host %s", run->hosts.items->file->name);
    else
        buffer_printf(&line, "%zu hosts", run->hosts.count);
    if (run->hosts.count < run->info->host_count)
        buffer_printf(&line, " (of %zu)", run->info->host_count);
    if (device == DEVICE_CPU)
        buffer_puts(&line, lacks_plane ? "" : ", CPU only");
    else
        buffer_printf(&line, ", %" PRId64 " x %s", device_count, text_contains(model, type) ? model : type);
    if (device != DEVICE_CPU && *model && !text_contains(model, type))
        buffer_printf(&line, " (%s)", model);
    if (request->steps)
        buffer_puts(&line, ", some steps only");
    text_list_take(&report->lead, &line);
}
