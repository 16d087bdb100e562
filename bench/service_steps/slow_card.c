/* Preloaded, it makes the store's files as slow as a card. As under Linux's page cache, a write
   returns at once and the next sync of its file pays for it. Unlike there, no read is cached. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((ssize_t(*)())dlsym(RTLD_NEXT, name))
#define SLOTS 65536

static ssize_t unsynced_bytes[SLOTS]; /* by inode */

static ssize_t *unsynced(int fd) {
    char link[32], path[256] = "";
    struct stat facts;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/granaryd/store.")) return NULL;
    return fstat(fd, &facts) ? NULL : &unsynced_bytes[facts.st_ino % SLOTS];
}

static ssize_t wait_for(int fd, ssize_t bytes) {
    if (bytes > 0 && unsynced(fd)) {
        long ns = bytes * 1e9 / BYTES_A_SECOND;
        nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
    }
    return bytes;
}

static int settle(int fd) {
    ssize_t *owed = unsynced(fd);
    if (owed) *owed -= wait_for(fd, *owed);
    return fd;
}

ssize_t pwrite64(int fd, const void *from, size_t size, off64_t at) {
    ssize_t *owed = unsynced(fd);
    if (owed) *owed += size;
    return REAL("pwrite64")(fd, from, size, at);
}

ssize_t pread64(int fd, void *to, size_t size, off64_t at) {
    return wait_for(fd, REAL("pread64")(fd, to, size, at));
}

ssize_t read(int fd, void *to, size_t size) { return wait_for(fd, REAL("read")(fd, to, size)); }

ssize_t sendfile64(int to, int fd, off64_t *at, size_t size) {
    return wait_for(fd, REAL("sendfile64")(to, fd, at, size));
}

int fsync(int fd) { return REAL("fsync")(settle(fd)); }

int fdatasync(int fd) { return REAL("fdatasync")(settle(fd)); }
