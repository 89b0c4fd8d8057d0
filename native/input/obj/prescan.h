// A fast first pass over an OBJ file. It finds the state that each block inherits from the preceding blocks, so that
// the later passes can parse the blocks independently.
#pragma once

#include "input/obj/statement.h"

/// The material of faces that `--mesh` excludes.
constexpr uint16_t OBJ_NOT_SELECTED = UINT16_MAX;

/// A section starts at the beginning of a block, and at each `usemtl`, `mtllib`, `o` or `g` statement.
typedef struct ObjSection {
    ObjKeyword keyword; ///< of the statement that starts the section, or KEYWORD_OTHER
    uint16_t material;  ///< of the section's faces, or OBJ_NOT_SELECTED
    bool has_faces;
    StringView name; ///< the argument of that statement
} ObjSection;

/// The number of faces of each kind of smoothing group.
typedef struct ObjFaceCounts {
    size_t unspecified, flat, smooth;
} ObjFaceCounts;

typedef struct ObjBlock {
    StringView text;
    size_t list_offsets[OBJ_LIST_COUNT]; ///< the number of items of each list that precede the block
    size_t list_counts[OBJ_LIST_COUNT];  ///< the number of items of each list in the block
    ARRAY(ObjSection) sections;
    ObjFaceCounts face_counts;        ///< the faces before the block's first `s` statement count as unspecified
    uint32_t initial_smoothing_group; ///< inherited from the preceding blocks
    uint32_t final_smoothing_group;   ///< of the block's last `s` statement, or SMOOTHING_UNSPECIFIED
    bool has_selected_faces;
    uint32_t ignored_statement_mask; ///< one bit for each kind of ignored statement in the block
} ObjBlock;

typedef struct ObjPrescan {
    const Input* input;
    ObjBlock* blocks;
    size_t block_count;
    size_t list_counts[OBJ_LIST_COUNT]; ///< for the entire file
    ObjFaceCounts face_counts;          ///< for the entire file
    bool has_non_face_elements;         ///< whether lines, points or free-form geometry may refer to vertices
} ObjPrescan;

static inline bool obj_starts_section(ObjKeyword keyword) {
    return keyword >= KEYWORD_MATERIAL && keyword <= KEYWORD_GROUP;
}

/// Initializes `prescan`. It also adds the material libraries, the ignored features and the materials of the selected
/// faces to `file`. The caller must destroy `prescan` even on failure.
bool obj_prescan_run(const Input* input, ObjPrescan* prescan, MeshFile* file, Error* error);

void obj_prescan_destroy(ObjPrescan* prescan);
