/* Loaded with LD_PRELOAD into Dispatcher and every process that it starts. It records each change below two
 * folders, in the one order in which they happened, and kills just before a chosen step. disks.py reads the record.
 *
 * A step is a change of a name, a write, a sync, a commit to a write-ahead log, or a send to a server. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ({ static __typeof__(&name) real; real ? real : (real = dlsym(RTLD_NEXT, #name)); })
#define PLACE "%lu:%lu"

enum { EVERYONE, ENGINE, HELPER, INSTANCE, PAUSE, DATABASE };

static struct {
    pthread_mutex_t lock;
    int steps, fatal, victim, helpers_only, over, engine;
    char record[PATH_MAX], roots[2][PATH_MAX], counted[PATH_MAX];
} *run;

static void map(const char *path) {
    int fd = REAL(openat)(AT_FDCWD, path, O_RDWR | O_CREAT, 0600);
    if (fd < 0 || REAL(ftruncate)(fd, sizeof *run)) abort();
    run = mmap(NULL, sizeof *run, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

__attribute__((constructor)) void join(void) {
    if (getenv("STEPS_SHARED")) map(getenv("STEPS_SHARED"));
}

/* Called once, in the engine. `shared` is a new file, which the processes that it starts find in their environment. */
void arm(const char *shared, const char *record, const char *one, const char *two, const char *counted,
         int fatal, int victim, int helpers) {
    pthread_mutexattr_t kind;
    map(shared);
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&run->lock, &kind);
    strcpy(run->record, record), strcpy(run->roots[0], one), strcpy(run->roots[1], two), strcpy(run->counted, counted);
    run->fatal = fatal, run->victim = victim, run->helpers_only = helpers, run->engine = getpid();
}

/* For a site of several instances, which are running already: counts their steps afresh. */
void aim(const char *counted, int fatal, int victim) {
    run->fatal = 0, strcpy(run->counted, counted), run->steps = 0, run->victim = victim, run->fatal = fatal;
}

/* Fields end with a zero byte, since a name may hold anything else: here a | in `form` stands for it. */
static void note(const void *data, size_t size, const char *form, ...) {
    char own[200], fields[3 * PATH_MAX], head[20];
    va_list values;
    for (int n = 0; (own[n] = form[n] == '|' ? '\1' : form[n]); n++);
    va_start(values, form);
    int length = vsnprintf(fields, sizeof fields, own, values);
    va_end(values);
    for (int n = 0; n < length; n++) if (fields[n] == '\1') fields[n] = 0;
    struct iovec parts[] = {{head, sprintf(head, "%08x%08zx", length, size)}, {fields, length}, {(void *)data, size}};
    int fd = REAL(openat)(AT_FDCWD, run->record, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (REAL(writev)(fd, parts, 3) != (ssize_t)(16 + length + size)) abort();
    close(fd);
}

/* Each instance leads a session. None takes the lock, which one that is paused would keep from the others. */
static void enter_on_a_site(const char *step, const char *path) {
    char words[PATH_MAX + 20];
    if (!step || !sprintf(words, "%s %s", step, path) || fnmatch(run->counted, words, 0)) return;
    note(NULL, 0, "step|%s", words);
    if (__sync_add_and_fetch(&run->steps, 1) == run->fatal) kill(-getsid(0), run->victim == INSTANCE ? SIGKILL : SIGSTOP);
}

static void enter(const char *step, const char *path) {
    char words[PATH_MAX + 20];
    if (run->victim >= INSTANCE) return enter_on_a_site(step, path);
    if (pthread_mutex_lock(&run->lock) == EOWNERDEAD) pthread_mutex_consistent(&run->lock);
    if (run->over || (run->helpers_only && getpid() == run->engine)) step = NULL;
    if (step && sprintf(words, "%s %s", step, path) && !fnmatch(run->counted, words, 0)) {
        note(NULL, 0, "step|%s", words);
        if (++run->steps == run->fatal) {
            run->over = run->victim == EVERYONE;
            kill(run->victim == EVERYONE ? -run->engine : run->victim == ENGINE ? run->engine : getpid(), SIGKILL);
        }
    }
    if (run->over) kill(getpid(), SIGKILL); /* one that has left the engine's group */
}

static long leave(long result, int error) {
    pthread_mutex_unlock(&run->lock);
    errno = error;
    return result;
}

static int ends(const char *path, const char *end) {
    return strlen(path) >= strlen(end) && !strcmp(path + strlen(path) - strlen(end), end);
}

/* Whether `name`, or with none the descriptor itself, is below a root. It leaves the whole path in `path`. */
static int watched(int fd, const char *name, char *path) {
    char link[40] = "/proc/self/cwd";
    ssize_t length = 0;
    if (!run) return 0;
    if (name && sscanf(name, "/proc/self/fd/%d/%zn", &fd, &length) == 1 && length) name += length;
    length = 0;
    if (!name || *name != '/') {
        if (fd != AT_FDCWD) sprintf(link, "/proc/self/fd/%d", fd);
        if ((length = readlink(link, path, PATH_MAX - 2)) < 0) return 0;
        if (name) path[length++] = '/';
    }
    snprintf(path + length, PATH_MAX - length, "%s", name ? name : "");
    if (ends(path, "-shm")) return 0; /* SQLite maps it, and makes it afresh after a crash */
    for (int n = 0; n < 2; n++) {
        size_t size = strlen(run->roots[n]);
        if (!strncmp(path, run->roots[n], size) && (!path[size] || path[size] == '/')) return 1;
    }
    return 0;
}

static const char *slot(const char *path, char *text) {
    char folder[PATH_MAX], name[PATH_MAX];
    struct stat status = {0};
    stat(dirname(strcpy(folder, path)), &status);
    sprintf(text, PLACE "\1%.255s", status.st_dev, status.st_ino, basename(strcpy(name, path)));
    return text;
}

static void note_name(const char *what, const char *path) {
    char text[400];
    struct stat status;
    lstat(path, &status);
    note(NULL, 0, "%s|%s|" PLACE "|%u", what, slot(path, text), status.st_dev, status.st_ino, status.st_mode);
}

static void note_file(const char *what, int fd, off_t at, const void *data, size_t size) {
    struct stat status;
    fstat(fd, &status);
    long changed = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
    note(data, size, "%s|" PLACE "|%ld|%ld", what, status.st_dev, status.st_ino, at, changed);
}

/* Names */

int openat(int at, const char *name, int flags, ...) {
    char path[PATH_MAX];
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int), nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_end(rest);
    if (!(flags & (O_CREAT | O_TRUNC) || nameless) || !watched(at, name, path))
        return REAL(openat)(at, name, flags, mode);
    enter(access(path, F_OK) ? "create" : flags & O_TRUNC ? "empty" : NULL, path);
    int new = access(path, F_OK), fd = REAL(openat)(at, name, flags, mode), error = errno;
    if (fd >= 0 && nameless) note_file("nameless", fd, 0, NULL, 0);
    else if (fd >= 0 && new) note_name("create", path);
    else if (fd >= 0 && flags & O_TRUNC) note_file("resize", fd, 0, NULL, 0);
    return leave(fd, error);
}

int open(const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return openat(AT_FDCWD, name, flags, mode);
}

int open64(const char *, int, ...) __attribute__((alias("open")));
int openat64(int, const char *, int, ...) __attribute__((alias("openat")));

#define NAMING(step, at, name, call, noting) \
    char path[PATH_MAX]; \
    if (!watched(at, name, path)) return call; \
    enter(step, path); \
    int result = call, error = errno; \
    if (!result) noting; \
    return leave(result, error)

int mkdirat(int at, const char *name, mode_t mode) {
    NAMING(access(path, F_OK) ? "mkdir" : NULL, at, name, REAL(mkdirat)(at, name, mode), note_name("create", path));
}

int linkat(int from, const char *old, int at, const char *name, int flags) {
    NAMING("link", at, name, REAL(linkat)(from, old, at, name, flags), note_name("link", path));
}

int unlinkat(int at, const char *name, int flags) {
    char text[400];
    NAMING("remove", at, name, REAL(unlinkat)(at, name, flags), note(NULL, 0, "remove|%s", slot(path, text)));
}

int renameat2(int from, const char *old, int at, const char *name, unsigned flags) {
    char source[PATH_MAX], one[400], two[400];
    watched(from, old, source);
    NAMING("rename", at, name, REAL(renameat2)(from, old, at, name, flags),
           note(NULL, 0, "rename|%s|%s", slot(source, one), slot(path, two)));
}

int mkdir(const char *name, mode_t mode) { return mkdirat(AT_FDCWD, name, mode); }
int link(const char *old, const char *name) { return linkat(AT_FDCWD, old, AT_FDCWD, name, 0); }
int unlink(const char *name) { return unlinkat(AT_FDCWD, name, 0); }
int rmdir(const char *name) { return unlinkat(AT_FDCWD, name, AT_REMOVEDIR); }
int rename(const char *old, const char *name) { return renameat2(AT_FDCWD, old, AT_FDCWD, name, 0); }
int renameat(int from, const char *old, int at, const char *name) { return renameat2(from, old, at, name, 0); }

/* Contents */

static void before_sending(int fd) {
    int family = 0;
    socklen_t size = sizeof family;
    if (run && !getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size) && (family == AF_INET || family == AF_INET6)) {
        enter("send", "to a server");
        leave(0, 0);
    }
}

/* Of SQLite's many writes for one transaction, the step is the header of the frame that commits it. */
static const char *step_of_writing(const char *path, const unsigned char *data, size_t size) {
    if (ends(path, "-wal")) return data && size == 24 && memcmp(data + 4, "\0\0\0\0", 4) ? "commit" : NULL;
    return ends(path, ".db") || ends(path, "-journal") || ends(path, ".log") ? NULL : "write";
}

/* It reads back what was written, so that every way to write is recorded alike. `end` is -1 for the file's position. */
static void note_written(int fd, off_t end, size_t size) {
    char link[40], *data = malloc(size);
    off_t at = (end < 0 ? lseek(fd, 0, SEEK_CUR) : end) - size;
    sprintf(link, "/proc/self/fd/%d", fd);
    int reader = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR ? fd : REAL(openat)(AT_FDCWD, link, O_RDONLY | O_CLOEXEC);
    if (pread(reader, data, size, at) != (ssize_t)size) abort();
    if (reader != fd) close(reader); /* closing any descriptor of a database would drop SQLite's locks */
    note_file("write", fd, at, data, size);
    if (fcntl(fd, F_GETFL) & O_DSYNC) note_file("sync", fd, 0, NULL, 0);
    free(data);
}

#define WRITING(fd, data, size, call, end) \
    char path[PATH_MAX]; \
    if (!watched(fd, NULL, path)) return before_sending(fd), call; \
    enter(step_of_writing(path, data, size), path); \
    ssize_t done = call; \
    int error = errno; \
    if (done > 0) note_written(fd, end, done); \
    return leave(done, error)

ssize_t write(int fd, const void *data, size_t size) { WRITING(fd, data, size, REAL(write)(fd, data, size), -1); }
ssize_t writev(int fd, const struct iovec *parts, int count) { WRITING(fd, NULL, 0, REAL(writev)(fd, parts, count), -1); }

ssize_t pwrite(int fd, const void *data, size_t size, off_t at) {
    WRITING(fd, data, size, REAL(pwrite)(fd, data, size, at), at + done);
}

ssize_t sendfile(int fd, int from, off_t *at, size_t size) {
    WRITING(fd, NULL, 0, REAL(sendfile)(fd, from, at, size), -1);
}

ssize_t copy_file_range(int from, off64_t *start, int fd, off64_t *at, size_t size, unsigned flags) {
    WRITING(fd, NULL, 0, REAL(copy_file_range)(from, start, fd, at, size, flags), at ? *at : -1);
}

int ftruncate(int fd, off_t size) {
    NAMING("resize", fd, NULL, REAL(ftruncate)(fd, size), note_file("resize", fd, size, NULL, 0));
}

ssize_t pwrite64(int, const void *, size_t, off64_t) __attribute__((alias("pwrite")));
ssize_t sendfile64(int, int, off64_t *, size_t) __attribute__((alias("sendfile")));
int ftruncate64(int, off64_t) __attribute__((alias("ftruncate")));

ssize_t send(int fd, const void *data, size_t size, int flags) {
    return before_sending(fd), REAL(send)(fd, data, size, flags);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
    return before_sending(fd), REAL(sendmsg)(fd, message, flags);
}

/* Syncs are only recorded. Each first pauses as a disk would, so that other threads get ahead of it. */

static int syncing(const char *what, int fd, int (*real)(int)) {
    char path[PATH_MAX];
    if (!watched(fd, NULL, path)) return real(fd);
    usleep(random() % 2000);
    enter(what, path);
    note_file(what, fd, 0, NULL, 0);
    return leave(0, 0);
}

int fsync(int fd) { return syncing("sync", fd, REAL(fsync)); }
int fdatasync(int fd) { return syncing("sync", fd, REAL(fdatasync)); }
int syncfs(int fd) { return syncing("syncfs", fd, REAL(syncfs)); }
