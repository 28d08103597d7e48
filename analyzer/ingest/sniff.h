/* sniff.h: says what a file that did not parse most likely is. */
#pragma once

#include "analyzer/base/file.h"

/* `err` says how reading the file as an XSpace failed. This rewrites it to give the likely cause as well. */
void sniff_explain(const File *file, Error *err);

/* Whether the file starts like JSON in UTF-16 or UTF-32, which no reader takes. */
bool sniff_is_wide_text(const File *file);
