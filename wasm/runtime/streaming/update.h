// The operations that involve several parts of an asset. This is the top of the runtime: it carries selections from
// views and queries down to admission, and invalidates views when the parts below them change.
#pragma once

#include "runtime/streaming/query.h"
#include "runtime/streaming/scheduler.h"
#include "runtime/streaming/upload.h"
#include "runtime/streaming/view.h"

/// Creates an asset from its head file, and decodes the pages in that file into the upload queue. Returns null if
/// `head` is not a complete, valid head file.
Asset* streaming_load_asset(Context* context, const AssetSettings* settings, const uint8_t* head, size_t length);

/// Destroys an asset with its views and queries, and drops its requests, which the caller must abort.
void streaming_unload_asset(Asset* asset);

/// Changes the settings of the same names.
void streaming_configure_asset(Asset* asset, bool is_uniform_lod_reduction, double protect_ms);

/// Updates a view for a frame, after `streaming_stage_upload`. Returns whether its draw list changed.
bool streaming_update_view(View* view, const ViewDef* def);

/// See `view_freeze`.
bool streaming_freeze_view(View* view);

void streaming_destroy_view(View* view);

Query* streaming_create_query(Asset* asset, const QueryDef* def);
void streaming_destroy_query(Query* query);

/// See `scheduler_start_next_request`.
const PendingRequest* streaming_start_next_request(Context* context);

/// See `upload_stage_queued_pages`.
bool streaming_stage_upload(Asset* asset, size_t max_bytes, UploadBatch* batch);
