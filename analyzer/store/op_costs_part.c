#include "analyzer/store/op_costs_part.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "analyzer/ingest/args.h"
#include "analyzer/store/op_tallies.h"

static_assert(DEVICE_CPU == 0 && DEVICE_GPU == 1, "HAS_OPS_TO_COST");

#define KNOWN(is_known, value) ((is_known) ? DB_REAL(value) : DB_NULL)

/* `op` counts rows from 0. */
static const char schema[] =
    "CREATE TABLE settings(side);"
    "CREATE TABLE ops(program_id, name, events, lead_events, rare_events, total_ps, least_runs, has_program, runs,"
    " category, expression,"
    " flops, bytes_read, bytes_written, data_type, matrix_flops, input_bits, xprof_flops);"
    "CREATE TABLE delays(op, step_num, dur_ps);"
    "CREATE TABLE faults(message);";

/* ---- Building ---- */

/* What is wrong with one program is noted, and the others go on. */
static bool note_fault(TextList *faults, Error *err) {
    if (!program_is_at_fault(err))
        return false;
    text_list_add(faults, "%s", err->message);
    return true;
}

static bool join_own(OpCosts *costs, size_t first, const Program *program, TextList *faults, Error *err) {
    CostedProgram costed = {0};
    bool ok = costed_program_load(&costed, program, costs->side, err) &&
              (op_costs_join(costs, first, &costed, err) || program_blame(program, err));
    costed_program_free(&costed);
    return ok || note_fault(faults, err);
}

static bool join_own_programs(const PartSource *source, OpCosts *costs, TextList *faults, Error *err) {
    Programs programs = {0};
    ArgReader *unchanged = arg_reader_open(source->path, source->fingerprint, source->trace, err);
    bool ok = unchanged != NULL;
    arg_reader_close(unchanged);
    ok = ok && programs_add_host(&programs, source->path, index_info(source->base)->format, source->member, err);
    /* The import has reported any damage already. */
    if (ok && programs.fault.kind == ERROR_IO) {
        *err = programs.fault;
        ok = false;
    }
    for (size_t first = 0, end; ok && first < costs->ops.count; first = end) {
        const Program *program = programs_of_id(&programs, costs->ops.items[first].program_id);
        end = op_costs_program_end(costs, first);
        for (OpCost *op = costs->ops.items + first; op < costs->ops.items + end; op++) {
            op->has_program = program != NULL;
            op->runs = op->tally.lead_events;
        }
        ok = progress_check(source->progress, err) && (!program || join_own(costs, first, program, faults, err));
    }
    programs_free(&programs);
    return ok && (!faults->failed || error_memory(err));
}

static DbValue text_or_null(const char *text) { return text ? DB_TEXT(text) : DB_NULL; }

static bool write_ops(IndexDb *db, const OpCosts *costs, Error *err) {
    Inserter ops = {.db = db, .table = "ops"};
    bool ok = true;
    for (size_t i = 0; ok && i < costs->ops.count; i++) {
        const OpCost *op = &costs->ops.items[i];
        const HloCost *cost = &op->cost;
        ok = inserter_add(&ops, err, DB_INT(op->program_id), DB_TEXT(op->name), DB_REAL(op->tally.events),
                          DB_REAL(op->tally.lead_events), DB_REAL(op->tally.rare_events), DB_REAL(op->tally.total_ps),
                          DB_REAL(op->tally.least_runs), DB_INT(op->has_program), DB_REAL(op->runs),
                          text_or_null(op->category), text_or_null(op->expression), KNOWN(cost->has_flops, cost->flops),
                          KNOWN(cost->has_bytes, cost->bytes_read), DB_REAL(cost->bytes_written), DB_INT(cost->type),
                          DB_REAL(cost->matrix_flops), DB_INT(cost->input_bits), DB_REAL(cost->xprof_flops));
    }
    return inserter_finish(&ops, ok, err);
}

static bool write_rest(IndexDb *db, const OpCosts *costs, const TextList *messages, Error *err) {
    Inserter settings = {.db = db, .table = "settings"}, delays = {.db = db, .table = "delays"},
             faults = {.db = db, .table = "faults"};
    bool ok = inserter_add(&settings, err, DB_INT(costs->side));
    for (size_t i = 0; ok && i < costs->delays.count; i++) {
        const OpDelay *delay = &costs->delays.items[i];
        ok = inserter_add(&delays, err, DB_INT(delay->op), delay->has_step ? DB_INT(delay->step_num) : DB_NULL,
                          DB_REAL(delay->dur_ps));
    }
    for (size_t i = 0; ok && i < messages->texts.count; i++)
        ok = inserter_add(&faults, err, DB_TEXT(messages->texts.items[i]));
    return inserter_finish(&faults, inserter_finish(&delays, inserter_finish(&settings, ok, err), err), err);
}

static bool fill(IndexDb *db, const PartSource *source, Error *err) {
    DeviceType device = index_info(source->base)->device_type;
    OpCosts costs = {.side = device == DEVICE_CPU ? SIDE_HOST : SIDE_DEVICE};
    TextList faults = {0};
    bool ok = (device == DEVICE_TPU || op_tallies_count(source, &costs, err)) &&
              (!costs.ops.count || join_own_programs(source, &costs, &faults, err)) && write_ops(db, &costs, err) &&
              write_rest(db, &costs, &faults, err);
    text_list_free(&faults);
    op_costs_free(&costs);
    return ok;
}

const PartKind op_costs_part = {"op_costs", schema, fill};

/* ---- Reading ---- */

static bool is_set(sqlite3_stmt *row, int column) { return sqlite3_column_type(row, column) != SQLITE_NULL; }

/* NULL stays NULL. */
static bool copy_text(OpCosts *costs, sqlite3_stmt *row, int column, const char **copy, Error *err) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    *copy = text ? arena_copy(&costs->text, text) : NULL;
    return *copy || !is_set(row, column) || error_memory(err);
}

static HloCost read_cost(sqlite3_stmt *row, int first) {
    return (HloCost){.has_flops = is_set(row, first),
                     .has_bytes = is_set(row, first + 1),
                     .flops = sqlite3_column_double(row, first),
                     .bytes_read = sqlite3_column_double(row, first + 1),
                     .bytes_written = sqlite3_column_double(row, first + 2),
                     .type = (HloType)sqlite3_column_int(row, first + 3),
                     .matrix_flops = sqlite3_column_double(row, first + 4),
                     .input_bits = sqlite3_column_int(row, first + 5),
                     .xprof_flops = sqlite3_column_double(row, first + 6)};
}

static bool take_settings(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    OpCosts *costs = context;
    costs->side = sqlite3_column_int(row, 0) == SIDE_HOST ? SIDE_HOST : SIDE_DEVICE;
    return true;
}

static bool take_op(void *costs, sqlite3_stmt *row, Error *err) {
    OpCost op = {(uint64_t)sqlite3_column_int64(row, 0),
                 (const char *)sqlite3_column_text(row, 1),
                 {sqlite3_column_double(row, 2), sqlite3_column_double(row, 3), sqlite3_column_double(row, 4),
                  sqlite3_column_double(row, 5), sqlite3_column_double(row, 6)},
                 .has_program = sqlite3_column_int(row, 7),
                 .runs = sqlite3_column_double(row, 8),
                 .cost = read_cost(row, 11)};
    return (op.name || error_memory(err)) && copy_text(costs, row, 9, &op.category, err) &&
           copy_text(costs, row, 10, &op.expression, err) && op_costs_add(costs, op, err);
}

static bool take_delay(void *context, sqlite3_stmt *row, Error *err) {
    (void)err;
    OpCosts *costs = context;
    uint64_t op = (uint64_t)sqlite3_column_int64(row, 0);
    if (op < costs->ops.count)
        costs->ops.items[op].delay_ps += sqlite3_column_double(row, 1);
    return true;
}

static bool warn(CostReader *reader, const char *fault, Error *err) {
    if (map_get(&reader->warned, hash_text(fault)) != MAP_MISSING)
        return true;
    Buffer text = {0};
    buffer_printf(&text, "Some ops have no FLOPs or bytes, because %s.", fault);
    const char *clean = text_clean_copy(&reader->warnings.arena, text_bytes(buffer_text(&text)));
    bool ok = (clean && !text.failed) || error_memory(err);
    buffer_free(&text);
    return ok && array_push(&reader->warnings.texts, clean, err) && map_put(&reader->warned, hash_text(fault), 0, err);
}

static bool take_fault(void *reader, sqlite3_stmt *row, Error *err) {
    const char *message = (const char *)sqlite3_column_text(row, 0);
    return (message || error_memory(err)) && warn(reader, message, err);
}

/* Another file's trouble, of whatever kind, is no reason to fail this host. */
static bool pass_over(CostReader *reader, Error *err) {
    Error cause = *err;
    return err->kind != ERROR_MEMORY && warn(reader, cause.message, err);
}

static bool load_once(CostReader *reader, const Program *program, Side side, CostedProgram **costed, Error *err) {
    uint64_t key = hash_mix(program->id, side);
    uint32_t place = map_get(&reader->loaded_by_key, key);
    if (place < reader->loaded.count) {
        *costed = reader->loaded.items[place];
        return true;
    }
    if (!map_put(&reader->loaded_by_key, key, (uint32_t)reader->loaded.count, err) ||
        !array_push(&reader->loaded, NULL, err))
        return false;
    *costed = calloc(1, sizeof **costed);
    if (!*costed)
        return error_memory(err);
    if (costed_program_load(*costed, program, side, err)) {
        *array_last(&reader->loaded) = *costed;
        return true;
    }
    costed_program_free(*costed);
    free(*costed);
    *costed = NULL;
    return pass_over(reader, err);
}

static bool join_other(CostReader *reader, OpCosts *costs, size_t first, Error *err) {
    if (!reader->is_listed && !programs_list(&reader->programs, reader->run, err))
        return false;
    reader->is_listed = true;
    const Program *program = programs_of_id(&reader->programs, costs->ops.items[first].program_id);
    CostedProgram *costed = NULL;
    if (program && !load_once(reader, program, costs->side, &costed, err))
        return false;
    if (!costed || op_costs_join(costs, first, costed, err))
        return true;
    program_blame(program, err);
    return pass_over(reader, err);
}

bool cost_reader_read(CostReader *reader, Part *part, const StepRange *steps, OpCosts *costs, Error *err) {
    char delays[128] = "SELECT op, dur_ps FROM delays";
    if (steps)
        snprintf(delays, sizeof delays, "SELECT op, dur_ps FROM delays WHERE step_num BETWEEN %" PRId64 " AND %" PRId64,
                 steps->first, steps->last);
    IndexDb *db = &part->db;
    bool ok = index_db_select(db, "SELECT * FROM settings", take_settings, costs, err) &&
              index_db_select(db, "SELECT * FROM ops ORDER BY rowid", take_op, costs, err) &&
              index_db_select(db, delays, take_delay, costs, err) &&
              index_db_select(db, "SELECT * FROM faults", take_fault, reader, err);
    for (size_t first = 0; ok && first < costs->ops.count; first = op_costs_program_end(costs, first))
        ok = costs->ops.items[first].has_program || join_other(reader, costs, first, err);
    return ok;
}

void cost_reader_free(CostReader *reader) {
    for (size_t i = 0; i < reader->loaded.count; i++) {
        if (reader->loaded.items[i])
            costed_program_free(reader->loaded.items[i]);
        free(reader->loaded.items[i]);
    }
    array_free(&reader->loaded);
    map_free(&reader->loaded_by_key);
    map_free(&reader->warned);
    programs_free(&reader->programs);
    text_list_free(&reader->warnings);
}
