# The native tool: one library for each directory.

theia_add_library(native_base
    SOURCES
        base/buckets.c
        base/directory_store.c
        base/error.c
        base/file_io.c
        base/kd_tree.c
        base/mapped_file.c
        base/parallel.c
        base/parallel_try.c
        base/spill_store.c
        base/system_posix.c
        base/system_windows.c
    DEPENDS format wasm_base Threads::Threads)

theia_add_library(mesh
    SOURCES
        mesh/adjacency.c
        mesh/brute_force_search.c
        mesh/components.c
        mesh/mesh_walker.c
        mesh/normal_generator.c
        mesh/patch.c
        mesh/surface_distance.c
        mesh/triangle_bvh.c
        mesh/vertex_flags.c
    DEPENDS wasm_base format native_base)

theia_add_library(input
    SOURCES
        input/loaded_mesh.c
        input/merged_source.c
    DEPENDS format native_base wasm_base meshoptimizer::meshoptimizer)

theia_add_library(input_parse
    SOURCES
        input/parse/face_source.c
        input/parse/input.c
        input/parse/mesh_selection.c
        input/parse/name_table.c
        input/parse/number.c
        input/parse/reader_output.c
        input/parse/smoothing.c
        input/parse/text.c
        input/parse/triangulate.c
        input/parse/vertex_table.c
    DEPENDS input native_base wasm_base meshoptimizer::meshoptimizer)

theia_add_library(input_ply
    SOURCES
        input/ply/colors.c
        input/ply/faces.c
        input/ply/header.c
        input/ply/layout.c
        input/ply/ply.c
        input/ply/record.c
        input/ply/regular_faces.c
        input/ply/roles.c
        input/ply/vertices.c
    DEPENDS input_parse wasm_base)

theia_add_library(input_obj
    SOURCES
        input/obj/obj.c
        input/obj/prescan.c
    DEPENDS input_parse wasm_base)

theia_add_library(input_stl
    SOURCES
        input/stl/ascii.c
        input/stl/stl.c
    DEPENDS input input_parse wasm_base)

theia_add_library(input_gltf
    SOURCES
        input/gltf/deformation.c
        input/gltf/gltf_source.c
    DEPENDS input native_base)

theia_add_library(input_mesh_file
    SOURCES
        input/mesh_file.c
    DEPENDS input_obj input_parse input_ply input_stl)

theia_add_library(texture
    SOURCES
        texture/coverage.c
        texture/mip_rows.c
        texture/mipmaps.c
        texture/pyramid.c
        texture/sampler.c
        texture/textures.c
    DEPENDS mesh native_base wasm_base)

theia_add_library(storage
    SOURCES
        storage/hierarchy.c
        storage/layout.c
        storage/legacy_loader.c
        storage/legacy_page_writer.c
        storage/legacy_writer.c
        storage/page_walk.c
        storage/report.c
        storage/stored_build.c
        storage/stored_hierarchy.c
        storage/writer.c
    DEPENDS codec encoder format legacy native_base wasm_base meshoptimizer::meshoptimizer)

theia_add_library(builder_common
    SOURCES
        builder/common/progress.c
    DEPENDS wasm_base Threads::Threads)

theia_add_library(builder_chunking
    SOURCES
        builder/chunking/chunk.c
        builder/chunking/chunk_set.c
        builder/chunking/geographic.c
        builder/chunking/quantize.c
        builder/chunking/source_stats.c
    DEPENDS wasm_base format native_base mesh input builder_common)

theia_add_library(builder_clustering
    SOURCES
        builder/clustering/cluster.c
        builder/clustering/clusterizer.c
        builder/clustering/leaf_clusters.c
        builder/clustering/partition.c
        builder/clustering/region_growing.c
    DEPENDS wasm_base format native_base mesh texture builder_common builder_chunking meshoptimizer::meshoptimizer)

theia_add_library(builder_simplify
    SOURCES
        builder/simplify/appearance_fit.c
        builder/simplify/attribute_repair.c
        builder/simplify/border_guard.c
        builder/simplify/edge_collapse.c
        builder/simplify/error_estimator.c
        builder/simplify/simplify.c
        builder/simplify/vertex_clustering.c
        builder/simplify/vertex_remap.c
    DEPENDS wasm_base format mesh builder_common meshoptimizer::meshoptimizer)

theia_add_library(builder_bake
    SOURCES
        builder/bake/accumulated_error.c
        builder/bake/bake.c
    DEPENDS builder_clustering builder_simplify mesh texture)

theia_add_library(builder
    SOURCES
        builder/build.c
        builder/group_bounds.c
        builder/group_builder.c
        builder/level.c
        builder/memory_budget.c
        builder/reference_level.c
    DEPENDS wasm_base format encoder native_base mesh input texture storage builder_common builder_clustering builder_simplify
        builder_bake meshoptimizer::meshoptimizer)

theia_add_library(inspect
    SOURCES
        inspect/border_changes.c
        inspect/borders.c
        inspect/build_distances.c
        inspect/directory_check.c
        inspect/inspect.c
        inspect/page_check.c
        inspect/page_edges.c
        inspect/triangle_defects.c
    DEPENDS format input mesh native_base storage wasm_base)

theia_add_library(repack
    SOURCES
        repack/requantize.c
    DEPENDS builder encoder native_base storage)

theia_add_library(lod
    SOURCES
        lod/atlas.c
        lod/atlas_baker.c
        lod/border.c
        lod/chain.c
        lod/footprint.c
        lod/lod.c
        lod/lod_collapse.c
        lod/lod_mesh.c
        lod/lod_mesh_loader.c
        lod/lod_simplifier.c
        lod/non_manifold.c
        lod/primitives.c
        lod/ray.c
        lod/source_textures.c
    DEPENDS wasm_base format native_base mesh input texture meshoptimizer::meshoptimizer)

theia_add_library(commands
    SOURCES
        commands/build_command.c
        commands/gltf_scene.c
        commands/inputs.c
        commands/inspect_command.c
        commands/legacy_fields.c
        commands/lod_command.c
        commands/measure_command.c
        commands/remote_store.c
        commands/repack_command.c
        commands/reply.c
        commands/request.c
        commands/results.c
        commands/texture_setup.c
    DEPENDS builder input_gltf input_mesh_file inspect lod repack)

add_executable(theia commands/main.c)
set_target_properties(theia PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(theia PRIVATE commands)
theia_install_tool(theia)
