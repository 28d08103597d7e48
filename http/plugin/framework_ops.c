#include "http/plugin/framework_ops.h"

#include "analyzer/base/text.h"
#include "analyzer/model/op_name.h"
#include "http/plugin/xprof_ops.h"

/* A host's own ops stay as they are. The others are rolled up by the op that they came from, whose count is that of
 * its most frequent part. Idle time competes for a side's 500 rows even where it is not shown. */
// clang-format off
static const char ranking[] =
    "CREATE TABLE rolled(side, is_idle, type, operation, is_eager, occurrences, total_ps, self, flops, model_flops,"
    " bytes);"
    "INSERT INTO rolled WITH"
    " parts AS (SELECT side, iif(side = 'host' AND NOT is_xla, program_id, NULL) AS own_id,"
    "  iif(max(origin) = '' OR (side = 'host' AND NOT is_xla), name, max(framework_op)) AS operation,"
    "  iif(side = 'host' AND NOT is_xla, max(type), ifnull(nullif(max(framework_type), ''), 'Unknown')) AS type,"
    "  max(is_eager) AS is_eager, sum(occurrences) AS occurrences, total(total_ps) AS total_ps,"
    "  total(self_ps) AS self_ps, total(flops) AS flops, total(model_flops) AS model_flops, total(bytes) AS bytes"
    "  FROM ops GROUP BY side, program_id, name, is_xla)"
    " SELECT side, 0, max(type), operation, max(is_eager), max(occurrences), " OP_SUMS
    "  FROM parts GROUP BY side, own_id, operation UNION ALL"
    " SELECT side, 1, 'IDLE', 'IDLE', 0, 0, total(span_ps - op_ps), total(span_ps - op_ps), 0, 0, 0"
    "  FROM activity GROUP BY side;"
    "CREATE TABLE ranked AS WITH"
    " shares AS (SELECT 'device' AS side, op_name AS operation, max(is_eligible) AS is_eligible,"
    "  total(total_ns * uses_tensor_core) / total(total_ns) AS tensor_core_share"
    "  FROM " RANKED_KERNELS " GROUP BY op_name)"
    " SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY side ORDER BY self DESC, operation) AS place"
    "  FROM rolled) LEFT JOIN shares USING (side, operation) WHERE place <= 500 ORDER BY side, place";
// clang-format on

static bool has_part(const char *name, const char *prefix, bool before_last) {
    for (const char *part = name;; part++) {
        const char *slash = strchr(part, '/');
        if (text_starts(part, prefix) && (slash || !before_last))
            return true;
        if (!slash)
            return false;
        part = slash;
    }
}

typedef struct {
    Arena *arena;
    bool is_training;
} Search;

static bool note_gradients(void *context, sqlite3_stmt *row, Error *err) {
    Search *search = context;
    Cells cells = {row, 0};
    const char *name = cells_text(&cells), *type = cells_text(&cells);
    bool by_tensorflow = has_part(name, "gradient_tape/", true) || has_part(name, "gradients", true);
    bool by_jax = has_part(name, "transpose(", false);
    if (search->is_training || (!by_tensorflow && !by_jax))
        return true;
    const char *full_name = arena_printf(search->arena, "%s:%s", name, type), *slash = strrchr(name, '/');
    ParsedOp parsed;
    if (!(full_name || error_memory(err)) || !op_name_parse(search->arena, full_name, &parsed, err))
        return false;
    if (*type && parsed.family == OP_TENSORFLOW)
        search->is_training = by_tensorflow;
    else if (!*type || parsed.family == OP_JAX)
        search->is_training = by_jax && text_contains(slash ? slash : name, type);
    return true;
}

bool framework_ops_rank(Gathered *gathered, Arena *arena, bool *is_training, Error *err) {
    Search search = {arena, false};
    bool ok = index_db_run(&gathered->db, ranking, err) &&
              index_db_select(&gathered->db, "SELECT operation, type FROM ranked", note_gradients, &search, err);
    *is_training = search.is_training;
    return ok;
}
