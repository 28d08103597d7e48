#include "analyzer/ingest/event_file_scan.h"

#include <pthread.h>
#include <sys/stat.h>

#include "analyzer/base/map.h"
#include "analyzer/ingest/run_metadata.h"
#include "analyzer/ingest/tf_wire.h"
#include "analyzer/ingest/tfrecord.h"

enum { LEAST_REMEMBERED_BYTES = 16 << 10, MOST_REMEMBERED_FILES = 1 << 16, WITNESS_BYTES = 256 };
enum { VERSION_END_BYTES = 40 };

/* How far the scan of a file has come. */
typedef struct {
    uint64_t size;
    int64_t mtime_ns;
    uint64_t offset;  /* Past the last whole record that was looked at. */
    uint64_t witness; /* A hash of the bytes before it, which a file that only grew still has. */
    bool has_profile;
} Scan;

static struct {
    pthread_mutex_t lock;
    Map by_file;
    ARRAY(Scan) scans;
} memory = {.lock = PTHREAD_MUTEX_INITIALIZER};

static Scan recall(uint64_t key) {
    pthread_mutex_lock(&memory.lock);
    uint32_t at = map_get(&memory.by_file, key);
    Scan scan = at == MAP_MISSING ? (Scan){0} : memory.scans.items[at];
    pthread_mutex_unlock(&memory.lock);
    return scan;
}

/* Failing to remember only costs another scan. */
static void remember(uint64_t key, Scan scan) {
    Error ignored;
    pthread_mutex_lock(&memory.lock);
    if (memory.scans.count == MOST_REMEMBERED_FILES) {
        map_free(&memory.by_file);
        array_free(&memory.scans);
    }
    uint32_t at = map_get(&memory.by_file, key);
    if (at < memory.scans.count)
        memory.scans.items[at] = scan;
    else if (array_push(&memory.scans, scan, &ignored))
        map_put(&memory.by_file, key, (uint32_t)memory.scans.count - 1, &ignored);
    pthread_mutex_unlock(&memory.lock);
}

static uint64_t witness_at(const File *file, uint64_t offset) {
    uint8_t data[WITNESS_BYTES];
    size_t size = min_size(offset, sizeof data);
    Error ignored;
    return file_read(file, offset - size, data, size, &ignored) ? hash_bytes(data, size) : 0;
}

/* A summary names its plugin only after its tensor, so the tensor's first bytes decide. */
static bool summary_has_profile(Bytes summary) {
    for (WireField value; wire_peek(&summary, &value);)
        if (value.tag == BYTES_FIELD(1) &&
            run_metadata_has_runs(wire_peek_bytes(wire_peek_bytes(wire_bytes(&value), BYTES_FIELD(8)), BYTES_FIELD(8))))
            return true;
    return false;
}

static bool event_has_profile(Bytes event) {
    for (WireField field; wire_peek(&event, &field);) {
        if (field.tag == BYTES_FIELD(8))
            return run_metadata_has_runs(wire_peek_bytes(wire_bytes(&field), BYTES_FIELD(2)));
        if (field.tag == BYTES_FIELD(5))
            return summary_has_profile(wire_bytes(&field));
    }
    return false;
}

/* A profile that is damaged at its start, or in its length, still makes a run, so that reading it can say so. */
static bool is_damaged_profile(RecordReader *reader, const Record *record) {
    uint8_t head[RECORD_HEAD_BYTES + WIRE_SLACK];
    uint64_t begin = record->offset + RECORD_HEADER_BYTES;
    Error ignored;
    bool is_sound;
    if (record->state != RECORD_DAMAGED)
        return record->state == RECORD_WHOLE && wire_peek_bytes(record->head, BYTES_FIELD(8)).size &&
               records_verify(reader, record, &is_sound, &ignored) && !is_sound;
    size_t size = min_size(reader->file->size - begin, RECORD_HEAD_BYTES);
    memset(head + size, 0, WIRE_SLACK);
    return file_read(reader->file, begin, head, size, &ignored) && event_has_profile((Bytes){head, size});
}

static bool advance(const File *file, Scan *scan) {
    RecordReader reader = {.file = file, .offset = scan->offset};
    Error ignored;
    bool ok = true;
    for (Record record; ok && !scan->has_profile && records_remain(&reader);) {
        ok = records_next(&reader, &record, &ignored);
        scan->has_profile = ok && (event_has_profile(record.head) || is_damaged_profile(&reader, &record));
        if (ok && record.state == RECORD_WHOLE)
            scan->offset = reader.offset;
    }
    records_free(&reader);
    return ok;
}

/* Training data is in the same records, and its examples start with a field that no Event has. The version tells an
 * event file whose first record is damaged. */
static bool starts_with_event(Bytes head) {
    static const uint8_t tags[] = {WIRE_TAG(1, WIRE_FIXED64),
                                   NUMBER_FIELD(2),
                                   BYTES_FIELD(3),
                                   BYTES_FIELD(4),
                                   BYTES_FIELD(5),
                                   BYTES_FIELD(8),
                                   BYTES_FIELD(9)};
    static const char version[] = "brain.Event:";
    if (memmem(head.data, min_size(head.size, VERSION_END_BYTES), version, sizeof version - 1))
        return true;
    return head.size > RECORD_HEADER_BYTES && record_header_is_sound(head.data) &&
           memchr(tags, head.data[RECORD_HEADER_BYTES], sizeof tags);
}

bool event_file_has_profile(const File *file, Bytes head) {
    struct stat status;
    if (!starts_with_event(head))
        return false;
    if (file->size < LEAST_REMEMBERED_BYTES || fstat(file->fd, &status) != 0) {
        Scan scan = {0};
        return advance(file, &scan) && scan.has_profile;
    }
    uint64_t key = hash_mix(hash_mix(hash_bytes(head.data, head.size), status.st_dev), status.st_ino);
    Scan scan = recall(key);
    if (scan.size == file->size && scan.mtime_ns == file->mtime_ns)
        return scan.has_profile;
    if (scan.size >= file->size || scan.witness != witness_at(file, scan.offset))
        scan = (Scan){0};
    if (!advance(file, &scan))
        return false;
    remember(key, (Scan){file->size, file->mtime_ns, scan.offset, witness_at(file, scan.offset), scan.has_profile});
    return scan.has_profile;
}
