/* dialect_xprof.h: what the files of dialect_xprof share. It reads an XSpace as TensorFlow 2, JAX and XProf convert it
 * for a timeline: planes are processes, lines are threads, and stats are arguments.
 *
 * The conversion drops the stats that link events, the programs, and mostly a kernel's launch shape. An event that has
 * a short name is called by that, and has its full one in `long_name`. */
#pragma once

#include "analyzer/ingest/dialect.h"

/* TensorFlow 1.14 keeps only what follows a name's last colon: an op's type, or a tf.data stage without those above
 * it. The reader of Trace protos gives such events these categories. */
#define XPROF_BARE_OP "op"
#define XPROF_BARE_STAGE "tf.data"

/* Types the events of a placed thread. */
bool xprof_type_events(Pile *pile, PileThread *thread, bool has_kernel_details, Error *err);
/* Once the events have types: adds the steps, and puts the events into them. */
bool xprof_find_steps(Pile *pile, Error *err);
/* Once the steps are set: gives the TPUs' ops and steps their times on the cores' own clocks. */
bool xprof_read_core_clocks(Pile *pile, Error *err);
