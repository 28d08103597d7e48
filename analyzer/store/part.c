#include "analyzer/store/part.h"

#include <contrail/record.h>
#include <stdlib.h>

#include "analyzer/store/index_file.h"
#include "analyzer/store/index_seal.h"

bool part_build(const PartKind *kind, const PartSource *source, const char *path, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("build part");
    contrail_arg_string(timed, "name", kind->name);
    IndexDb db;
    bool ok = index_file_begin(&db, path, err) && index_db_run(&db, kind->schema, err) &&
              kind->fill(&db, source, err) && index_db_run(&db, "COMMIT", err);
    index_db_close(&db);
    return ok && index_seal(path, 0, 0, err);
}

Part *part_open(const char *path, Error *err) {
    Part *part = malloc(sizeof *part);
    if (!part) {
        error_memory(err);
        return NULL;
    }
    part->shelf.fd = -1;
    if (index_db_open(&part->db, path, false, err) && index_check_seal(path, err))
        return part;
    part_close(part);
    return NULL;
}

void part_close(Part *part) {
    if (!part)
        return;
    index_db_close(&part->db);
    shelf_release(&part->shelf);
    free(part);
}
