// The pages of a build in format 2, 3 or 4 that have been discovered so far, each converted to a format 5 group.
//
// Root pages have no output, so they are merged into as few root groups as the page limits allow.
#pragma once

#include "encoder/group_page.h"
#include "format/header.h"
#include "legacy/page_reader.h"

typedef struct PageEntry {
    PageRange range;
    LodBounds lod_bounds; ///< These come from the first record that refers to the page.
    bool is_root, is_read;
    /// The converted group, which is unused for a root page. Its children are entry indices, its parent count covers
    /// the pages read so far, and its box bounds only its members.
    Group group;
} PageEntry;

typedef struct PageIndex {
    LegacyFormat format;
    QuantizationGrid grid;
    ARRAY(PageEntry) entries; ///< In order of discovery, starting with the roots.
    ARRAY(Group) root_groups; ///< Complete once every root page has been read.
    uint32_t unread_root_count;
    /// If set, only root pages are converted, and the caller runs `page_index_fill_group` for the others.
    bool skips_geometry;
    PageReader reader; ///< Its records end with those of the most recently read page.
    PageEncoder* encoder;
    ARRAY(uint32_t) hash_table; ///< A hash table from page id to entry index plus one.
} PageIndex;

/// Returns whether every field is within the range that this directory's functions require.
bool legacy_format_is_valid(const LegacyFormat* format);

PageIndex page_index_create(const LegacyFormat* format);
void page_index_destroy(PageIndex* page_index);

/// Registers a root page. Call it for every root before reading any page. Returns false if the id is a duplicate, or if
/// the page exceeds the manifest's page count or level count.
bool page_index_add_root(PageIndex* page_index, PageRange range);

/// Parses the page of an entry, and registers its children. A non-root page may be read again, to restore group bytes
/// that were freed. Returns null, or an error message like that of `page_reader_add_page`, in which case the entry
/// stays unread.
const char* page_index_read_page(PageIndex* page_index, uint32_t entry_index, const uint8_t* bytes);

/// Encodes the page in `reader` into `group`, and sets the group's box and `has_mixed_members`. It is thread-safe.
void page_index_fill_group(const PageIndex* page_index, Group* group, const PageReader* reader, PageEncoder* encoder);

/// Returns the entry of a page, which must have been discovered.
PageEntry* page_index_find_entry(const PageIndex* page_index, uint32_t id);

/// Returns a group with an empty page whose children are all the root groups, indexed from `first_child_index`.
Group page_index_create_root(const PageIndex* page_index, uint32_t first_child_index);
