#include "analyzer/store/kept.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/base/file_stamp.h"
#include "analyzer/base/hash.h"

/* Large answers have few places of their own, so that a run's take at most 512 MiB. */
enum { PLACES = 1024, LARGE_PLACES = 16, MOST_SMALL_BYTES = 256 << 10 };
enum { WAYS = 4, OPEN_FLAGS = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK };

/* A file is this and then the answer. It is written in place: a reader of half of it finds the seal wrong. */
typedef struct {
    uint64_t key, seal;
} Head;

static uint64_t seal_of(uint64_t key, Bytes answer) {
    struct stat program = {0};
    stat("/proc/self/exe", &program);
    uint64_t build = hash_mix((uint64_t)program.st_size, (uint64_t)file_time_ns(program.st_mtim));
    return hash_mix(hash_mix(build, key), hash_bytes(answer.data, answer.size));
}

typedef struct {
    char text[32];
} Name;

/* The one of the key's places that has its answer, else the one that was written longest ago, or never. */
static Name find_place(const Shelf *shelf, uint64_t key, bool is_large) {
    Name name, oldest = {""};
    int64_t oldest_ns = INT64_MAX;
    for (uint64_t way = 0; way < WAYS; way++) {
        struct stat status = {0};
        uint64_t held = ~key;
        uint64_t place = is_large ? PLACES + (key + way) % LARGE_PLACES : (key + way) % PLACES;
        snprintf(name.text, sizeof name.text, "%u" SHELF_ANSWER_ENDING, (unsigned)place);
        int fd = openat(shelf->fd, name.text, O_RDONLY | OPEN_FLAGS);
        bool is_ours = fd >= 0 && fstat(fd, &status) == 0 && read(fd, &held, sizeof held) > 0 && held == key;
        if (fd >= 0)
            close(fd);
        if (is_ours)
            return name;
        if (file_time_ns(status.st_mtim) < oldest_ns) {
            oldest = name;
            oldest_ns = file_time_ns(status.st_mtim);
        }
    }
    return oldest;
}

/* -1 if there is no such file. The shelf need not stay held: a file that is removed meanwhile is only lost. */
static int open_place(Cache *cache, const char *run_folder, uint64_t key, bool is_large, int flags) {
    Shelf shelf;
    if (!cache_hold_shelf(cache, hash_mix_text(PLACES, run_folder), flags & O_CREAT, &shelf))
        return -1;
    int fd = openat(shelf.fd, find_place(&shelf, key, is_large).text, flags | OPEN_FLAGS, 0666);
    shelf_release(&shelf);
    return fd;
}

bool kept_mix_file(uint64_t *key, const HostFile *file, Fingerprinter *fingerprint_of) {
    uint64_t fingerprint;
    if (!fingerprint_of(file->path, &fingerprint, &(Error){0}))
        return false;
    *key = hash_mix(hash_mix_text(hash_mix_text(*key, file->name), file->path), fingerprint);
    return true;
}

/* Closes `fd`. */
static bool read_place(int fd, uint64_t key, Buffer *answer) {
    Head head;
    struct stat status;
    if (fd < 0)
        return false;
    bool is_ours = read(fd, &head, sizeof head) == sizeof head && head.key == key && fstat(fd, &status) == 0;
    size_t size = is_ours ? (size_t)status.st_size - sizeof head : 0;
    is_ours = is_ours && size <= MOST_KEPT_BYTES && buffer_grow(answer, size) &&
              read(fd, answer->data, size) == (ssize_t)size;
    answer->size = is_ours ? size : 0;
    close(fd);
    return is_ours && answer->size && head.seal == seal_of(key, buffer_bytes(answer));
}

bool kept_recall(Cache *cache, const char *run_folder, uint64_t key, Buffer *answer) {
    return read_place(open_place(cache, run_folder, key, false, O_RDONLY), key, answer) ||
           read_place(open_place(cache, run_folder, key, true, O_RDONLY), key, answer);
}

void kept_store(Cache *cache, const char *run_folder, uint64_t key, Bytes answer) {
    int fd = answer.size <= MOST_KEPT_BYTES
                 ? open_place(cache, run_folder, key, answer.size > MOST_SMALL_BYTES, O_WRONLY | O_CREAT | O_TRUNC)
                 : -1;
    if (fd < 0)
        return;
    Head head = {key, seal_of(key, answer)};
    if (file_write_all(fd, &head, sizeof head))
        file_write_all(fd, answer.data, answer.size);
    close(fd);
    cache_note_growth(cache, answer.size);
}
