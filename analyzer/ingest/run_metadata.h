/* run_metadata.h: TensorFlow's record of one Session.run, in a file of its own or within an event file. */
#pragma once

#include "analyzer/base/util.h"

/* Whether these first bytes are those of a RunMetadata in which some node ran. */
bool run_metadata_has_runs(Bytes head);
