/* Each worker's files form a series in time. The longest series sets the windows. A file of another joins the window
 * that is nearer to it than half the way to any neighbour, or else opens a new one. */
#include "analyzer/ingest/discover_windows.h"

#include <stdlib.h>

#include "analyzer/base/text.h"

#define SECOND_NS INT64_C(1000000000)
#define NO_WINDOW SIZE_MAX

typedef struct {
    WindowFile *files;
    size_t count;
} Series;

typedef struct {
    ARRAY(WindowFile *) firsts; /* The file that opened each window, by time. Its `window` is the window's id. */
    bool has_clock;             /* Otherwise a file's time is its place in its series. */
    bool trusts_ranks;          /* No rank has a second file, so no clock can show that they are of different jobs. */
} Windows;

int64_t windows_saved_ns(const FoundFile *file) {
    int64_t mark = file->named.mark;
    return mark >= 1000000000 * SECOND_NS && mark < 5000000000 * SECOND_NS ? mark : 0;
}

static int compare_numbers(int64_t a, int64_t b) { return (a > b) - (a < b); }
static const char *worker_of(const WindowFile *file) {
    return file->file->named.worker ? file->file->named.worker : "";
}

static int compare_owners(const WindowFile *a, const WindowFile *b) {
    return a->rank != NO_RANK || b->rank != NO_RANK ? compare_numbers(a->rank, b->rank)
                                                    : strcmp(worker_of(a), worker_of(b));
}

static int compare_in_series(const void *left, const void *right) {
    const WindowFile *a = left, *b = right;
    int order = compare_owners(a, b);
    order = order ? order : compare_numbers(a->time, b->time);
    order = order ? order : compare_numbers(a->file->named.mark, b->file->named.mark);
    return order ? order : strverscmp(a->file->file_name, b->file->file_name);
}

static int compare_workers(const void *left, const void *right) {
    const WindowFile *a = left, *b = right;
    int order = strcmp(worker_of(a), worker_of(b));
    return order ? order : compare_numbers(b->rank, a->rank);
}

/* A file that is damaged, or too large to inflate, has the rank of its worker's others. */
static void share_ranks(WindowFile *files, size_t count) {
    qsort(files, count, sizeof *files, compare_workers);
    for (size_t i = 1; i < count; i++)
        if (files[i].rank == NO_RANK && *worker_of(&files[i]) &&
            text_equal(worker_of(&files[i]), worker_of(&files[i - 1])))
            files[i].rank = files[i - 1].rank;
}

static int64_t start_of(const FoundFile *file) { return file->peek.start_ns; }
static int64_t mark_of(const FoundFile *file) { return file->named.mark; }

/* Sorts the files into series by this clock. It serves if every file has a time that its series has once. */
static bool try_clock(WindowFile *files, size_t count, int64_t (*clock)(const FoundFile *)) {
    bool serves = true;
    for (size_t i = 0; i < count; i++)
        serves &= (files[i].time = clock(files[i].file)) != 0;
    for (size_t i = 0; !serves && i < count; i++)
        files[i].time = 0;
    qsort(files, count, sizeof *files, compare_in_series);
    for (size_t i = 1; serves && i < count; i++)
        serves = files[i].time != files[i - 1].time || compare_owners(&files[i], &files[i - 1]) != 0;
    return serves;
}

/* PyTorch's default name for a worker is MACHINE_PID. */
static bool share_a_machine(const WindowFile *a, const WindowFile *b) {
    const char *name = worker_of(a), *pid = strrchr(name, '_');
    return pid && pid[1] >= '1' && pid[1] <= '9' && strncmp(name, worker_of(b), (size_t)(pid + 1 - name)) == 0;
}

/* Whether their times show that two files were not captured together. */
static bool are_apart(const Windows *windows, const WindowFile *a, const WindowFile *b, bool trusts_ranks) {
    int64_t a_start = start_of(a->file), a_saved = windows_saved_ns(a->file);
    int64_t b_start = start_of(b->file), b_saved = windows_saved_ns(b->file);
    bool has_spans = a_start && b_start && a_start <= a_saved && b_start <= b_saved;
    bool has_one_clock = share_a_machine(a, b);
    int64_t gap_ns = has_spans            ? max_i64(a_start - b_saved, b_start - a_saved)
                     : a_start && b_start ? llabs(a_start - b_start)
                     : a_saved && b_saved ? llabs(a_saved - b_saved)
                                          : 0;
    /* A rank in a name may be that of a matrix. */
    bool have_ranks = a->file->peek.rank != NO_RANK && b->file->peek.rank != NO_RANK;
    if (have_ranks && windows->trusts_ranks)
        return false;
    if (has_spans && has_one_clock)
        return gap_ns > SECOND_NS;
    if (have_ranks && trusts_ranks)
        return false;
    return gap_ns > (has_spans || has_one_clock ? 60 : 300) * SECOND_NS;
}

static size_t first_not_before(const Windows *windows, int64_t time) {
    size_t at = 0;
    FIND_FIRST(at, windows->firsts.count, windows->firsts.items[at]->time >= time);
    return at;
}

/* Whether `other` is nearer to `time` than half the way to `neighbour`, which may be NULL. */
static bool is_close(int64_t time, int64_t other, const WindowFile *neighbour) {
    return !neighbour || llabs(other - time) <= (llabs(neighbour->time - time) - 1) / 2;
}

static size_t match_by_time(const Windows *windows, Series series, size_t index) {
    const WindowFile *file = &series.files[index];
    WindowFile *const *firsts = windows->firsts.items;
    size_t count = windows->firsts.count, at = first_not_before(windows, file->time);
    if (at == count || (at && file->time - firsts[at - 1]->time < firsts[at]->time - file->time))
        at--;
    const WindowFile *first = firsts[at];
    bool fits = is_close(file->time, first->time, index ? file - 1 : NULL) &&
                is_close(file->time, first->time, index + 1 < series.count ? file + 1 : NULL) &&
                is_close(first->time, file->time, at ? firsts[at - 1] : NULL) &&
                is_close(first->time, file->time, at + 1 < count ? firsts[at + 1] : NULL);
    return fits && !are_apart(windows, file, first, false) ? first->window : NO_WINDOW;
}

/* For a rank that has every window, on a machine whose clock is wrong. */
static void match_in_order(const Windows *windows, Series series) {
    for (size_t i = 0; i < series.count; i++)
        if (!are_apart(windows, &series.files[i], windows->firsts.items[i], true))
            series.files[i].window = windows->firsts.items[i]->window;
}

static bool open_window(Windows *windows, WindowFile *file, Error *err) {
    size_t at = first_not_before(windows, file->time), count = windows->firsts.count;
    if (!array_push(&windows->firsts, file, err))
        return false;
    memmove(windows->firsts.items + at + 1, windows->firsts.items + at, (count - at) * sizeof(WindowFile *));
    windows->firsts.items[at] = file;
    file->window = count;
    return true;
}

static bool place_series(Windows *windows, Series series, Error *err) {
    bool has_match = false;
    for (size_t i = 0; i < series.count; i++) {
        series.files[i].time = windows->has_clock ? series.files[i].time : (int64_t)i;
        series.files[i].window = windows->firsts.count ? match_by_time(windows, series, i) : NO_WINDOW;
        has_match |= series.files[i].window != NO_WINDOW;
    }
    if (!has_match && series.count == windows->firsts.count && series.files->rank != NO_RANK)
        match_in_order(windows, series);
    for (size_t i = 0; i < series.count; i++)
        if (series.files[i].window == NO_WINDOW && !open_window(windows, &series.files[i], err))
            return false;
    return true;
}

static int compare_series(const void *left, const void *right) {
    const Series *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : compare_owners(a->files, b->files);
}

static int compare_in_windows(const void *left, const void *right) {
    const WindowFile *a = left, *b = right;
    int order = compare_numbers((int64_t)a->window, (int64_t)b->window);
    order = order ? order : compare_numbers(a->file->named.mark, b->file->named.mark);
    return order ? order : compare_owners(a, b);
}

/* Replaces each id by the window's place in time. */
static bool number_windows(const Windows *windows, WindowFile *files, size_t count, Error *err) {
    size_t *places = calloc(windows->firsts.count + 1, sizeof *places);
    if (!places)
        return error_memory(err);
    for (size_t i = 0; i < windows->firsts.count; i++)
        places[windows->firsts.items[i]->window] = i;
    for (size_t i = 0; i < count; i++)
        files[i].window = places[files[i].window];
    free(places);
    qsort(files, count, sizeof *files, compare_in_windows);
    return true;
}

bool windows_assign(WindowFile *files, size_t count, Error *err) {
    if (!count)
        return true;
    share_ranks(files, count);
    /* Workers start a window together, but take their own time to save it. */
    Windows windows = {.has_clock = try_clock(files, count, start_of) || try_clock(files, count, mark_of)};
    ARRAY(Series) all = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (i && compare_owners(&files[i], &files[i - 1]) == 0)
            array_last(&all)->count++;
        else
            ok = array_push(&all, ((Series){&files[i], 1}), err);
    }
    windows.trusts_ranks = all.count == count;
    if (ok)
        qsort(all.items, all.count, sizeof *all.items, compare_series);
    for (size_t i = 0; ok && i < all.count; i++)
        ok = place_series(&windows, all.items[i], err);
    ok = ok && number_windows(&windows, files, count, err);
    array_free(&all);
    array_free(&windows.firsts);
    return ok;
}
