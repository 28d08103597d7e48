/* Preloaded, it fails the Nth call of one kind: CONTRAIL_FAULT=alloc:N, read:N or write:N. With N of 0 none fails.
 * At exit its last line on stderr has the number of such calls and of the blocks that were never freed. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
// readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr)
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size), *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size), __libc_free(void *block), __libc_freeres(void);

static char wanted_kind;
static long wanted_call;
static atomic_long calls, blocks;

__attribute__((constructor)) static void start(void) {
    const char *fault = getenv("CONTRAIL_FAULT"), *colon = fault ? strchr(fault, ':') : NULL;
    if (!colon)
        return;
    wanted_kind = *fault;
    wanted_call = strtol(colon + 1, NULL, 10);
}

__attribute__((destructor)) static void finish(void) {
    char line[64];
    __libc_freeres(); /* What libc keeps for good, such as its messages, is no leak. */
    syscall(SYS_write, STDERR_FILENO, line, snprintf(line, sizeof line, "%ld %ld\n", (long)calls, (long)blocks));
}

static bool fails(char kind, int reason) {
    if (kind != wanted_kind || ++calls != wanted_call)
        return false;
    errno = reason;
    return true;
}

/* With the kind `file`, N is the inode of a file that can never be read. */
static bool is_bad_file(int fd) {
    struct stat status;
    if (wanted_kind != 'f' || fstat(fd, &status) != 0 || status.st_ino != (ino_t)wanted_call)
        return false;
    errno = EIO;
    return true;
}

static void *counted(void *block) {
    blocks += block != NULL;
    return block;
}

void *malloc(size_t size) { return fails('a', ENOMEM) ? NULL : counted(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return fails('a', ENOMEM) ? NULL : counted(__libc_calloc(count, size)); }
void *realloc(void *old, size_t size) {
    return !old ? malloc(size) : fails('a', ENOMEM) ? NULL : __libc_realloc(old, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return fails('a', ENOMEM) ? NULL : counted(__libc_memalign(alignment, size));
}

void free(void *block) {
    blocks -= block != NULL;
    __libc_free(block);
}

void *mmap(void *at, size_t size, int access, int flags, int fd, off_t offset) {
    return fails('a', ENOMEM) ? MAP_FAILED : (void *)syscall(SYS_mmap, at, size, access, flags, fd, offset);
}

ssize_t read(int fd, void *out, size_t size) { return fails('r', EIO) ? -1 : syscall(SYS_read, fd, out, size); }

ssize_t pread(int fd, void *out, size_t size, off_t offset) {
    return fails('r', EIO) || is_bad_file(fd) ? -1 : syscall(SYS_pread64, fd, out, size, offset);
}

ssize_t write(int fd, const void *data, size_t size) {
    return fails('w', ENOSPC) ? -1 : syscall(SYS_write, fd, data, size);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    return fails('w', ENOSPC) ? -1 : syscall(SYS_pwrite64, fd, data, size, offset);
}

ssize_t pread64(int fd, void *out, size_t size, off_t offset) { return pread(fd, out, size, offset); }
ssize_t pwrite64(int fd, const void *data, size_t size, off_t offset) { return pwrite(fd, data, size, offset); }
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
// readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr)
