# Writes a copy of a glTF or GLB file for Blender to import. Its importer would read any path that the file names,
# include hidden nodes and every scene, and round translations to float32.
import json
import os
import pathlib
import shutil
import struct
from urllib.parse import quote, unquote

import numpy
from channel import find_file

# The magic, the version and the file's length, followed by the JSON chunk's length and type.
GLB_HEADER = struct.Struct("<4sIII4s")


def is_file_uri(uri: str) -> bool:
    return bool(uri) and not (uri.startswith("data:") and ";base64," in uri)


def resolve_uris(gltf: dict, path: str) -> None:
    """Makes the URIs absolute. Images are checked later, once it is known which ones are used."""
    for buffer in gltf.get("buffers", []):
        if is_file_uri(uri := buffer.get("uri")):
            buffer_path = find_file([unquote(uri), uri], path)
            if not buffer_path:
                raise ValueError(f'the buffer "{uri}" is missing. Put the file beside the model')
            buffer["uri"] = quote(buffer_path)
    for image in gltf.get("images", []):
        if is_file_uri(uri := image.get("uri")):
            image["uri"] = quote(pathlib.Path(os.path.dirname(path), unquote(uri)).as_posix())


def remove_hidden_meshes(gltf: dict) -> None:
    """Leaves meshes only on the visible nodes of the default scene. The other nodes remain, as they may be joints."""
    nodes = gltf.get("nodes", [])
    scenes = gltf.get("scenes")
    pending_indices = list(scenes[gltf.get("scene", 0)].get("nodes", []) if scenes else list_root_indices(nodes))
    visible_indices = set()
    while pending_indices:
        index = pending_indices.pop()
        visibility = nodes[index].get("extensions", {}).get("KHR_node_visibility", {})
        if visibility.get("visible", True) and index not in visible_indices:
            visible_indices.add(index)
            pending_indices += nodes[index].get("children", [])
    for index, node in enumerate(nodes):
        if index not in visible_indices:
            node.pop("mesh", None)
            node.pop("skin", None)
    if "KHR_node_visibility" in gltf.get("extensionsRequired", []):
        gltf["extensionsRequired"].remove("KHR_node_visibility")
        if not gltf["extensionsRequired"]:
            del gltf["extensionsRequired"]


def list_root_indices(nodes: list) -> list:
    return sorted(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", [])})


def get_linear_transform(node: dict) -> numpy.ndarray:
    if "matrix" in node:
        return numpy.reshape(node["matrix"], (4, 4)).T[:3, :3]
    x, y, z, w = node.get("rotation", [0, 0, 0, 1])
    cross_product = numpy.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation = numpy.identity(3) + 2 * w * cross_product + 2 * cross_product @ cross_product
    return rotation * node.get("scale", [1, 1, 1])


def subtract_offset(gltf: dict, offset: numpy.ndarray) -> None:
    """A node that only groups others passes its translation on to them, so that large values cancel as doubles."""
    nodes = gltf["nodes"]
    joint_indices = {index for skin in gltf.get("skins", []) for index in skin["joints"]}
    pending = [(index, offset) for index in list_root_indices(nodes)]
    while pending:
        index, parent_offset = pending.pop()
        node = nodes[index]
        source_translation = node["matrix"][12:15] if "matrix" in node else node.get("translation", [0, 0, 0])
        translation = source_translation - parent_offset
        linear_transform = get_linear_transform(node)
        if "mesh" not in node and index not in joint_indices and numpy.linalg.det(linear_transform) != 0:
            child_offset = numpy.linalg.solve(linear_transform, -translation)
            pending += [(child_index, child_offset) for child_index in node.get("children", [])]
            translation = numpy.zeros(3)
        if "matrix" in node:
            node["matrix"][12:15] = translation.tolist()
        else:
            node["translation"] = translation.tolist()


def stage_gltf(path: str, copy_path: str, offset: numpy.ndarray, omissions: set) -> str:
    with open(path, "rb") as source, open(copy_path, "wb") as copy:
        header = source.read(GLB_HEADER.size)
        is_binary = header.startswith(b"glTF")
        text = source.read(GLB_HEADER.unpack(header)[3]) if is_binary else header + source.read()
        gltf = json.loads(text.rstrip(b"\0"))
        resolve_uris(gltf, path)
        remove_hidden_meshes(gltf)
        # The importer would apply the first animation, which overrides the transforms of the model at rest.
        gltf.pop("animations", None)
        if offset.any():
            subtract_offset(gltf, offset)
        text = json.dumps(gltf).encode()
        text += b" " * (-len(text) % 4)
        if is_binary:
            file_bytes = GLB_HEADER.size + len(text) + os.path.getsize(path) - source.tell()
            copy.write(GLB_HEADER.pack(b"glTF", 2, file_bytes, len(text), b"JSON"))
        copy.write(text)
        shutil.copyfileobj(source, copy)
    return copy_path
