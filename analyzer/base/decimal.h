/* decimal.h: decimal text as whole numbers, exactly. A double would lose the nanoseconds of a Unix time. */
#pragma once

#include "analyzer/base/util.h"

__extension__ typedef __int128 WideInt;

/* Sets `*value` to the number times 10^decimals, rounded to the nearest whole one. False if the text is no number, or
 * the result has more than 30 digits. */
bool decimal_scaled(Bytes text, int decimals, WideInt *value);

/* The bits of a signed or unsigned 64-bit number. False for anything else, but "7.0" is 7. */
bool decimal_integer(Bytes text, uint64_t *value);

/* False unless it is a finite number. */
bool decimal_real(Bytes text, double *value);
