// Reads a mesh file from memory into a flat list of triangle corners, and checks the invariants of `MeshSource`.
#pragma once

#include "input/mesh_file.h"

typedef struct ParseOptions {
    const char* format_name;
    const char* mesh_selector;
    int thread_count;   ///< 0 means 1
    size_t block_bytes; ///< 0 parses the entire file as one block
} ParseOptions;

typedef struct ParsedFile {
    bool is_read;
    Error error;
    MeshFile file;
    size_t triangle_count;
    SourceVertex* corners; ///< three for each triangle
    uint16_t* materials;   ///< one for each triangle
    char* bytes;           ///< the copy of the input
} ParsedFile;

/// Parses a heap copy of exactly `length` bytes, so that the sanitizers detect any read past the end.
ParsedFile parsed_file_create(const void* bytes, size_t length, ParseOptions options);

void parsed_file_destroy(ParsedFile* parsed);

/// Parses the bytes as one block and in blocks of the minimum size. Checks that both attempts fail, or that both give
/// bit-identical triangles.
void check_block_size_independence(const void* bytes, size_t length, ParseOptions options);

/// The body of the fuzz target for a format. One input size in eight also selects mesh 0.
void fuzz_mesh_reader(const char* format_name, const uint8_t* bytes, size_t length);
