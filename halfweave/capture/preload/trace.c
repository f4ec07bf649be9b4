/* Write a process's trace: a file of records, and a file with their data, in which equal data is stored once.

   A record is its kind, the number of its words, and those. They go into mapped memory, so that they cost no system
   call, and outlast a program that ends without running its exit handlers. */
#include "preload.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MOST_RECORD_BYTES = 1 << 28, GROWTH = 1 << 16, FOR_PROBLEM = 3 * sizeof(Word), BUCKETS = 1 << 16 };

typedef struct Stored {
    struct Stored *next;
    Word hash, position;
    size_t size;
} Stored;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_given_up;
static int records_file, data_file;
static Word *records;
static size_t used_bytes, allocated_bytes;
static Word data_bytes;
static Stored *stored[BUCKETS];

bool is_recording(void)
{
    return settings.record != RECORD_NOTHING && !has_given_up;
}

/* A forked process gets a trace of its own. */
static void forget_trace(void)
{
    records = NULL;
    used_bytes = allocated_bytes = data_bytes = 0;
    memset(stored, 0, sizeof stored);
    pthread_mutex_init(&lock, NULL);
}

static void open_trace(void)
{
    if (records)
        return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    char path[PATH_MAX];
    int stem = snprintf(path, sizeof path, "%s/%012lld%09ld-%d", settings.folder, (long long)now.tv_sec, now.tv_nsec,
                        (int)getpid());
    strcpy(path + stem, ".records");
    records_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    strcpy(path + stem, ".data");
    data_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *mapped = mmap(NULL, MOST_RECORD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, records_file, 0);
    if (mapped == MAP_FAILED || data_file < 0 || (errno = posix_fallocate(records_file, 0, GROWTH)))
        stop("its calls cannot be recorded in %s: %s", settings.folder, strerror(errno));
    records = mapped;
    allocated_bytes = GROWTH;
    pthread_atfork(NULL, NULL, forget_trace);
}

static void append(RecordKind kind, const Word *words, size_t count)
{
    Word *at = records + used_bytes / sizeof(Word);
    at[1] = count;
    memcpy(at + 2, words, count * sizeof(Word));
    atomic_thread_fence(memory_order_release);
    at[0] = kind; /* last, since a kind of 0 ends the trace */
    used_bytes += (2 + count) * sizeof(Word);
}

static void note_problem(Problem problem)
{
    if (!atomic_exchange(&has_given_up, true))
        append(PROBLEM, (Word[]){problem}, 1);
}

void give_up_recording(Problem problem)
{
    pthread_mutex_lock(&lock);
    open_trace();
    note_problem(problem);
    pthread_mutex_unlock(&lock);
}

void record(RecordKind kind, const Word *words, size_t count)
{
    if (!is_recording())
        return;
    pthread_mutex_lock(&lock);
    open_trace();
    size_t needed = used_bytes + (2 + count) * sizeof(Word) + FOR_PROBLEM;
    if (needed > allocated_bytes) {
        size_t more = needed - allocated_bytes + GROWTH;
        if (allocated_bytes + more > MOST_RECORD_BYTES)
            note_problem(OVER_LIMIT);
        else if (posix_fallocate(records_file, allocated_bytes, more))
            note_problem(DISK_FULL);
        else
            allocated_bytes += more;
    }
    if (!has_given_up)
        append(kind, words, count);
    pthread_mutex_unlock(&lock);
}

static bool is_zeros(const char *data, size_t size)
{
    return !size || (!data[0] && !memcmp(data, data + 1, size - 1));
}

/* Four independent lanes keep the multiplier busy. Equal hashes are only a reason to compare. */
static Word hash_of(const char *data, size_t size)
{
    const Word odd = 0x9e3779b97f4a7c15;
    Word lanes[4] = {size}, words[4], hash = 0;
    for (size_t at = 0; at < size; at += sizeof words) {
        if (size - at >= sizeof words) {
            memcpy(words, data + at, sizeof words);
        } else {
            memset(words, 0, sizeof words);
            memcpy(words, data + at, size - at);
        }
        for (int lane = 0; lane < 4; lane++) {
            Word mixed = (lanes[lane] ^ words[lane]) * odd;
            lanes[lane] = mixed ^ mixed >> 32;
        }
    }
    for (int lane = 0; lane < 4; lane++)
        hash = (hash ^ lanes[lane]) * odd;
    return hash ^ hash >> 32;
}

static bool is_stored_at(Word position, const char *data, size_t size)
{
    static char block[1 << 16];
    for (size_t done = 0; done < size; done += sizeof block) {
        size_t count = size - done < sizeof block ? size - done : sizeof block;
        if (pread(data_file, block, count, position + done) != (ssize_t)count || memcmp(block, data + done, count))
            return false;
    }
    return true;
}

static Word add_data(const char *data, size_t size, Word hash)
{
    if (data_bytes + size > settings.most_bytes) {
        note_problem(OVER_LIMIT);
        return NO_DATA;
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(data_file, data + done, size - done, data_bytes + done);
        if (count < 0 && errno != EINTR) {
            note_problem(DISK_FULL);
            return NO_DATA;
        }
        done += count < 0 ? 0 : count;
    }
    Stored *entry = zeroed(sizeof *entry);
    *entry = (Stored){stored[hash % BUCKETS], hash, data_bytes, size};
    stored[hash % BUCKETS] = entry;
    data_bytes += size;
    return entry->position;
}

Word store(const void *data, size_t size)
{
    if (!is_recording())
        return NO_DATA;
    if (is_zeros(data, size))
        return ZEROS;
    Word hash = hash_of(data, size);
    pthread_mutex_lock(&lock);
    open_trace();
    Stored *entry = stored[hash % BUCKETS];
    while (entry && !(entry->hash == hash && entry->size == size && is_stored_at(entry->position, data, size)))
        entry = entry->next;
    Word position = entry ? entry->position : add_data(data, size, hash);
    pthread_mutex_unlock(&lock);
    return position;
}
