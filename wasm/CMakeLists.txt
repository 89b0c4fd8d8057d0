# Portable C: one library for each directory, and under Emscripten one executable for each wasm module.

theia_add_library(wasm_base
    SOURCES
        base/memory.c
    HOT_SOURCES
        base/sort.c)

theia_add_library(geometry
    HOT_SOURCES
        geometry/ray.c
        geometry/view_frustum.c
    DEPENDS wasm_base)

theia_add_library(format
    SOURCES
        format/bytes.c
        format/directory.c
        format/header.c
        format/normal.c
    DEPENDS wasm_base xxhash)

set(codec_sources
    codec/attributes.c
    codec/clusters.c
    codec/connectivity.c
    codec/page_decoder.c
    codec/quantization_shift.c
    codec/rans_coder.c
    codec/residuals.c
    codec/seam_vertices.c
    codec/stencil.c)
theia_add_library(codec HOT_SOURCES ${codec_sources} DEPENDS format wasm_base)
target_compile_definitions(codec PUBLIC CODEC_CAN_ENCODE)

theia_add_library(encoder
    HOT_SOURCES
        encoder/corner_table.c
        encoder/distribution_fit.c
        encoder/group_page.c
        encoder/page_encoder.c
        encoder/seam_vertex_finder.c
        encoder/stream_writer.c
        encoder/weight_fit.c
    DEPENDS codec format wasm_base)

# Each coding function serves both directions. The core wasm module only decodes, so its copy omits the encoding branches.
if(EMSCRIPTEN)
    theia_add_library(runtime_codec HOT_SOURCES ${codec_sources} DEPENDS format)
else()
    add_library(runtime_codec ALIAS codec)
endif()

theia_add_library(runtime_directory
    SOURCES
        runtime/directory/graph.c
    HOT_SOURCES
        runtime/directory/cluster_bounds.c
        runtime/directory/decoded_page.c
        runtime/directory/unpack.c
        runtime/directory/vertex_format.c
    DEPENDS runtime_codec geometry)

theia_add_library(runtime_cut
    SOURCES
        runtime/cut/motion_probes.c
        runtime/cut/occlusion.c
        runtime/cut/weld.c
    HOT_SOURCES
        runtime/cut/cut.c
        runtime/cut/draw_list.c
        runtime/cut/occlusion_buffer.c
        runtime/cut/raycast.c
        runtime/cut/selection.c
    DEPENDS runtime_directory)

theia_add_library(runtime_streaming
    SOURCES
        runtime/streaming/admission.c
        runtime/streaming/arena.c
        runtime/streaming/asset.c
        runtime/streaming/context.c
        runtime/streaming/debug_mesh.c
        runtime/streaming/decode_queue.c
        runtime/streaming/eviction.c
        runtime/streaming/query.c
        runtime/streaming/residency.c
        runtime/streaming/scheduler.c
        runtime/streaming/stats.c
        runtime/streaming/update.c
        runtime/streaming/upload.c
        runtime/streaming/validate.c
        runtime/streaming/view.c
    DEPENDS runtime_cut)

theia_add_library(instancing
    WASM_OPTIONS -O2
    SOURCES
        instancing/batch.c
        instancing/instance_bvh.c
        instancing/instance_set.c
        instancing/instance_view.c
        instancing/instance_view_uniforms.c
        instancing/lod_selection.c
        instancing/lod_table.c
        instancing/records.c
    DEPENDS geometry)

theia_add_library(texture_feedback
    WASM_OPTIONS -Os -fPIC
    SOURCES
        texture_feedback/feedback.c
    DEPENDS runtime_streaming)

theia_add_library(legacy
    HOT_SOURCES
        legacy/page_index.c
        legacy/page_reader.c
        legacy/records.c
        legacy/transcoder.c
    DEPENDS encoder format wasm_base)

set(layout_sources
    bindings/core_layout.c
    bindings/instancing_layout.c
    bindings/layout.c
    bindings/legacy_layout.c
    bindings/tiles_layout.c)

if(NOT EMSCRIPTEN)
    target_link_libraries(legacy PUBLIC meshoptimizer::meshoptimizer)

    # Nothing links this. It puts the bindings in the compilation database for clang-tidy, and the C tests compile it.
    add_library(bindings OBJECT EXCLUDE_FROM_ALL
        bindings/core_exports.c
        bindings/export.c
        bindings/instancing_exports.c
        bindings/legacy_exports.c
        bindings/tiles_exports.c
        ${layout_sources})
    target_link_libraries(bindings PRIVATE instancing legacy runtime_streaming texture_feedback)
    return()
endif()

# Generates js/bindings/layout.ts. The program only needs the headers, and Node.js runs it.
add_executable(print_layout ${layout_sources})
set_target_properties(print_layout PROPERTIES SUFFIX .cjs)
target_include_directories(print_layout PRIVATE .)
target_link_options(print_layout PRIVATE -O0 -sENVIRONMENT=node)
set(layout_file ${PROJECT_SOURCE_DIR}/js/bindings/layout.ts)
add_custom_target(layout ALL
    COMMAND ${CMAKE_COMMAND} -D "NODE=${CMAKE_CROSSCOMPILING_EMULATOR}" -D PROGRAM=$<TARGET_FILE:print_layout>
        -D OUTPUT=${layout_file} -P ${PROJECT_SOURCE_DIR}/cmake/update_layout.cmake
    DEPENDS print_layout
    VERBATIM)

# Adds the standalone module NAME.wasm, whose exports are in `exports_source`.
function(theia_add_wasm_module name exports_source library)
    add_executable(${name}_wasm ${exports_source} bindings/export.c)
    set_target_properties(${name}_wasm PROPERTIES OUTPUT_NAME ${name} SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_compile_options(${name}_wasm PRIVATE -Os)
    target_link_libraries(${name}_wasm PRIVATE ${library})
    target_link_options(${name}_wasm PRIVATE
        -Os --no-entry -sSTANDALONE_WASM -sMALLOC=emmalloc -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=1MB -sSTACK_SIZE=256KB)
endfunction()

theia_add_wasm_module(theia bindings/core_exports.c runtime_streaming)
theia_add_wasm_module(instances bindings/instancing_exports.c instancing)
theia_add_wasm_module(legacy bindings/legacy_exports.c legacy)

# Texture feedback reads the core's data structures, so it is a side module that imports the core's memory and a stack.
add_executable(tiles_wasm bindings/tiles_exports.c $<TARGET_OBJECTS:texture_feedback>)
set_target_properties(tiles_wasm PROPERTIES OUTPUT_NAME tiles SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(tiles_wasm PRIVATE $<TARGET_PROPERTY:texture_feedback,INCLUDE_DIRECTORIES>)
target_compile_options(tiles_wasm PRIVATE -Os -fPIC)
target_link_options(tiles_wasm PRIVATE -Os -sSIDE_MODULE=2)
