/* discover_files.h: sorts the files of one folder into traces, finished results and the rest, opening few of them. */
#pragma once

#include <limits.h>

#include "analyzer/base/array.h"
#include "analyzer/base/map.h"
#include "analyzer/base/remote.h"
#include "analyzer/ingest/discover.h"
#include "analyzer/ingest/discover_formats.h"
#include "analyzer/ingest/peek.h"

typedef struct {
    const char *file_name;
    FileName named;
    Peek peek;
    HostFile host;    /* Without its name. */
    bool is_doubtful; /* It cannot be read, and its name does not say that it is a trace. */
} FoundFile;

typedef ARRAY(FoundFile) FoundFiles;
typedef ARRAY(HostFile) HostFiles;

/* Which files are opened, beside those whose names say or suggest a trace. */
typedef enum { OPEN_NO_OTHERS, OPEN_ALL_BUT_BULK, OPEN_SOME_BULK } Curiosity;

/* Set the fields up to `walk_misses` and zero the rest. */
typedef struct {
    Arena *arena;
    PathGate gate; /* If there is one. */
    const char *path;
    int fd; /* -1 in a bucket. */
    bool is_session;
    Curiosity curiosity;
    Map *walk_misses; /* As `misses`, but shared with other folders; or NULL. */

    FoundFiles traces, results; /* After files_finish: no trace twice, and results only if there is no trace. */
    HostFiles programs;
    HostFiles trace_tables;         /* Only their names. */
    const FileFormat *other_format; /* Of the most telling file that is neither; or NULL. */
    char other_file[NAME_MAX + 1];
    const char *unreadable_file; /* The first that might be a trace but was left out; or NULL. */

    FoundFiles waiting; /* Traces by their names, not yet examined. */
    Map misses;         /* By the shape of a name: how many were opened in vain. */
} FolderFiles;

/* For each entry that is no folder; then files_finish. */
bool files_add(FolderFiles *files, const char *name, Error *err);
/* The same for all of a folder in a bucket. */
bool files_add_listed(FolderFiles *files, const RemoteListing *listing, Error *err);
bool files_finish(FolderFiles *files, Error *err);
/* In place of both: a file that the user named, which is a trace whatever it holds. */
bool files_add_named(FolderFiles *files, const char *path, const char *name, const struct stat *status, Error *err);
void files_free(FolderFiles *files);

/* NULL if memory runs out. */
const char *discover_join(Arena *arena, const char *folder, const char *name);
