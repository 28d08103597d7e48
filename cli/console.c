#include "cli/console.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/base/clock.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/report.h"

enum { QUIET_MS = 300, REDRAW_MS = 100 };

static struct {
    pthread_mutex_t lock;
    bool enabled;
    int shown_width;
    int64_t next_draw_ms;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void erase_progress(void) {
    if (progress.shown_width > 0)
        fprintf(stderr, "\r%*s\r", progress.shown_width, "");
    progress.shown_width = 0;
}

void console_say(const char *label, const char *message) {
    Buffer text = {0};
    escape_terminal(&text, message);
    const char *shown = buffer_text(&text);
    pthread_mutex_lock(&progress.lock);
    erase_progress();
    fprintf(stderr, "contrail: %s%s%s\n", label ? label : "", label ? ": " : "", text.failed ? "out of memory" : shown);
    pthread_mutex_unlock(&progress.lock);
    buffer_free(&text);
}

void console_progress_begin(void) {
    pthread_mutex_lock(&progress.lock);
    progress.enabled = isatty(STDERR_FILENO);
    progress.next_draw_ms = clock_steady_ms() + QUIET_MS;
    pthread_mutex_unlock(&progress.lock);
}

void console_progress_line(const char *line) {
    pthread_mutex_lock(&progress.lock);
    if (progress.enabled && clock_steady_ms() >= progress.next_draw_ms) {
        progress.next_draw_ms = clock_steady_ms() + REDRAW_MS;
        progress.shown_width = fprintf(stderr, "\r%-*s", progress.shown_width, line) - 1;
    }
    pthread_mutex_unlock(&progress.lock);
}

void console_progress(const char *what, uint64_t done, uint64_t total) {
    char line[128];
    snprintf(line, sizeof line, "%s: %3d%% of %s", what, done < total ? (int)(100 * done / total) : 100,
             quantity_size((double)total).text);
    console_progress_line(line);
}

void console_progress_end(void) {
    pthread_mutex_lock(&progress.lock);
    erase_progress();
    progress.enabled = false;
    pthread_mutex_unlock(&progress.lock);
}
