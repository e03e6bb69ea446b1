/* Preloaded into `dispatcher` by faults.py. It needs no privilege, and binds root as it does any user. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ({ static void *found; (__typeof__(&name))(found ? found : (found = dlsym(RTLD_NEXT, #name))); })
#define LONGEST 1024

/* Shared with the test, which changes it while the program runs. */
static volatile struct {
    int64_t error, room, announced, refusals, jumps, jumped_at[8], offset[8];
    char folder[LONGEST], mounted[LONGEST], mount_table[LONGEST];
} none, *plan = &none;

__attribute__((constructor)) static void begin(void) {
    int file = getenv("FAULT_PLAN") ? REAL(open)(getenv("FAULT_PLAN"), O_RDWR) : -1;
    if (file >= 0) {
        plan = mmap(NULL, sizeof none, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
    }
}

static int is_within(volatile char *folder, int at, const char *path) {
    char link[32], whole[4096] = "";
    size_t length = strlen((char *)folder);
    if (!length) return 0;
    if (path[0] != '/') {
        snprintf(link, sizeof link, at == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", at);
        if (readlink(link, whole, LONGEST) < 0) return 0;
        strncat(strcat(whole, "/"), path, 2048);
        path = whole;
    }
    return !strncmp(path, (char *)folder, length) && (!path[length] || path[length] == '/');
}

static int is_faulty(int at, const char *path) { return plan->error && is_within(plan->folder, at, path); }

static int refuse(void) {
    __sync_fetch_and_add(&plan->refusals, 1);
    errno = plan->error;
    return -1;
}

/* A full disk still lets names be made, moved and removed, and a file be overwritten. */
static int is_sealed(int at, const char *path) { return plan->error != ENOSPC && is_faulty(at, path); }

static ssize_t allowance(int file, size_t wanted, off_t at) {
    struct stat64 status;
    if (!wanted || !is_faulty(file, "") || REAL(fstat64)(file, &status) || !S_ISREG(status.st_mode)) return wanted;
    if (plan->error != ENOSPC) return refuse();
    if (at < 0) at = fcntl(file, F_GETFL) & O_APPEND ? status.st_size : lseek(file, 0, SEEK_CUR);
    int64_t growth = at + wanted - status.st_size, room = plan->room;
    if (growth <= 0) return wanted;
    plan->room = growth < room ? room - growth : 0;
    int64_t fits = growth < room ? (int64_t)wanted : (int64_t)wanted - (growth - room);
    return fits > 0 ? fits : refuse();
}

#define WRITER(name, file, at, parameters, arguments) \
    ssize_t name parameters { return (ssize_t)(size = allowance(file, size, at)) < 0 ? -1 : REAL(name) arguments; }
WRITER(write, file, -1, (int file, const void *data, size_t size), (file, data, size))
WRITER(pwrite64, file, at, (int file, const void *data, size_t size, off64_t at), (file, data, size, at))
WRITER(sendfile64, file, -1, (int file, int from, off64_t *at, size_t size), (file, from, at, size))
WRITER(copy_file_range, file, -1, (int from, off64_t *a, int file, off64_t *b, size_t size, unsigned flags),
       (from, a, file, b, size, flags))

#define OPENER(name, at, parameters, ...) \
    int name parameters { \
        va_list rest; \
        va_start(rest, flags); \
        int mode = va_arg(rest, int); \
        va_end(rest); \
        if (flags & (O_WRONLY | O_RDWR | O_CREAT) && is_sealed(at, path)) return refuse(); \
        return REAL(name)(__VA_ARGS__, flags, mode); \
    }
OPENER(open64, AT_FDCWD, (const char *path, int flags, ...), path)
OPENER(openat64, at, (int at, const char *path, int flags, ...), at, path)

#define CHANGER(name, sealed, parameters, arguments) \
    int name parameters { return sealed ? refuse() : REAL(name) arguments; }
#define EITHER(a, b) (is_sealed(a, old) || is_sealed(b, new))
CHANGER(mkdir, is_sealed(AT_FDCWD, path) && access(path, F_OK), (const char *path, mode_t mode), (path, mode))
CHANGER(mkdirat, is_sealed(at, path) && faccessat(at, path, F_OK, 0), (int at, const char *path, mode_t mode),
        (at, path, mode))
CHANGER(rmdir, is_sealed(AT_FDCWD, path), (const char *path), (path))
CHANGER(unlink, is_sealed(AT_FDCWD, path), (const char *path), (path))
CHANGER(unlinkat, is_sealed(at, path), (int at, const char *path, int flags), (at, path, flags))
CHANGER(link, EITHER(AT_FDCWD, AT_FDCWD), (const char *old, const char *new), (old, new))
CHANGER(linkat, EITHER(a, b), (int a, const char *old, int b, const char *new, int flags), (a, old, b, new, flags))
CHANGER(rename, EITHER(AT_FDCWD, AT_FDCWD), (const char *old, const char *new), (old, new))
CHANGER(renameat, EITHER(a, b), (int a, const char *old, int b, const char *new), (a, old, b, new))
CHANGER(renameat2, EITHER(a, b), (int a, const char *old, int b, const char *new, unsigned flags),
        (a, old, b, new, flags))

int statvfs64(const char *path, struct statvfs64 *status) {
    int failed = REAL(statvfs64)(path, status);
    if (!failed && plan->announced && is_faulty(AT_FDCWD, path)) status->f_bavail = status->f_bfree = 0;
    return failed;
}

FILE *setmntent(const char *path, const char *mode) {
    return REAL(setmntent)(plan->mounted[0] ? (char *)plan->mount_table : path, mode);
}

/* Gives a true time as the clock showed it, so that a file keeps the time that it got before a jump. */
static void as_shown(struct timespec *time) {
    for (int64_t jump = plan->jumps - 1; jump >= 0; jump--)
        if (time->tv_sec * 1000000000 + time->tv_nsec >= plan->jumped_at[jump]) {
            time->tv_sec += plan->offset[jump];
            return;
        }
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int failed = REAL(clock_gettime)(clock, time);
    if (!failed && clock == CLOCK_REALTIME) as_shown(time);
    return failed;
}

#define STATUS(name, at, path, parameters, arguments) \
    int name parameters { \
        if (REAL(name) arguments) return -1; \
        as_shown(&status->st_mtim); \
        as_shown(&status->st_ctim); \
        status->st_dev += is_within(plan->mounted, at, path); \
        return 0; \
    }
STATUS(stat64, AT_FDCWD, path, (const char *path, struct stat64 *status), (path, status))
STATUS(lstat64, AT_FDCWD, path, (const char *path, struct stat64 *status), (path, status))
STATUS(fstat64, file, "", (int file, struct stat64 *status), (file, status))
STATUS(fstatat64, at, path, (int at, const char *path, struct stat64 *status, int flags), (at, path, status, flags))
