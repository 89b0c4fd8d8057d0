#include "input/obj/prescan.h"

#include "input/parse/mesh_selection.h"
#include "input/parse/name_table.h"

// The statements that the reader ignores. The last row stands for all unknown keywords.
static const struct {
    const char* keywords;
    const char* description; // null if they are ignored without a report
    bool refers_to_vertices;
} IGNORED_STATEMENTS[] = {
    {"mg lod bevel c_interp d_interp shadow_obj trace_obj ctech stech", nullptr, false},
    {"l", "lines", true},
    {"p", "points", true},
    {"vp cstype deg bmat step curv curv2 surf parm trim hole scrv sp end con", "free-form curves and surfaces", true},
    {"#mrgb", "ZBrush polypaint", false},
    {"", "unknown statements", false},
};

constexpr int IGNORED_KIND_COUNT = sizeof IGNORED_STATEMENTS / sizeof *IGNORED_STATEMENTS;
constexpr int UNKNOWN_KIND = IGNORED_KIND_COUNT - 1;

// Detects a vertex or face whose keyword runs into its first number, such as "v1.0". Skipping such a vertex as an
// unknown statement would shift every later index.
static bool is_malformed_geometry_keyword(StringView token) {
    char first_letter = fold_letter_case(token.begin[0]);
    if (first_letter != 'v' && first_letter != 'f')
        return false;
    for (const char* cursor = token.begin + 1; cursor < token.end; cursor++)
        if (fold_letter_case(*cursor) < 'a' && *cursor != '_')
            return true;
    return false;
}

static bool record_ignored_statement(const Input* input, const ObjStatement* statement, ObjBlock* block, Error* error) {
    StringView token = statement->keyword_text;
    char first_letter = fold_letter_case(token.begin[0]);
    if (statement->keyword == KEYWORD_OTHER && (first_letter < 'a' || first_letter > 'z'))
        return text_fail_expected(input, token, "an OBJ keyword such as \"v\" or \"f\"", error);
    if (statement->keyword == KEYWORD_COMMENT && !text_is_keyword(token, "#mrgb"))
        return true;
    int kind = 0;
    while (kind < UNKNOWN_KIND && !text_is_any_keyword(token, IGNORED_STATEMENTS[kind].keywords))
        kind++;
    if (kind == UNKNOWN_KIND && is_malformed_geometry_keyword(token))
        return text_fail_expected(input, token, "whitespace after the keyword", error);
    block->ignored_statement_mask |= 1u << kind;
    return true;
}

static void add_face_count(ObjFaceCounts* counts, uint32_t smoothing_group, size_t face_count) {
    if (smoothing_group == SMOOTHING_UNSPECIFIED)
        counts->unspecified += face_count;
    else if (smoothing_group == SMOOTHING_FLAT)
        counts->flat += face_count;
    else
        counts->smooth += face_count;
}

static bool scan_block(void* user_data, size_t block_index, [[maybe_unused]] int thread_index, Error* error) {
    const ObjPrescan* prescan = user_data;
    ObjBlock* block = &prescan->blocks[block_index];
    size_t counts[KEYWORD_FACE + 1] = {}; // by keyword
    size_t section_first_face = 0, smoothing_first_face = 0;
    uint32_t smoothing_group = SMOOTHING_UNSPECIFIED;
    ARRAY_PUSH(block->sections, (ObjSection){.keyword = KEYWORD_OTHER});
    ObjStatement statement;
    for (StringView text = block->text; obj_read_statement(&text, &statement);) {
        if (statement.keyword <= KEYWORD_FACE) {
            counts[statement.keyword]++;
        } else if (obj_starts_section(statement.keyword)) {
            block->sections.items[block->sections.count - 1].has_faces = counts[KEYWORD_FACE] > section_first_face;
            section_first_face = counts[KEYWORD_FACE];
            ARRAY_PUSH(block->sections,
                       (ObjSection){.keyword = statement.keyword, .name = text_trim(statement.arguments)});
        } else if (statement.keyword == KEYWORD_SMOOTHING) {
            add_face_count(&block->face_counts, smoothing_group, counts[KEYWORD_FACE] - smoothing_first_face);
            smoothing_first_face = counts[KEYWORD_FACE];
            smoothing_group = obj_parse_smoothing_group(statement.arguments);
        } else if (!record_ignored_statement(prescan->input, &statement, block, error)) {
            return false;
        }
    }
    block->sections.items[block->sections.count - 1].has_faces = counts[KEYWORD_FACE] > section_first_face;
    add_face_count(&block->face_counts, smoothing_group, counts[KEYWORD_FACE] - smoothing_first_face);
    block->final_smoothing_group = smoothing_group;
    memcpy(block->list_counts, counts, sizeof block->list_counts);
    input_mark_consumed(prescan->input, block->text.begin, block->text.end);
    return true;
}

// Iterates over the sections of the entire file. It starts zero-initialized.
typedef struct SectionIterator {
    size_t block_index, next_section_index;
    ObjSection* section;
    StringView material, object, group; // the names that apply to `section`; `begin` is null for one that is not set
} SectionIterator;

static bool advance_section(const ObjPrescan* prescan, SectionIterator* iterator) {
    if (iterator->section && iterator->next_section_index == prescan->blocks[iterator->block_index].sections.count) {
        iterator->block_index++;
        iterator->next_section_index = 0;
    }
    if (iterator->block_index == prescan->block_count)
        return false;
    ObjSection* section = &prescan->blocks[iterator->block_index].sections.items[iterator->next_section_index++];
    iterator->section = section;
    if (section->keyword == KEYWORD_MATERIAL)
        iterator->material = section->name;
    if (section->keyword == KEYWORD_GROUP)
        iterator->group = section->name;
    if (section->keyword == KEYWORD_OBJECT) {
        iterator->object = section->name;
        iterator->group = (StringView){};
    }
    return true;
}

// Faces outside of every object and group form an object with an empty name.
static bool is_in_object(const SectionIterator* iterator) {
    return iterator->object.begin || !iterator->group.begin;
}

static bool is_in_mesh(const SectionIterator* iterator, StringView mesh_name) {
    return (is_in_object(iterator) && text_equals(iterator->object, mesh_name)) ||
           (iterator->group.begin && text_equals(iterator->group, mesh_name));
}

// For `--mesh`, the file's meshes are its objects that have faces, followed by its groups that have faces.
static bool resolve_mesh_name(const ObjPrescan* prescan, StringView* mesh_name, Error* error) {
    NameTable meshes = {};
    for (SectionIterator iterator = {}; advance_section(prescan, &iterator);)
        if (iterator.section->has_faces && is_in_object(&iterator))
            name_table_add(&meshes, iterator.object);
    for (SectionIterator iterator = {}; advance_section(prescan, &iterator);)
        if (iterator.section->has_faces && iterator.group.begin)
            name_table_add(&meshes, iterator.group);
    if (meshes.names.count == 0) {
        name_table_destroy(&meshes);
        return input_fail_no_faces(prescan->input, prescan->list_counts[KEYWORD_POSITION], error);
    }
    MeshSelection selection;
    bool is_resolved =
        mesh_selection_resolve(prescan->input, meshes.names.items, meshes.names.count, &selection, error);
    if (is_resolved)
        *mesh_name = meshes.names.items[selection.index];
    name_table_destroy(&meshes);
    return is_resolved;
}

// Appends the names in `table` to `list`, and destroys `table`.
static void move_names(NameTable* table, NameList* list) {
    for (size_t i = 0; i < table->names.count; i++)
        name_list_add(list, table->names.items[i].begin, text_get_length(table->names.items[i]));
    name_table_destroy(table);
}

static bool assign_materials(const ObjPrescan* prescan, StringView mesh_name, MeshFile* file, Error* error) {
    NameTable materials = {}, libraries = {};
    SectionIterator iterator = {};
    while (materials.names.count <= MAX_MATERIALS && advance_section(prescan, &iterator)) {
        ObjSection* section = iterator.section;
        if (section->keyword == KEYWORD_LIBRARY && text_get_length(section->name) > 0)
            name_table_add(&libraries, section->name);
        file->has_material_statements |= section->keyword == KEYWORD_MATERIAL;
        bool is_selected = section->has_faces && (!prescan->input->mesh_selector || is_in_mesh(&iterator, mesh_name));
        section->material = is_selected ? (uint16_t)name_table_add(&materials, iterator.material) : OBJ_NOT_SELECTED;
        prescan->blocks[iterator.block_index].has_selected_faces |= is_selected;
    }
    move_names(&materials, &file->material_names);
    move_names(&libraries, &file->material_libraries);
    if (file->material_names.count == 0)
        return input_fail_no_faces(prescan->input, prescan->list_counts[KEYWORD_POSITION], error);
    if (file->material_names.count > MAX_MATERIALS)
        return input_fail_at_line(prescan->input, iterator.material.begin, error,
                                  "the material \"%s\" exceeds the limit of %d materials. Merge some of them, or build "
                                  "the objects one at a time with --mesh.",
                                  text_to_printable(iterator.material).string, (int)MAX_MATERIALS);
    return true;
}

static void propagate_smoothing_groups(ObjPrescan* prescan) {
    uint32_t group = SMOOTHING_UNSPECIFIED;
    for (size_t i = 0; i < prescan->block_count; i++) {
        ObjBlock* block = &prescan->blocks[i];
        block->initial_smoothing_group = group;
        add_face_count(&prescan->face_counts, group, block->face_counts.unspecified);
        prescan->face_counts.flat += block->face_counts.flat;
        prescan->face_counts.smooth += block->face_counts.smooth;
        if (block->final_smoothing_group != SMOOTHING_UNSPECIFIED)
            group = block->final_smoothing_group;
    }
}

static bool is_statement_end(StringView line) {
    return !obj_is_line_continued(line);
}

bool obj_prescan_run(const Input* input, ObjPrescan* prescan, MeshFile* file, Error* error) {
    StringViews texts = text_split_into_blocks(text_from_input(input), input->block_bytes, is_statement_end);
    *prescan =
        (ObjPrescan){.input = input, .blocks = ALLOCATE_ZEROED(ObjBlock, texts.count), .block_count = texts.count};
    for (size_t i = 0; i < texts.count; i++)
        prescan->blocks[i].text = texts.items[i];
    free(texts.items);
    if (!input_for_each_block(input, prescan->block_count, scan_block, prescan, error))
        return false;

    uint32_t ignored_statement_mask = 0;
    for (size_t i = 0; i < prescan->block_count; i++) {
        ObjBlock* block = &prescan->blocks[i];
        ignored_statement_mask |= block->ignored_statement_mask;
        for (int list = 0; list < OBJ_LIST_COUNT; list++) {
            block->list_offsets[list] = prescan->list_counts[list];
            prescan->list_counts[list] += block->list_counts[list];
        }
    }
    for (int kind = 0; kind < IGNORED_KIND_COUNT; kind++) {
        if (!(ignored_statement_mask & 1u << kind))
            continue;
        prescan->has_non_face_elements |= IGNORED_STATEMENTS[kind].refers_to_vertices;
        if (IGNORED_STATEMENTS[kind].description)
            mesh_file_add_ignored_feature(file, "%s", IGNORED_STATEMENTS[kind].description);
    }
    propagate_smoothing_groups(prescan);

    StringView mesh_name = {};
    if (input->mesh_selector && !resolve_mesh_name(prescan, &mesh_name, error))
        return false;
    return assign_materials(prescan, mesh_name, file, error);
}

void obj_prescan_destroy(ObjPrescan* prescan) {
    for (size_t i = 0; i < prescan->block_count; i++)
        free(prescan->blocks[i].sections.items);
    free(prescan->blocks);
}
