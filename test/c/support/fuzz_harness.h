// Passes arbitrary bytes to all code that reads a build, after correcting their checksums. The libFuzzer targets and
// fuzz_harness_test.c use it.
#pragma once

#include "format/bytes.h"

/// Selects the code under test, and the layout of its input.
typedef enum FuzzTarget {
    FUZZ_TARGET_PAGE,         ///< The vertex count, triangle count and attributes, then a format 5 page.
    FUZZ_TARGET_BUILD,        ///< A head file that contains every page and block of a format 5 build.
    FUZZ_TARGET_LEGACY_BUILD, ///< The format version, two roots and the level lengths, then the level files.
    FUZZ_TARGET_LEGACY_PAGE,  ///< The format version, then one page of level 1.
} FuzzTarget;

/// Returns a valid input of less than 16 KB. The caller frees it.
ByteBuffer fuzz_create_sample(FuzzTarget target, uint64_t seed);

/// Runs one input, and returns whether it was accepted.
bool fuzz_run_input(FuzzTarget target, const uint8_t* bytes, size_t length);

/// Defines a libFuzzer target whose mutator occasionally generates a valid sample, so that it needs no seed corpus.
#define DEFINE_FUZZ_TARGET(target)                                                                                     \
    size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);                                              \
    size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {                       \
        return seed % 1024 == 0 || (size < 8 && seed % 8 == 0) ? fuzz_write_sample(target, seed, data, max_size)       \
                                                               : LLVMFuzzerMutate(data, size, max_size);               \
    }                                                                                                                  \
    int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {                                                     \
        fuzz_run_input(target, data, size);                                                                            \
        return 0;                                                                                                      \
    }

/// Writes up to `capacity` bytes of a valid sample to `bytes`, and returns the length written.
size_t fuzz_write_sample(FuzzTarget target, uint64_t seed, uint8_t* bytes, size_t capacity);
