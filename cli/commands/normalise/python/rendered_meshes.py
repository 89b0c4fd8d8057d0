# Evaluates the current scene as a render does. Only a render engine gets the dependency graph that has the render's
# visibility and modifier settings, so this module registers one that copies the meshes instead of drawing them.
from dataclasses import dataclass

import bpy
import numpy

# These could make a render fail, include other scenes, or write files.
DISABLED_RENDER_SETTINGS = [
    "use_compositing",
    "use_sequencer",
    "use_freestyle",
    "use_multiview",
    "use_border",
    "use_render_cache",
]


@dataclass
class MeshInstance:
    name: str
    # A copy that no other instance shares.
    mesh: bpy.types.Mesh
    world_matrix: numpy.ndarray


def is_drawn(instance, view_layer) -> bool:
    """Emitters, holdouts and objects that only affect lighting are evaluated, but the camera does not see them."""
    owner = (instance.parent or instance.object).original
    is_masked = owner.holdout_get(view_layer=view_layer) or owner.indirect_only_get(view_layer=view_layer)
    is_visible = all(source.visible_camera and not source.is_holdout for source in (owner, instance.object))
    return instance.show_self and is_visible and not is_masked


def copy_mesh(source):
    mesh = bpy.data.meshes.new_from_object(source)
    # A slot may take its material from the object instead of the mesh.
    for index, slot in enumerate(source.material_slots[: len(mesh.materials)]):
        mesh.materials[index] = slot.material and slot.material.original
    return mesh


def copy_meshes(depsgraph, instances_by_key: dict) -> None:
    for instance in depsgraph.object_instances:
        source = instance.object
        if source.type != "MESH" or not source.data.polygons or not is_drawn(instance, depsgraph.view_layer):
            continue
        key = (source.name_full, instance.parent and instance.parent.name_full, tuple(instance.persistent_id))
        if key not in instances_by_key:
            world_matrix = numpy.array(instance.matrix_world, numpy.float64)
            instances_by_key[key] = MeshInstance(source.name, copy_mesh(source), world_matrix)


def list_rendered_meshes() -> list:
    """Returns each instance once, however many view layers render it."""
    instances_by_key = {}
    errors = []

    class MeshCopyEngine(bpy.types.RenderEngine):
        bl_idname = "THEIA_MESH_COPY"
        bl_label = "Theia"

        def render(self, depsgraph):
            # Blender would only print an exception.
            try:
                copy_meshes(depsgraph, instances_by_key)
            except Exception as error:
                errors.append(error)

    scene = bpy.context.scene
    if not scene.camera:
        scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
        scene.collection.objects.link(scene.camera)
    settings = scene.render
    for name in DISABLED_RENDER_SETTINGS:
        if hasattr(settings, name):
            setattr(settings, name, False)
    bpy.utils.register_class(MeshCopyEngine)
    settings.engine = MeshCopyEngine.bl_idname
    bpy.ops.render.render()
    bpy.utils.unregister_class(MeshCopyEngine)
    if errors:
        raise errors[0]
    return list(instances_by_key.values())
