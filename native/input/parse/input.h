// The state that every reader works with: the bytes of a file, the memory allocated for it, and error reporting.
#pragma once

#include "base/mapped_file.h"
#include "base/parallel_try.h"
#include "input/parse/reader_output.h"

#define REMEDY_EXPORT "Export the file again."
#define REMEDY_COPY "Copy or export the file again."

typedef struct Input {
    const char* path;
    const char *begin, *end;
    const char* mesh_selector; ///< null for the entire file, or the name or index of one of its meshes
    int thread_count;
    size_t block_bytes; ///< the approximate size of the blocks that are parsed in parallel: a power of two, at least 64
    MappedFile mapping; ///< empty if the caller owns the bytes
    _Atomic(struct InputAllocation*) allocations;
    _Atomic(uint64_t) heap_bytes;
} Input;

/// The entry point of a format's reader. `input` is not empty. The reader fills in `file`, except for the source's
/// `material_count`, `heap_bytes`, `release_pages` and `close`, and may leave `material_names` empty. The source's
/// `user_data` must come from `input_allocate`, and its first member must be the pointer `input`.
typedef bool MeshReader(Input* input, MeshFile* file, Error* error);

/// Returns zeroed memory that `input_destroy` frees. All memory that a source retains comes from here. Thread-safe.
void* input_allocate(Input* input, size_t count, size_t item_bytes);

#define INPUT_ALLOCATE(input, Type, count) ((Type*)input_allocate(input, count, sizeof(Type)))

/// Returns a copy of `items` in memory from `input_allocate`, or null if `count` is 0.
void* input_copy_array(Input* input, const void* items, size_t count, size_t item_bytes);

void input_destroy(Input* input);

/// Reports that a sequential pass has read the bytes from `begin` to `end`, so that mapped pages far enough before them
/// can be removed from resident memory.
void input_mark_consumed(const Input* input, const char* begin, const char* end);

static inline bool input_for_each_block(const Input* input, size_t block_count, FallibleTask* task, void* user_data,
                                        Error* error) {
    return parallel_try_for(input->thread_count, block_count, task, user_data, error);
}

/// Calls `set_error` with a message that starts with the path and the line number of `position`.
[[gnu::format(printf, 4, 5)]] bool input_fail_at_line(const Input* input, const char* position, Error* error,
                                                      const char* format, ...);

/// Calls `set_error` with a message that starts with the path and the byte offset of `position`.
[[gnu::format(printf, 4, 5)]] bool input_fail_at_byte(const Input* input, const char* position, Error* error,
                                                      const char* format, ...);

/// Reports a file without faces, as a point cloud if `vertex_count` is not 0. Returns false.
bool input_fail_no_faces(const Input* input, uint64_t vertex_count, Error* error);

/// Fails if `count` is too large for a `MeshSource`. `plural_noun` names what was counted.
bool input_check_count(const Input* input, uint64_t count, const char* plural_noun, Error* error);

/// Checks the bytes of a binary file from `records_end` to its end, and accepts zero or whitespace padding. Other bytes
/// are an error if their count is a multiple of `record_bytes`, because they may be undeclared records. Otherwise they
/// are listed as ignored.
bool input_check_trailing_bytes(const Input* input, const char* records_end, size_t record_bytes, MeshFile* file,
                                Error* error);
