/* xspace_tables.h: the tables that give one plane's ids their names. Read once, then shared between threads. */
#pragma once

#include "analyzer/base/arena.h"
#include "analyzer/base/map.h"
#include "analyzer/ingest/wire_file.h"
#include "analyzer/ingest/xspace_stats.h"
#include "proto/xplane.pb-c.h"

/* Ids below this, which take at most two bytes, have their kind in a plain array. */
enum { SHORT_STAT_IDS = 1 << 14 };

typedef struct {
    Bytes name;
    StatKind kind;
} StatName;

typedef struct {
    Extent entry;                             /* Its key and XEventMetadata. */
    uint64_t offset;                          /* Of the field that holds those. */
    const Contrail__XEventMetadata *metadata; /* NULL if only its place was asked for. */
} EventName;

typedef enum { TABLES_STAT_NAMES, TABLES_WITH_EVENT_PLACES, TABLES_WHOLE } TablesWanted;

typedef struct {
    Arena arena;
    ProcessKind process;
    Map stat_by_id, event_by_id;
    ARRAY(StatName) stat_names;
    ARRAY(EventName) event_names;
    ARRAY(Stat) stats; /* The plane's own. */
    uint8_t short_kinds[SHORT_STAT_IDS];
} PlaneTables;

PlaneTables *tables_read(const File *file, Extent extent, ProcessKind process, TablesWanted wanted, Error *err);
void tables_free(PlaneTables *tables);

/* An id that is not in the table has an empty name. */
Bytes tables_stat_name(const PlaneTables *tables, uint64_t id);
StatKind tables_stat_kind(const PlaneTables *tables, uint64_t id);
bool tables_name_is(const PlaneTables *tables, uint64_t id, const char *name);
/* A text or a reference to one; empty for any other value. */
Bytes tables_stat_text(const PlaneTables *tables, const Stat *stat);
/* The plane's own stat of this name, or NULL. */
const Stat *tables_plane_stat(const PlaneTables *tables, const char *name);
/* Its value; 0 or empty if there is none. */
double tables_plane_number(const PlaneTables *tables, const char *name);
Bytes tables_plane_text(const PlaneTables *tables, const char *name);
const EventName *tables_event_name(const PlaneTables *tables, uint64_t id);

/* Borrows from `message`. */
Stat stat_from_message(const Contrail__XStat *message);
