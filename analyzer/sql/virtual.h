/* virtual.h: one SQLite module for the tables whose rows are read from event chunks.
 *
 * It turns the conditions that it understands into a Filter, which only narrows what is read: SQLite still checks
 * every condition on every row, so collations, affinities and odd value types mean what they mean in a real table. */
#pragma once

#include "analyzer/ingest/args.h"
#include "analyzer/store/run.h"
#include "analyzer/timeline/link_scan.h"
#include "analyzer/timeline/scan.h"

/* An id in SQL is its host's position above this many bits of Event.id. */
enum { HOST_ID_SHIFT = 40 };

/* What a condition on a column can narrow. The names come first, then the numbers. */
typedef enum { KEY_NONE, KEY_HOST, KEY_PROCESS, KEY_THREAD, KEY_TIME, KEY_ID, KEY_PARENT, KEY_FROM, KEY_TO } Key;
enum { FIRST_NUMBER_KEY = KEY_TIME, FIRST_ID_KEY = KEY_ID, KEY_COUNT = KEY_TO + 1 };

/* Inclusive; empty if `least` is above `most`. */
typedef struct {
    int64_t least, most;
} Bounds;

typedef struct {
    char *names[FIRST_NUMBER_KEY]; /* NULL for any. */
    Bounds bounds[KEY_COUNT];
} Filter;

/* What the tables of a connection share. */
typedef struct {
    const Run *run;
    Error failure; /* Why a table stopped the statement, or ERROR_NONE. */
} VirtualContext;

typedef struct VirtualTable VirtualTable;

typedef struct Cursor {
    sqlite3_vtab_cursor base;
    struct Cursor *next_spare;
    const VirtualTable *table;
    VirtualContext *context;
    Filter filter;
    size_t next_host, end_host;
    bool at_end;
    Scan *scan;
    LinkScan *link_scan;

    /* Of the host being read. They outlive a search, so that the next one on the same host is cheap. */
    const RunHost *host;
    Lease *lease;
    const Trace *trace;
    ArgReader *arg_reader;

    /* Of the search in that host. The ids are the host's own. */
    Bounds ids;
    int64_t last_start_ps;
    size_t next_track;
    bool only_counters, by_id, in_track;
    const Event *event;
    const Link *link;
    const ArgList *args;
    size_t arg;
    Buffer label;
} Cursor;

/* What a column shows. */
typedef enum {
    FIELD_ID,
    FIELD_PARENT,
    FIELD_FROM,
    FIELD_TO,
    FIELD_HOST,
    FIELD_LABEL,
    FIELD_COUNTER,
    FIELD_ARG_KEY,
    FIELD_ARG_VALUE,
    /* The plain text of an event... */
    FIELD_PROCESS,
    FIELD_THREAD,
    FIELD_SIDE,
    FIELD_KIND,
    FIELD_NAME,
    FIELD_UNIT,
    FIELD_CATEGORY,
    /* ...and its plain integers. */
    FIELD_START,
    FIELD_DURATION,
    FIELD_SELF,
    FIELD_DEPTH,
    FIELD_STEP,
    FIELD_DERIVED,
} Field;

typedef struct {
    const char *definition; /* As in CREATE TABLE. */
    Field field;
    Key key;
} VirtualColumn;

struct VirtualTable {
    const char *name;
    const VirtualColumn *columns; /* Ends with a NULL definition. */
    const char *primary_key;
    /* Begins the search in `cursor->host`. */
    bool (*start)(Cursor *cursor, Error *err);
    bool (*next)(Cursor *cursor, bool *found, Error *err);
};

/* Ends with a NULL name. */
extern const VirtualTable virtual_tables[];

/* Returns a code of SQLite. */
int virtual_tables_create(sqlite3 *db, VirtualContext *context);

/* Gives SQLite a field of the current row. */
bool cursor_read(Cursor *cursor, Field field, sqlite3_context *out, Error *err);
/* The bounds of an id key as ids of the cursor's host. */
Bounds cursor_host_ids(const Cursor *cursor, Key key);
