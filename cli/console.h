/* console.h: what goes to stderr: messages, and a line of progress that they replace. Safe from any thread. */
#pragma once

#include <stdint.h>

/* Prints "contrail: LABEL: MESSAGE", with control codes spelled out. `label` may be NULL. */
void console_say(const char *label, const char *message);

/* Progress shows only on a terminal, and only once the work has taken a moment. */
void console_progress_begin(void);
void console_progress(const char *what, uint64_t done, uint64_t total);
void console_progress_line(const char *line);
void console_progress_end(void);
