#include "http/plugin/memory_profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analyzer/store/memory_part.h"

/* The columns of the statements below. Each group is in the order of its message's fields. */
#define STATE "reserved_bytes, allocated_bytes, available_bytes, fragmentation"
#define ACTIVITY                                                                                                      \
    "is_free, coalesce(requested_bytes, size_bytes) AS requested_bytes, size_bytes, address, op_name, near_step_id, " \
    "region, data_type, shape"
#define SNAPSHOT "time_ps, " STATE ", lifetime_peak_bytes, " ACTIVITY
enum { SNAPSHOT_STATE = 1, SNAPSHOT_ACTIVITY = 6 };
enum {
    ALLOCATOR_ID,
    ALLOCATOR_NAME,
    ALLOCATOR_ORIGIN,
    ALLOCATOR_LIFETIME,
    ALLOCATOR_TIME,
    ALLOCATOR_CAPACITY,
    ALLOCATOR_STATE
};

/* Each ends where the allocator's id belongs. */
#define OF_ALLOCATOR " WHERE allocator_id = "
static const char holdings[] = "SELECT " SNAPSHOT " FROM step_peak" OF_ALLOCATOR;
static const char outline[] = "SELECT " SNAPSHOT " FROM outline" OF_ALLOCATOR;

/* XProf's two rows for the bytes that no block of the peak's step explains. */
#define SPECIALS                                                                                                \
    "SELECT 0 AS is_free, bytes AS requested_bytes, bytes AS size_bytes, 0 AS address, op_name,"                \
    " peak_near_step_id AS near_step_id, region, 'INVALID' AS data_type, 'unknown' AS shape, 1 AS occurrences," \
    " iif(region = 'stack' AND step_other_bytes > 0, 1, 0) AS special, allocator_id FROM ("                     \
    "SELECT *, step_other_bytes AS bytes, step_other_name AS op_name,"                                          \
    " 'persist/dynamic' AS region FROM allocators UNION ALL SELECT *, reserved_bytes, 'stack', 'stack'"         \
    " FROM allocators) WHERE bytes > 0"
static const char specials[] = "SELECT " ACTIVITY " FROM (" SPECIALS ")" OF_ALLOCATOR;
static const char active[] =
    "SELECT special, occurrences FROM (" SPECIALS " UNION ALL SELECT " ACTIVITY ", occurrences, -1, allocator_id"
    " FROM step_peak)" OF_ALLOCATOR;
#define LARGEST_FIRST " ORDER BY size_bytes DESC, requested_bytes DESC, op_name, region, data_type, shape"

typedef struct Output Output;
typedef bool ItemWriter(Output *output, sqlite3_stmt *row, Error *err);

struct Output {
    IndexDb *db;
    Reply *reply;
    Buffer *out;
    int64_t origin_ps, snapshot_count; /* Of the allocator at hand. */
    ItemWriter *write;                 /* Of the list at hand... */
    int64_t position;                  /* ...and how many items it has so far. */
};

static int64_t number(sqlite3_stmt *row, int column) { return sqlite3_column_int64(row, column); }

static const char *text(Buffer *out, sqlite3_stmt *row, int column) {
    const char *found = (const char *)sqlite3_column_text(row, column);
    out->failed |= !found;
    return found ? found : "";
}

/* Protobuf's JSON has 64-bit integers in quotes. */
static ALWAYS_INLINE void put_integer(Buffer *out, const char *before, int64_t value) {
    buffer_puts(out, before);
    buffer_putc(out, '"');
    buffer_int(out, value);
    buffer_putc(out, '"');
}

static ALWAYS_INLINE void put_text(Buffer *out, const char *before, sqlite3_stmt *row, int column) {
    buffer_puts(out, before);
    buffer_json_string(out, text(out, row, column));
}

static void put_time(const Output *output, const char *before, int64_t time_ps) {
    put_integer(output->out, before, (int64_t)((uint64_t)time_ps - (uint64_t)output->origin_ps));
}

static void put_fraction(Buffer *out, sqlite3_stmt *row, int column) {
    double value = sqlite3_column_type(row, column) == SQLITE_NULL ? (double)NAN : sqlite3_column_double(row, column);
    if (isfinite(value))
        buffer_double(out, value);
    else
        buffer_puts(out, isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
}

static void put_state(Buffer *out, sqlite3_stmt *row, int first) {
    put_integer(out, "{\"stackReservedBytes\":", number(row, first));
    put_integer(out, ",\"heapAllocatedBytes\":", number(row, first + 1));
    put_integer(out, ",\"freeMemoryBytes\":", number(row, first + 2));
    buffer_puts(out, ",\"fragmentation\":");
    put_fraction(out, row, first + 3);
    put_integer(out, ",\"peakBytesInUse\":", number(row, first + 4));
    buffer_putc(out, '}');
}

static void put_activity(Buffer *out, sqlite3_stmt *row, int first) {
    buffer_puts(out,
                number(row, first) ? "{\"memoryActivity\":\"DEALLOCATION\"" : "{\"memoryActivity\":\"ALLOCATION\"");
    put_integer(out, ",\"requestedBytes\":", number(row, first + 1));
    put_integer(out, ",\"allocationBytes\":", number(row, first + 2));
    buffer_puts(out, ",\"address\":\"");
    buffer_uint(out, (uint64_t)number(row, first + 3));
    put_text(out, "\",\"tfOpName\":", row, first + 4);
    put_integer(out, ",\"stepId\":", number(row, first + 5));
    put_text(out, ",\"regionType\":", row, first + 6);
    put_text(out, ",\"dataType\":", row, first + 7);
    put_text(out, ",\"tensorShape\":", row, first + 8);
    buffer_putc(out, '}');
}

static bool visit_item(void *context, sqlite3_stmt *row, Error *err) {
    Output *output = context;
    buffer_puts(output->out, output->position ? "," : "");
    bool ok = output->write(output, row, err);
    output->position++;
    return ok && reply_flush(output->reply, err);
}

/* Appends `before`, and an item for each row. */
static bool put_items(const Output *outer, const char *before, const char *sql, ItemWriter *write, Error *err) {
    Output output = {outer->db, outer->reply, outer->out, outer->origin_ps, .write = write};
    buffer_puts(output.out, before);
    return index_db_select(output.db, sql, visit_item, &output, err);
}

static bool put_items_of(const Output *output, const char *before, const char *select, int64_t allocator_id,
                         const char *order, ItemWriter *write, Error *err) {
    char sql[2048];
    snprintf(sql, sizeof sql, "%s%" PRId64 "%s", select, allocator_id, order);
    return put_items(output, before, sql, write, err);
}

static bool write_snapshot(Output *output, sqlite3_stmt *row, Error *err) {
    (void)err;
    put_time(output, "{\"timeOffsetPs\":", number(row, 0));
    buffer_puts(output->out, ",\"aggregationStats\":");
    put_state(output->out, row, SNAPSHOT_STATE);
    buffer_puts(output->out, ",\"activityMetadata\":");
    put_activity(output->out, row, SNAPSHOT_ACTIVITY);
    buffer_putc(output->out, '}');
    return true;
}

static bool write_special(Output *output, sqlite3_stmt *row, Error *err) {
    (void)err;
    put_activity(output->out, row, 0);
    return true;
}

/* A row of the table at the peak points to a snapshot or to a special allocation. */
static bool write_active(Output *output, sqlite3_stmt *row, Error *err) {
    (void)err;
    int64_t special = number(row, 0);
    put_integer(output->out, "{\"snapshotIndex\":", special < 0 ? output->snapshot_count++ : -1 - special);
    put_integer(output->out, ",\"specialIndex\":", special);
    put_integer(output->out, ",\"numOccurrences\":", number(row, 1));
    buffer_putc(output->out, '}');
    return true;
}

static bool write_allocator(Output *output, sqlite3_stmt *row, Error *err) {
    Buffer *out = output->out;
    int64_t id = number(row, ALLOCATOR_ID);
    output->origin_ps = number(row, ALLOCATOR_ORIGIN);
    put_text(out, "", row, ALLOCATOR_NAME);
    if (!put_items_of(output, ":{\"memoryProfileSnapshots\":[", holdings, id, " ORDER BY rowid", write_snapshot, err))
        return false;
    put_integer(out, "],\"profileSummary\":{\"peakBytesUsageLifetime\":", number(row, ALLOCATOR_LIFETIME));
    buffer_puts(out, ",\"peakStats\":");
    put_state(out, row, ALLOCATOR_STATE);
    put_time(output, ",\"peakStatsTimePs\":", number(row, ALLOCATOR_TIME));
    put_integer(out, ",\"memoryCapacity\":", number(row, ALLOCATOR_CAPACITY));
    bool ok =
        put_items_of(output, "},\"activeAllocations\":[", active, id, LARGEST_FIRST, write_active, err) &&
        put_items_of(output, "],\"specialAllocations\":[", specials, id, " ORDER BY special", write_special, err) &&
        put_items_of(output, "],\"sampledTimelineSnapshots\":[", outline, id, " ORDER BY rowid", write_snapshot, err);
    buffer_puts(out, "]}");
    return ok;
}

static bool write_name(Output *output, sqlite3_stmt *row, Error *err) {
    (void)err;
    put_text(output->out, "", row, 0);
    return true;
}

static bool write_module(Output *output, sqlite3_stmt *row, Error *err) {
    (void)err;
    put_text(output->out, "{\"name\":", row, 0);
    put_integer(output->out, ",\"startTimePs\":", number(row, 1));
    put_integer(output->out, ",\"endTimePs\":", number(row, 2));
    put_integer(output->out, ",\"id\":", output->position);
    put_text(output->out, ",\"planeName\":", row, 3);
    buffer_putc(output->out, '}');
    return true;
}

static bool write_profile(Part *part, Reply *reply, Error *err) {
    Output output = {&part->db, reply, .out = reply_body(reply)};
    bool ok =
        put_items(
            &output, "{\"memoryProfilePerAllocator\":{",
            "SELECT allocator_id, allocator, origin_ps, last_lifetime_peak_bytes, peak_time_ps, capacity_bytes, " STATE
            ", peak_bytes FROM allocators",
            write_allocator, err) &&
        put_items(&output, "},\"numHosts\":1,\"memoryIds\":[", "SELECT allocator FROM allocators", write_name, err) &&
        put_items(&output, "],\"version\":1,\"hloModules\":[",
                  "SELECT name, start_ps, end_ps, replace(process, '/device:', '') FROM modules", write_module, err);
    buffer_puts(output.out, "]}");
    return ok;
}

bool memory_profile_answer(const Request *request, const Selection *selection, Reply *reply, Error *err) {
    const HostFile *file = selection->hosts[0];
    if (selection->count > 1)
        return error_set(err, ERROR_USAGE, "memory_profile shows one host, not %zu; name one, as in host=%s",
                         selection->count, file->name);
    Progress progress = reply_progress(reply);
    Lease *lease = cache_acquire(request->cache, file, progress, err);
    if (!lease)
        return false;
    Part *part = cache_open_part(request->cache, lease, file, &memory_part, progress, err);
    cache_release(request->cache, lease);
    bool ok = part && write_profile(part, reply, err);
    part_close(part);
    return ok;
}
