# Imports a model of any format into an empty Blender.
import os
import re
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Callable, Optional
from urllib.parse import unquote

import bpy
import numpy
from bpy_extras import image_utils
from gltf_source import stage_gltf
from mesh_sources import find_matches, stage_obj, stage_ply, stage_stl

# The glTF importer of Blender 3 uses this alias, which NumPy 1.24 removed.
if "bool" not in vars(numpy):
    numpy.bool = bool


@dataclass
class Importer:
    # The first that this version of Blender has is used. Version 4 removed the Python importers of OBJ, PLY and STL
    # one by one, and version 5 removed COLLADA.
    operators: list
    # Takes the model's path, a path for a copy, an offset to subtract and a set of omissions, and returns the path to
    # import. The original's path means that the file stores float32 or that the offset is zero.
    stage: Optional[Callable] = None
    is_y_up: bool = False
    # Whether the file may have double-precision coordinates that `stage` cannot protect from rounding.
    rounds_doubles: bool = False
    options: dict = field(default_factory=dict)


# A packed image no longer tells which file it came from.
GLTF_IMPORTER = Importer(["import_scene.gltf"], stage_gltf, is_y_up=True, options={"import_pack_images": False})
IMPORTERS = {
    ".fbx": Importer(["import_scene.fbx", "wm.fbx_import"], rounds_doubles=True),
    ".dae": Importer(["wm.collada_import"], rounds_doubles=True),
    ".blend": Importer(["wm.open_mainfile"]),
    ".glb": GLTF_IMPORTER,
    ".gltf": GLTF_IMPORTER,
    ".obj": Importer(["wm.obj_import", "import_scene.obj"], stage_obj, is_y_up=True),
    ".ply": Importer(["wm.ply_import", "import_mesh.ply"], stage_ply),
    ".stl": Importer(["wm.stl_import", "import_mesh.stl"], stage_stl),
}
COLLADA_IMAGE_PATTERN = re.compile(rb"<image\b[^>]*>\s*<init_from>(?:\s*<ref>)?\s*([^<]*[^<\s])")


def get_extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def find_importer(path: str) -> tuple:
    """Returns the `Importer` for `path`, and its operator."""
    extension = get_extension(path)
    importer = IMPORTERS.get(extension, Importer([]))
    for qualified_name in importer.operators:
        module_name, operator_name = qualified_name.split(".")
        module = getattr(bpy.ops, module_name)
        if operator_name in dir(module):
            return importer, getattr(module, operator_name)
    raise ValueError(f'this Blender has no importer for "{extension}" files. Export the model as FBX or glTF')


@contextmanager
def disable_fbx_image_search(model_path: str):
    """Even with `use_image_search=False`, the importer replaces a missing image with a same-named one."""
    load_image = image_utils.load_image

    def load_exact_image(path: str, dirname: str = "", **_options):
        # The importer treats an absolute "RelativeFilename" as relative, by removing its leading slash.
        absolute_path = os.fsencode("/" + path.removeprefix(os.path.join(dirname, "")))
        fbx_property = b"RelativeFilenameS" + len(absolute_path).to_bytes(4, "little") + absolute_path
        if find_matches(re.compile(re.escape(fbx_property)), model_path):
            path = os.fsdecode(absolute_path)
        return load_image(os.path.join(dirname, path), place_holder=True, ncase_cmp=False)

    image_utils.load_image = load_exact_image
    try:
        yield
    finally:
        image_utils.load_image = load_image


def import_file(path: str, work_directory: str, offset: numpy.ndarray, omissions: set) -> numpy.ndarray:
    """Subtracts `offset`, which is in Blender's axes, if the format allows that. Returns what it has subtracted."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    importer, operator = find_importer(path)
    x, y, z = offset
    source_offset = numpy.array([x, z, -y]) if importer.is_y_up else offset
    # Importers name objects after the file.
    copy_path = os.path.join(work_directory, os.path.basename(path))
    import_path = importer.stage(path, copy_path, source_offset, omissions) if importer.stage else path
    with disable_fbx_image_search(path) if get_extension(path) == ".fbx" else nullcontext():
        operator(filepath=import_path, **importer.options)
    return numpy.zeros(3) if import_path == path else offset


def list_dropped_images(path: str) -> list:
    """Returns the missing images for which the importer leaves no placeholder, as COLLADA's does."""
    if get_extension(path) != ".dae":
        return []
    uris = find_matches(COLLADA_IMAGE_PATTERN, path)
    references = [unquote(os.fsdecode(uri)).removeprefix("file://") for uri in uris]
    return [name for name in references if not os.path.isfile(os.path.join(os.path.dirname(path), name))]
