/* A hash table from the handles of OpenCL objects to what is known of them. */
#include "preload.h"

enum { BUCKETS = 4093 };

typedef struct Entry {
    struct Entry *next;
    void *handle, *object;
    ObjectKind kind;
} Entry;

static Entry *buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static Entry **link_to(void *handle, ObjectKind kind)
{
    Entry **link = &buckets[(uintptr_t)handle % BUCKETS];
    while (*link && ((*link)->handle != handle || (*link)->kind != kind))
        link = &(*link)->next;
    return link;
}

void *find_object(void *handle, ObjectKind kind)
{
    pthread_mutex_lock(&lock);
    Entry *entry = *link_to(handle, kind);
    void *object = entry ? entry->object : NULL;
    pthread_mutex_unlock(&lock);
    return object;
}

void *replace_object(void *handle, ObjectKind kind, void *object)
{
    pthread_mutex_lock(&lock);
    Entry **link = link_to(handle, kind), *entry = *link;
    void *earlier = entry ? entry->object : NULL;
    if (entry) {
        *link = entry->next;
        free(entry);
    }
    if (object) {
        entry = zeroed(sizeof *entry);
        *entry = (Entry){*link, handle, object, kind};
        *link = entry;
    }
    pthread_mutex_unlock(&lock);
    return earlier;
}

/* No object can be added or removed meanwhile, and `visit` must not look for one. */
void for_each_object(ObjectKind kind, void (*visit)(void *))
{
    pthread_mutex_lock(&lock);
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        for (Entry *entry = buckets[bucket]; entry; entry = entry->next)
            if (entry->kind == kind)
                visit(entry->object);
    pthread_mutex_unlock(&lock);
}
