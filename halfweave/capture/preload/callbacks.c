/* Run the program's event callbacks on a thread of this library's.

   A command that a callback enqueues may have to wait here, and on the driver's own thread that would never end. */
#include "preload.h"

#include <signal.h>
#include <time.h>

typedef struct Callback {
    struct Callback *next;
    EventCallback function;
    void *data;
    cl_event event;
    cl_int status;
} Callback;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_changed = PTHREAD_COND_INITIALIZER;
static _Atomic(Callback *) first; /* of those that are due, which stays until it has returned */
static Callback *last;
static _Thread_local bool is_in_callback;

static void *run_callbacks(void *unused)
{
    is_in_callback = true;
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!first)
            pthread_cond_wait(&has_changed, &lock);
        Callback *callback = first;
        pthread_mutex_unlock(&lock);
        if (callback->status == CL_COMPLETE)
            after_waiting();
        callback->function(callback->event, callback->status, callback->data);
        CALL(clReleaseEvent, callback->event);
        pthread_mutex_lock(&lock);
        first = callback->next;
        free(callback);
        pthread_cond_broadcast(&has_changed);
    }
    return unused;
}

static void start_thread(void)
{
    sigset_t all, before; /* the program's signals stay with its own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_callbacks, NULL))
        stop("no thread can be started for its callbacks");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void make_due(cl_event event, cl_int status, void *data)
{
    Callback *callback = data;
    callback->event = event;
    callback->status = status;
    pthread_mutex_lock(&lock);
    if (first)
        last->next = callback;
    else
        first = callback;
    last = callback;
    pthread_cond_broadcast(&has_changed);
    pthread_mutex_unlock(&lock);
}

cl_int clSetEventCallback(cl_event event, cl_int when, EventCallback function, void *data)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!event)
        return CL_INVALID_EVENT;
    if (!settings.folder || !function)
        return CALL(clSetEventCallback, event, when, function, data);
    pthread_once(&once, start_thread);
    Callback *callback = zeroed(sizeof *callback);
    *callback = (Callback){.function = function, .data = data};
    CALL(clRetainEvent, event);
    cl_int status = CALL(clSetEventCallback, event, when, make_due, callback);
    if (status != CL_SUCCESS) {
        CALL(clReleaseEvent, event);
        free(callback);
    }
    return status;
}

/* Some drivers have run them when a wait ends, and programs count on that. One may need a lock of the caller's. */
void wait_for_callbacks(void)
{
    if (!first || is_in_callback)
        return;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    pthread_mutex_lock(&lock);
    while (first && !pthread_cond_timedwait(&has_changed, &lock, &deadline))
        continue;
    pthread_mutex_unlock(&lock);
}
