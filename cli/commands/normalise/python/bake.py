# Runs in Blender. Imports a model, bakes a transform into each mesh's vertices, and exports a GLB.
import json
import sys

import bpy
import numpy
from channel import send_message
from importers import list_dropped_images
from mathutils import Matrix
from model import Model, is_far_from_origin, load_model
from references import list_material_images, list_missing_images

# An option is passed only if this version's exporter has it.
EXPORT_OPTIONS = {
    "export_format": "GLB",
    "export_animations": False,
    "export_morph": False,
    "use_active_scene": True,
    # From version 4.2, the default is to export vertex colors only where a material reads them.
    "export_vertex_color": "ACTIVE",
}


def flip_faces(mesh_object) -> None:
    """Reverses the winding in edit mode, which flips custom normals together with their faces."""
    bpy.context.view_layer.objects.active = mesh_object
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.reveal()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.flip_normals()
    bpy.ops.object.mode_set(mode="OBJECT")


def resolve_textures(model: Model, source_path: str) -> None:
    materials = {material for instance in model.instances for material in instance.mesh.materials}
    names = list_missing_images(list_material_images(materials), source_path) + list_dropped_images(source_path)
    if names:
        quoted_names = ", ".join(f'"{name}"' for name in names)
        raise ValueError(
            f"{source_path}: missing or unreadable textures: {quoted_names}. "
            "Put the files beside the model, or pass --no-textures"
        )


def get_node_translation(model: Model, transform: numpy.ndarray) -> numpy.ndarray:
    """Returns the part of the output's position that float32 vertices have no precision for, which is usually zero."""
    bounds_min, bounds_max = [(transform @ [*corner, 1])[:3] for corner in (model.bounds_min, model.bounds_max)]
    if not is_far_from_origin(bounds_min, bounds_max):
        return numpy.zeros(3)
    return ((bounds_min + bounds_max) / 2).astype(numpy.float32)


def export_model(model: Model, transform: numpy.ndarray, path: str, has_textures: bool) -> None:
    node_translation = get_node_translation(model, transform)
    bpy.data.batch_remove(list(bpy.data.objects))
    for instance in model.instances:
        vertex_transform = transform @ instance.world_matrix
        vertex_transform[:3, 3] -= node_translation
        instance.mesh.transform(Matrix(vertex_transform.tolist()))
        instance.mesh.name = instance.name
        mesh_object = bpy.data.objects.new(instance.name, instance.mesh)
        mesh_object.location = node_translation.tolist()
        bpy.context.scene.collection.objects.link(mesh_object)
        if numpy.linalg.det(instance.world_matrix) < 0:
            flip_faces(mesh_object)
    exporter = bpy.ops.export_scene.gltf
    options = {name: value for name, value in EXPORT_OPTIONS.items() if name in exporter.get_rna_type().properties}
    exporter(filepath=path, export_image_format="AUTO" if has_textures else "NONE", **options)


def get_pivot(model: Model, origin_mode: str) -> numpy.ndarray:
    """Returns the point of the model that moves to the origin, or for "match" to the reference's center."""
    if origin_mode == "surface":
        return model.get_surface_centroid()
    if origin_mode == "keep":
        return numpy.zeros(3)
    return model.bounds_center


def normalize_model(
    source_path: str,
    output_path: str,
    work_directory: str,
    origin_mode: str,
    has_textures: bool,
    reference_path: str = None,
    target_size: float = None,
) -> dict:
    # Loading resets Blender, so the model to export is loaded last.
    reference = load_model(reference_path, work_directory) if reference_path else None
    model = load_model(source_path, work_directory)
    if has_textures:
        resolve_textures(model, source_path)
    scale = (target_size or (reference or model).size) / model.size
    destination = reference.bounds_center if origin_mode == "match" else 0
    transform = numpy.diag([scale, scale, scale, 1.0])
    transform[:3, 3] = destination - scale * get_pivot(model, origin_mode)
    export_model(model, transform, output_path, has_textures)
    x, y, z = (scale * model.extent).tolist()
    # Blender has z up, and glTF has y up.
    extent = [x, z, y]
    omissions = sorted(model.omissions)
    return {"triangleCount": model.triangle_count, "scale": scale, "extent": extent, "omissions": omissions}


def run_command() -> None:
    try:
        send_message("result", normalize_model(**json.loads(sys.argv[-1])))
    except Exception as error:
        send_message("error", str(error))
