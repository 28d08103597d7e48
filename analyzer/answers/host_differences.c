/* What a straggler spends more or less time in than the median of some healthy hosts. */
#include "analyzer/answers/diff_stats.h"
#include "analyzer/answers/host_match.h"
#include "analyzer/base/map.h"
#include "analyzer/base/text.h"
#include "analyzer/store/index_db.h"

enum { MOST_HEALTHY = 15 };
enum { SELF, TOTAL, TIMES };
static const double LEAST_SHARE = 0.01; /* Of a step. */

typedef struct {
    const char *side, *kind, *name;
    double ps[TIMES][MOST_HEALTHY + 1]; /* Per step. The last is of the straggler in hand. */
    double typical_ps[TIMES];
} Named;

typedef struct {
    const HostMatch *match;
    Map by_name;
    ARRAY(Named) names;
    Arena texts;
    size_t column;
    double scale;
} Comparison;

/* PyTorch numbers each step's name, and a TPU's op is named by its whole instruction. */
static Bytes short_name(const char *name) {
    if (text_starts(name, "ProfilerStep#"))
        return text_bytes("ProfilerStep*");
    const char *end = *name == '%' ? strstr(name, " = ") : NULL;
    return end ? (Bytes){(const uint8_t *)name + 1, (size_t)(end - name) - 1} : text_bytes(name);
}

static bool take_name(void *context, sqlite3_stmt *row, Error *err) {
    Comparison *comparison = context;
    const char *side = row_text(row, 0), *kind = row_text(row, 1);
    if (text_equal(kind, "summary") || text_equal(kind, "counter") || text_starts(row_text(row, 2), "PyTorch Profiler"))
        return true;
    Bytes name = short_name(row_text(row, 2));
    uint64_t key = hash_mix_text(hash_mix_text(hash_bytes(name.data, name.size), side), kind);
    uint32_t at = map_get(&comparison->by_name, key);
    if (at == MAP_MISSING) {
        Arena *texts = &comparison->texts;
        Named named = {.side = arena_copy(texts, side),
                       .kind = arena_copy(texts, kind),
                       .name = arena_copy_n(texts, name.data, name.size)};
        at = (uint32_t)comparison->names.count;
        if (!named.side || !named.kind || !named.name)
            return error_memory(err);
        if (!map_put(&comparison->by_name, key, at, err) || !array_push(&comparison->names, named, err))
            return false;
    }
    comparison->names.items[at].ps[TOTAL][comparison->column] += sqlite3_column_double(row, 4) * comparison->scale;
    comparison->names.items[at].ps[SELF][comparison->column] += sqlite3_column_double(row, 5) * comparison->scale;
    return true;
}

/* Captures may differ in length, so times are per step; without steps they are over the whole trace. */
static bool read_host(Comparison *comparison, size_t index, size_t column, Error *err) {
    const HostMatch *match = comparison->match;
    const MatchedHost *host = &match->hosts.items[index];
    size_t steps = 0;
    for (size_t i = 0; host->has_steps && i < host->turn_count; i++)
        steps += match->turns.items[host->first_turn + i].is_chosen;
    comparison->column = column;
    comparison->scale = 1 / (double)max_size(steps, 1);
    return run_read_table(match->run, &match->run->hosts.items[index], "event_names", match->steps, take_name,
                          comparison, err);
}

static bool is_healthy(const MatchedHost *host) { return host->compared_turns && !host->is_straggler; }

static bool find_typical(Comparison *comparison, Error *err) {
    const HostMatch *match = comparison->match;
    size_t healthy = 0, seen = 0, taken = 0;
    for (size_t i = 0; i < match->hosts.count; i++)
        healthy += is_healthy(&match->hosts.items[i]);
    for (size_t i = 0; i < match->hosts.count; i++)
        if (is_healthy(&match->hosts.items[i]) && seen++ * MOST_HEALTHY >= taken * healthy &&
            !read_host(comparison, i, taken++, err))
            return false;
    for (size_t i = 0; i < comparison->names.count; i++)
        for (int time = 0; time < TIMES; time++)
            comparison->names.items[i].typical_ps[time] = diff_median(comparison->names.items[i].ps[time], taken);
    return true;
}

static bool write_host(Comparison *comparison, size_t index, Inserter *rows, Error *err) {
    const MatchedHost *host = &comparison->match->hosts.items[index];
    double least_ps = LEAST_SHARE * host->turn_ps * (host->has_steps ? 1 : (double)host->compared_turns);
    bool ok = read_host(comparison, index, MOST_HEALTHY, err);
    for (size_t i = 0; ok && i < comparison->names.count; i++) {
        Named *named = &comparison->names.items[i];
        double self_ps = named->ps[SELF][MOST_HEALTHY], total_ps = named->ps[TOTAL][MOST_HEALTHY];
        double self_change_ps = self_ps - named->typical_ps[SELF],
               total_change_ps = total_ps - named->typical_ps[TOTAL];
        named->ps[SELF][MOST_HEALTHY] = named->ps[TOTAL][MOST_HEALTHY] = 0;
        ok = fmax(fabs(self_change_ps), fabs(total_change_ps)) < least_ps ||
             inserter_add(rows, err, DB_TEXT(comparison->match->run->hosts.items[index].file->name),
                          DB_TEXT(named->side), DB_TEXT(named->kind), DB_TEXT(named->name), db_rounded(self_ps),
                          db_rounded(named->typical_ps[SELF]), db_rounded(self_change_ps), db_rounded(total_ps),
                          db_rounded(named->typical_ps[TOTAL]), db_rounded(total_change_ps));
    }
    return ok;
}

bool match_write_differences(const HostMatch *match, IndexDb *db, Error *err) {
    Comparison comparison = {.match = match};
    Inserter rows = {.db = db, .table = "host_differences"};
    bool ok = true, has_typical = false;
    for (size_t i = 0; ok && i < match->hosts.count; i++) {
        if (!match->hosts.items[i].is_straggler)
            continue;
        ok = (has_typical || find_typical(&comparison, err)) && write_host(&comparison, i, &rows, err);
        has_typical = true;
    }
    ok = inserter_finish(&rows, ok, err);
    map_free(&comparison.by_name);
    array_free(&comparison.names);
    arena_free(&comparison.texts);
    return ok;
}
