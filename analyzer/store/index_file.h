/* index_file.h: starts the file of an index or a part.
 *
 * A base is SQLite's first page, the blob heap, the pages of its tables, and the seal. SQLite counts the heap's pages
 * but has no reference to them, so any build of it reads the tables, and only `integrity_check` objects. */
#pragma once

#include "analyzer/store/index_db.h"

/* Writes the first page. */
bool index_file_create(const char *path, size_t page_bytes, Error *err);
/* Makes SQLite put its next page after byte `end`. No connection may be open. */
bool index_file_skip_to(int fd, size_t page_bytes, uint64_t end, Error *err);
/* Opens the file, which need not exist, inside a transaction. index_db_close is due even after a failure. */
bool index_file_begin(IndexDb *db, const char *path, Error *err);
