/* host_match.h: a run's hosts, compared at their collectives. docs/slow-steps.md states the method.
 *
 * The stages below run in order. Each host is matched with what the hosts before it have left, never with each of them,
 * so the cost follows the number of collectives. Times are doubles: sums of two clocks cannot overflow, and an hour
 * still resolves a picosecond. */
#pragma once

#include <math.h>

#include "analyzer/sql/sql.h"

#define NO_MEETING UINT32_MAX
#define NO_TURN UINT32_MAX

enum { MATCH_LEAST_STEPS = 2 }; /* To name a straggler. */

/* A step of one host, or a slice of its time if it has no steps. */
typedef struct {
    int32_t step_id; /* NO_STEP for a slice. */
    int64_t step_num;
    double start_ps, dur_ps;
    double late_ps, wait_ps;
    bool is_chosen;   /* By --steps. */
    bool is_compared; /* With another host's. */
    bool is_late;
} Turn;

/* A host's part in one collective, on its own clock. Of several devices, the last to start stands for the host. */
typedef struct {
    double start_ps, end_ps;
    uint32_t host;
    uint32_t key, group; /* Numbered from 0 over the run. Only those of one key can match. */
    uint32_t turn;       /* In HostMatch.turns, or NO_TURN. */
    uint32_t meeting;    /* Shared by those that are one collective; or NO_MEETING. */
    bool is_matched;     /* Another host is in its meeting, and so the rest is set. */
    bool is_last;
    double late_ps, wait_ps, error_ps;
} Arrival;

typedef struct {
    double offset_ps, at_ps; /* What to add to the host's time `at_ps`. */
    double drift;            /* How much the offset grows in a unit of time. */
} Clock;

static inline double clock_align(Clock clock, double ps) {
    return ps + clock.offset_ps + clock.drift * (ps - clock.at_ps);
}

typedef struct {
    size_t first_arrival, arrival_count; /* By key, then by end. */
    size_t first_turn, turn_count;       /* By start. */
    bool has_steps, is_numbered;         /* By the user, so that a number means the same on every host. */

    Clock clock;
    uint32_t clock_group; /* From 1. Hosts of different groups share no collective. */
    int64_t step_shift;   /* Makes its steps' numbers the job's. */

    /* Over the chosen steps. */
    size_t matched_count, last_count, compared_turns, late_turns;
    double error_ps, turn_ps, lost_ps, wait_ps;
    uint32_t worst_turn;
    bool is_straggler;
} MatchedHost;

static inline int64_t turn_job_num(const MatchedHost *host, const Turn *turn) {
    return (int64_t)((uint64_t)turn->step_num + (uint64_t)host->step_shift);
}

typedef struct {
    const Run *run;
    const StepRange *steps; /* NULL for all. */
    ARRAY(MatchedHost) hosts;
    ARRAY(Arrival) arrivals;
    ARRAY(Turn) turns;
    ARRAY(double) meeting_ends; /* On the common clock. */
    uint32_t key_count;
    bool has_matches; /* Without any, steps are compared by their length. */
} HostMatch;

/* Set `run` and `steps`, and zero the rest. */
bool match_read(HostMatch *match, Error *err);
bool match_align(HostMatch *match, Error *err);
bool match_measure(HostMatch *match, Error *err);
bool match_judge(HostMatch *match, Error *err);
void match_free(HostMatch *match);

/* Inserts the rows of `host_differences`. */
bool match_write_differences(const HostMatch *match, IndexDb *db, Error *err);

/* Sets `late_ps` and `is_compared` of the turns from their lengths alone. */
bool match_compare_steps(HostMatch *match, Error *err);

static inline DbValue db_rounded(double value) { return DB_INT(llround(fmax(-0x1p62, fmin(value, 0x1p62)))); }
