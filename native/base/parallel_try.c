#include "base/parallel_try.h"

#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct FallibleLoop {
    FallibleTask* task;
    void* user_data;
    atomic_size_t first_failed_index; // the iteration count while none has failed
    Error* error;
    pthread_mutex_t mutex;
} FallibleLoop;

static void run_iteration(void* user_data, size_t index, int thread_index) {
    FallibleLoop* loop = user_data;
    if (index > loop->first_failed_index)
        return;
    Error error;
    if (loop->task(loop->user_data, index, thread_index, &error))
        return;
    pthread_mutex_lock(&loop->mutex);
    if (index < loop->first_failed_index) {
        loop->first_failed_index = index;
        *loop->error = error;
    }
    pthread_mutex_unlock(&loop->mutex);
}

bool parallel_try_for(int thread_count, size_t count, FallibleTask* task, void* user_data, Error* error) {
    FallibleLoop loop = {.task = task,
                         .user_data = user_data,
                         .first_failed_index = count,
                         .error = error,
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
    parallel_for(thread_count, count, run_iteration, &loop);
    pthread_mutex_destroy(&loop.mutex);
    return loop.first_failed_index == count;
}
