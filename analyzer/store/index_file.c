#include "analyzer/store/index_file.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/store/index.h"

/* Where SQLite's file format keeps the number of pages, in four bytes with the highest first. */
enum { PAGE_COUNT_OFFSET = 28 };

/* A failed build is deleted, so nothing is journaled. */
static bool begin(IndexDb *db, Error *err) {
    char sql[160];
    snprintf(sql, sizeof sql,
             "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
             " PRAGMA application_id = %d; PRAGMA user_version = %d",
             INDEX_APPLICATION_ID, INDEX_VERSION);
    return index_db_run(db, sql, err);
}

bool index_file_create(const char *path, size_t page_bytes, Error *err) {
    IndexDb db;
    char sql[48];
    snprintf(sql, sizeof sql, "PRAGMA page_size = %zu", page_bytes);
    bool ok = index_db_open(&db, path, true, err) && index_db_run(&db, sql, err) && begin(&db, err) &&
              index_db_run(&db, "COMMIT", err);
    index_db_close(&db);
    return ok;
}

bool index_file_skip_to(int fd, size_t page_bytes, uint64_t end, Error *err) {
    uint64_t page_count = (end + page_bytes - 1) / page_bytes;
    uint32_t stored = htonl((uint32_t)page_count);
    return (ftruncate(fd, (off_t)(page_count * page_bytes)) == 0 &&
            file_write_at(fd, PAGE_COUNT_OFFSET, &stored, sizeof stored)) ||
           error_errno(err, ERROR_WRITE, "cannot write the index");
}

bool index_file_begin(IndexDb *db, const char *path, Error *err) {
    return index_db_open(db, path, true, err) && begin(db, err);
}
