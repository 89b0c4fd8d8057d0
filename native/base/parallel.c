#include "base/parallel.h"

#include "base/memory.h"
#include "base/system.h"

#include <pthread.h>
#include <stdatomic.h>

// This is the default on Linux. The default on macOS is 512 KiB.
constexpr size_t THREAD_STACK_BYTES = 8 << 20;

typedef struct ParallelLoop {
    ParallelTask* task;
    void* user_data;
    size_t count;
    atomic_size_t next_index;
    atomic_int next_thread_index;
} ParallelLoop;

int parallel_resolve_thread_count(int requested_count) {
    return requested_count > 0 ? requested_count : system_get_core_count();
}

static void* run_worker(void* user_data) {
    ParallelLoop* loop = user_data;
    int thread_index = atomic_fetch_add(&loop->next_thread_index, 1);
    while (true) {
        size_t index = atomic_fetch_add(&loop->next_index, 1);
        if (index >= loop->count)
            return nullptr;
        loop->task(loop->user_data, index, thread_index);
    }
}

void parallel_for(int thread_count, size_t count, ParallelTask* task, void* user_data) {
    ParallelLoop loop = {.task = task, .user_data = user_data, .count = count};
    pthread_t* threads = ALLOCATE(pthread_t, (size_t)thread_count);
    size_t started_count = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    // The calling thread is a worker too. If a thread cannot be created, the existing workers run its iterations.
    while (started_count + 1 < MIN((size_t)thread_count, count)) {
        if (pthread_create(&threads[started_count], &attributes, run_worker, &loop) != 0)
            break;
        started_count++;
    }
    pthread_attr_destroy(&attributes);
    run_worker(&loop);
    for (size_t i = 0; i < started_count; i++)
        pthread_join(threads[i], nullptr);
    free(threads);
}
