// The allocator that meshoptimizer needs when no C++ library is linked. Like memory_allocate, it aborts when out of memory.
#include <stdlib.h>

void* operator new(size_t bytes) {
    void* memory = malloc(bytes ? bytes : 1);
    if (!memory)
        abort();
    return memory;
}

void operator delete(void* memory) noexcept {
    free(memory);
}
