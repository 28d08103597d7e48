/* TensorBoard's event files, for the RunMetadata and the graphs in them. */
#include "analyzer/ingest/event_file_scan.h"
#include "analyzer/ingest/read.h"

const Reader reader_event_file = {"event_file", event_file_has_profile, NULL};
