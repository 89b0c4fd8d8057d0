# Points Blender's data blocks at files that the model is permitted to read, and reports those that are missing.
import os

import bpy
from channel import find_file
from material_libraries import get_map_reference


def get_reference(path: str, model_path: str, library=None) -> str:
    """Returns Blender's `path` relative to the model if it is in the model's directory tree, and otherwise in full."""
    if map_reference := get_map_reference(path):
        return map_reference.path
    directory = os.path.join(os.path.dirname(model_path), "")
    return os.path.normpath(bpy.path.abspath(path, library=library)).removeprefix(directory)


def resolve_image(image, model_path: str) -> bool:
    """Returns whether the image has texels."""
    if image.packed_files or image.source in ("GENERATED", "VIEWER"):
        return True
    if map_reference := get_map_reference(image.filepath):
        path = map_reference.resolve_path(model_path)
        if path:
            image.filepath, image.name = path, os.path.basename(path)
        return bool(path) and image.size[0] > 0
    reference = get_reference(image.filepath, model_path, image.library)
    tile_numbers = [tile.number for tile in image.tiles] if image.source == "TILED" else [None]
    paths = [find_file([reference.replace("<UDIM>", str(number))], model_path) for number in tile_numbers]
    # One path pattern must match all tiles.
    if None in paths or len(set(map(os.path.dirname, paths))) > 1:
        return False
    is_pattern = "<UDIM>" in reference
    image.filepath = os.path.join(os.path.dirname(paths[0]), os.path.basename(reference)) if is_pattern else paths[0]
    return image.size[0] > 0


def list_missing_images(images, model_path: str) -> list:
    missing_images = [image for image in images if not resolve_image(image, model_path)]
    return sorted({get_reference(image.filepath, model_path, image.library) for image in missing_images})


def list_material_images(materials) -> set:
    """Returns the images of the connected nodes, including those in node groups."""
    images = set()
    trees = [material.node_tree for material in materials if material and material.node_tree]
    for tree in trees:
        for node in {link.from_node for link in tree.links} | {link.to_node for link in tree.links}:
            if getattr(node, "image", None):
                images.add(node.image)
            if getattr(node, "node_tree", None) and node.node_tree not in trees:
                trees.append(node.node_tree)
    return images


def list_geometry_images() -> list:
    """Returns the images that displacement textures, geometry nodes and modifiers read."""

    def affects_geometry(user) -> bool:
        if isinstance(user, bpy.types.Object):
            return len(user.modifiers) > 0
        return isinstance(user, (bpy.types.Texture, bpy.types.GeometryNodeTree)) and user.users > 0

    users_by_image = bpy.data.user_map(subset=list(bpy.data.images))
    return [image for image, users in users_by_image.items() if any(map(affects_geometry, users))]


def resolve_file_path(owner, model_path: str) -> None:
    """`owner` is a data block or a modifier that has a `filepath`."""
    is_library = isinstance(owner, bpy.types.Library)
    # Blender keeps the path of every library relative to the main file, even if another library links it.
    base_library = None if is_library else owner.id_data.library
    reference = get_reference(owner.filepath, model_path, base_library)
    path = find_file([reference], model_path)
    if not path:
        raise ValueError(f'the file "{reference}" is missing. Put it beside the model')
    if os.path.normpath(path) == os.path.join(os.path.dirname(model_path), reference):
        return
    owner.filepath = path
    if is_library:
        owner.reload()


def is_external_file(owner) -> bool:
    if getattr(owner, "packed_file", None) or getattr(owner, "is_archive", False):
        return False
    # Blender's own node groups and brushes are linked from its installation.
    bundled_directory = os.path.join(bpy.utils.system_resource("DATAFILES"), "")
    is_bundled = os.path.normpath(bpy.path.abspath(owner.filepath)).startswith(bundled_directory)
    return owner.filepath not in ("", "<builtin>") and not is_bundled


def resolve_geometry_files(model_path: str) -> None:
    """Resolves every file that can contribute to the evaluated meshes. Raises ValueError if one is missing."""
    # Reloading a library may add further ones.
    resolved_names = set()
    while libraries := [library for library in bpy.data.libraries if library.name not in resolved_names]:
        resolved_names.add(libraries[0].name)
        if is_external_file(libraries[0]):
            resolve_file_path(libraries[0], model_path)
    blocks = [block for block in [*bpy.data.cache_files, *bpy.data.fonts, *bpy.data.volumes] if block.users > 0]
    modifiers = [modifier for owner in bpy.data.objects for modifier in owner.modifiers]
    cache_modifiers = [modifier for modifier in modifiers if modifier.type == "MESH_CACHE"]
    for owner in filter(is_external_file, blocks + cache_modifiers):
        resolve_file_path(owner, model_path)
    if missing_images := list_missing_images(list_geometry_images(), model_path):
        raise ValueError(f'the image "{missing_images[0]}" is missing or unreadable. Put it beside the model')
