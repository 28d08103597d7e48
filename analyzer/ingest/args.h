/* args.h: the arguments of events, read only when someone asks: from an XSpace itself, else from the copies in its
 * index. A reader holds one file descriptor and the name tables it has needed so far, and belongs to one thread at a
 * time. */
#pragma once

#include "analyzer/base/file.h"
#include "analyzer/model/event.h"

typedef struct ArgReader ArgReader;

/* `fingerprint` is file_fingerprint() of the file that `trace` was built from; another gives ERROR_CHANGED.
 * The reader borrows `trace`. Messages do not name the file. */
ArgReader *arg_reader_open(const char *path, uint64_t fingerprint, const Trace *trace, Error *err);
void arg_reader_close(ArgReader *reader);

/* Sets `*args` to the inherited arguments and then the event's own, valid until the next call. A key appears once:
 * the event's own value wins. `event` must not come from a thinned scan. */
bool arg_reader_read(ArgReader *reader, const Event *event, const ArgList **args, Error *err);

/* Sets `*origin_ps` to the time from which the source counts the start of this event, and of its whole track. */
bool arg_reader_origin(ArgReader *reader, const Event *event, int64_t *origin_ps, Error *err);

/* Sets `*value` if the stored event at `source_offset` has this argument itself. Parses in place, so it suits a pass
 * over many events. */
bool arg_reader_number(ArgReader *reader, uint32_t process, uint64_t source_offset, const char *key, double *value,
                       Error *err);

const File *arg_reader_file(const ArgReader *reader);
