#include "http/plugin/xprof_model.h"

const IndexTable xprof_models = {
    "models", "name, core_count",
    "SELECT ifnull((SELECT family FROM device_families ORDER BY rowid), 'CPU'), device_count FROM info"};

typedef struct {
    Arena *arena;
    DeviceModel *model;
} Reading;

static bool take_host(void *context, sqlite3_stmt *row, Error *err) {
    Reading *reading = context;
    Cells cells = {row, 0};
    reading->model->name = arena_copy(reading->arena, cells_text(&cells));
    reading->model->core_count += cells_number(&cells);
    return reading->model->name || error_memory(err);
}

bool xprof_read_model(Gathered *gathered, Arena *arena, DeviceModel *model, Error *err) {
    *model = (DeviceModel){.name = "CPU"};
    return index_db_select(&gathered->db, "SELECT name, core_count FROM models WHERE core_count > 0 ORDER BY rowid",
                           take_host, &(Reading){arena, model}, err);
}
