/* Preloaded into a program, this makes each of its syncs take SLOW_SYNC_MICROSECONDS longer. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>

static int slowly(const char *name, int descriptor) {
    const char *setting = getenv("SLOW_SYNC_MICROSECONDS");
    long delay = setting ? atol(setting) : 0;
    struct timespec left = {delay / 1000000, delay % 1000000 * 1000};
    while (nanosleep(&left, &left) && errno == EINTR) {}
    return ((int (*)(int))dlsym(RTLD_NEXT, name))(descriptor);
}

int fsync(int descriptor) { return slowly("fsync", descriptor); }
int fdatasync(int descriptor) { return slowly("fdatasync", descriptor); }
int syncfs(int descriptor) { return slowly("syncfs", descriptor); }
