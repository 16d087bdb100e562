/* Loaded through LD_PRELOAD, this records each change below $CARD_FOLDER in $CARD_LOG, for card.py
 * to replay. It can also freeze the process just before a chosen call, for the rig to kill it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define SYNC_US 2000
#define BEFORE_FREEZE_US 30000 /* a slow card, during which other threads can speak too soon */

static const char *folder;
static int log_descriptor;
static struct { int32_t calls, syncs; } *countdown; /* shared with the rig; 0 is off */

__attribute__((constructor)) static void start(void) {
    log_descriptor = REAL(open64)(getenv("CARD_LOG"), O_WRONLY | O_APPEND | O_CLOEXEC);
    int shared = REAL(open64)(getenv("CARD_COUNTDOWN"), O_RDWR);
    countdown = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    close(shared);
    folder = getenv("CARD_FOLDER");
}

static int is_ours(const char *path) {
    size_t size = folder ? strlen(folder) : 0;
    return size && !strncmp(path, folder, size) && (path[size] == '/' || !path[size]);
}

static int path_of(int descriptor, char *path) {
    char link[32];
    int earlier = errno;
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    ssize_t size = readlink(descriptor == AT_FDCWD ? "/proc/self/cwd" : link, path, PATH_MAX / 2);
    path[size < 0 ? 0 : size] = 0;
    errno = earlier;
    return is_ours(path) && !strstr(path, " (deleted)");
}

static int path_at(int base, const char *name, char *path) {
    path[0] = 0;
    if (name[0] != '/') {
        path_of(base, path);
        strcat(path, "/");
    }
    return is_ours(strncat(path, name, PATH_MAX / 2 - 2));
}

static void count(int32_t *left) {
    if (*left > 0 && __atomic_sub_fetch(left, 1, __ATOMIC_SEQ_CST) == 0) {
        usleep(BEFORE_FREEZE_US);
        raise(SIGSTOP);
    }
}

static void record(char verb, const char *path, int64_t number, const void *data, size_t size) {
    int64_t head[] = {verb, number, strlen(path), size};
    struct iovec parts[] = {{head, sizeof head}, {(void *)path, head[2]}, {(void *)data, size}};
    if (writev(log_descriptor, parts, 3) < 0) abort();
}

/* Makes the call. If it concerns our folder and succeeds, `recording` follows. */
#define WATCHED(concerns_us, call, recording)    \
    char path[PATH_MAX];                         \
    if (!(concerns_us)) return call;             \
    count(&countdown->calls);                    \
    __auto_type result = call;                   \
    if (result >= 0) recording;                  \
    return result

static int open_at(int base, const char *name, int flags, va_list rest) {
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    WATCHED(flags & (O_CREAT | O_TRUNC) && path_at(base, name, path),
            REAL(openat64)(base, name, flags, mode),
            record(flags & O_TRUNC ? 't' : 'c', path, 0, NULL, 0));
}

int open64(const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    return open_at(AT_FDCWD, name, flags, rest);
}

int openat64(int base, const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    return open_at(base, name, flags, rest);
}

ssize_t write(int file, const void *data, size_t size) {
    WATCHED(path_of(file, path), REAL(write)(file, data, size),
            record('w', path, lseek(file, 0, SEEK_CUR) - result, data, result));
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    WATCHED(path_of(file, path), REAL(pwrite64)(file, data, size, offset),
            record('w', path, offset, data, result));
}

/* Refused, so that a copy falls back on `write`. */
ssize_t sendfile64(int file, int source, off64_t *offset, size_t size) {
    char path[PATH_MAX];
    return path_of(file, path) ? (errno = EINVAL, -1) : REAL(sendfile64)(file, source, offset, size);
}

int ftruncate64(int file, off64_t size) {
    WATCHED(path_of(file, path), REAL(ftruncate64)(file, size), record('t', path, size, NULL, 0));
}

/* The real disk is spared: only the record counts. */
int fsync(int file) {
    WATCHED(path_of(file, path), (is_ours(path) && (count(&countdown->syncs), usleep(SYNC_US)), 0),
            record('s', path, 0, NULL, 0));
}

int fdatasync(int file) { return fsync(file); }

int mkdir(const char *name, mode_t mode) {
    WATCHED(path_at(AT_FDCWD, name, path), REAL(mkdir)(name, mode), record('d', path, 0, NULL, 0));
}

int unlinkat(int base, const char *name, int flags) {
    WATCHED(path_at(base, name, path), REAL(unlinkat)(base, name, flags),
            record('u', path, 0, NULL, 0));
}

int unlink(const char *name) { return unlinkat(AT_FDCWD, name, 0); }

int rmdir(const char *name) { return unlinkat(AT_FDCWD, name, AT_REMOVEDIR); }

int renameat(int base, const char *name, int new_base, const char *new_name) {
    char to[PATH_MAX];
    WATCHED(path_at(base, name, path) && path_at(new_base, new_name, to),
            REAL(renameat)(base, name, new_base, new_name), record('r', path, 0, to, strlen(to)));
}

int rename(const char *name, const char *to) { return renameat(AT_FDCWD, name, AT_FDCWD, to); }
