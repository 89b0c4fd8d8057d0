# Writes copies of OBJ, PLY and STL files for Blender to import. Its importers round coordinates to float32, so a model
# that is far from the origin must have an offset subtracted while its coordinates are still doubles or text.
import mmap
import os
import re
import shutil

import numpy
from channel import find_libraries
from material_libraries import stage_library

LIBRARY_PATTERN = re.compile(rb"^[ \t]*mtllib[ \t]+([^\r\n]*\S)", re.MULTILINE)
PLY_TYPES = {
    **dict.fromkeys([b"char", b"uchar", b"int8", b"uint8"], "u1"),
    **dict.fromkeys([b"short", b"ushort", b"int16", b"uint16"], "u2"),
    **dict.fromkeys([b"int", b"uint", b"int32", b"uint32"], "i4"),
    **dict.fromkeys([b"float", b"float32"], "f4"),
    **dict.fromkeys([b"double", b"float64"], "f8"),
}
# A binary STL file has an 80-byte comment, a triangle count, and 50 bytes for each triangle.
STL_HEADER_BYTES = 84
STL_TRIANGLE_BYTES = 50


def find_matches(pattern: re.Pattern, path: str) -> list:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return pattern.findall(content)


def subtract_offset(fields: list, columns, offset: numpy.ndarray) -> bytes:
    """Returns a line of `fields`, in which `columns` are x, y and z."""
    for column, value in zip(columns, offset.tolist()):
        fields[column] = b"%r" % (float(fields[column]) - value)
    return b" ".join(fields) + b"\n"


def copy_text(path: str, copy_path: str, vertex_keyword: bytes, offset: numpy.ndarray, library_lines=b"") -> None:
    """`library_lines` replace the `mtllib` statements."""
    has_offset = offset.any()
    with open(path, "rb") as source, open(copy_path, "wb") as copy:
        copy.write(library_lines)
        for line in source:
            fields = line.split()
            if has_offset and len(fields) > 3 and fields[0] == vertex_keyword:
                copy.write(subtract_offset(fields, (1, 2, 3), offset))
            elif fields[:1] != [b"mtllib"]:
                copy.write(line)


def stage_obj(path: str, copy_path: str, offset: numpy.ndarray, omissions: set) -> str:
    """Returns the path to import. That is a copy also if Blender would read any material library."""
    statements = list(dict.fromkeys(find_matches(LIBRARY_PATTERN, path)))
    # Blender also reads the library that has the model's name, even if no statement names it.
    has_implicit_library = os.path.exists(os.path.splitext(path)[0] + ".mtl")
    if not statements and not has_implicit_library and not offset.any():
        return path
    library_paths, library_omissions = find_libraries(statements, path)
    omissions.update(library_omissions)
    # The importer appends a library's path to the model's directory, even if that path is absolute.
    copy_directory = os.path.dirname(copy_path)
    staged_paths = [stage_library(library_path, copy_directory) for library_path in library_paths]
    relative_paths = [os.path.relpath(staged_path, copy_directory) for staged_path in staged_paths]
    copy_text(path, copy_path, b"v", offset, b"".join(b"mtllib %s\n" % os.fsencode(name) for name in relative_paths))
    return copy_path


def stage_stl(path: str, copy_path: str, offset: numpy.ndarray, omissions: set) -> str:
    with open(path, "rb") as file:
        triangle_count = int.from_bytes(file.read(STL_HEADER_BYTES)[-4:], "little")
    # A binary file has float32 coordinates, which the importer keeps.
    if not offset.any() or os.path.getsize(path) == STL_HEADER_BYTES + STL_TRIANGLE_BYTES * triangle_count:
        return path
    copy_text(path, copy_path, b"vertex", offset)
    return copy_path


def read_ply_header(file) -> list:
    """Returns the fields of each line that is not empty, and leaves `file` at the first element."""
    lines = []
    while (line := file.readline()) and line.strip() != b"end_header":
        lines.append(line.split())
    return list(filter(None, lines))


def stage_ply(path: str, copy_path: str, offset: numpy.ndarray, omissions: set) -> str:
    with open(path, "rb") as source:
        header = read_ply_header(source)
        header_bytes = source.tell()
        for fields in header:
            if fields[:2] == [b"comment", b"TextureFile"]:
                omissions.add(f'the texture "{os.fsdecode(b" ".join(fields[2:]))}", which Blender does not import')
        if not offset.any():
            return path
        encoding = next(fields[1] for fields in header if fields[0] == b"format")
        first_element, *declarations = [fields for fields in header if fields[0] in (b"element", b"property")]
        properties = declarations[: [*(fields[0] for fields in declarations), b"element"].index(b"element")]
        if first_element[1] != b"vertex" or any(fields[1] == b"list" for fields in properties):
            raise ValueError('expected "vertex" as the first element, without lists. Pass the file to "theia build"')
        vertex_count = int(first_element[2])
        names = [fields[2].decode("latin1") for fields in properties]

        if encoding == b"ascii":
            columns = [names.index(axis) for axis in "xyz"]
            with open(copy_path, "wb") as copy:
                source.seek(0)
                copy.write(source.read(header_bytes))
                for _ in range(vertex_count):
                    copy.write(subtract_offset(source.readline().split(), columns, offset))
                shutil.copyfileobj(source, copy)
            return copy_path

    byte_order = ">" if encoding == b"binary_big_endian" else "<"
    dtype = numpy.dtype([(name, byte_order + PLY_TYPES[fields[1]]) for name, fields in zip(names, properties)])
    if all(dtype[axis].itemsize < 8 for axis in "xyz"):
        return path
    shutil.copyfile(path, copy_path)
    vertices = numpy.memmap(copy_path, dtype, "r+", header_bytes, (vertex_count,))
    for axis, value in zip("xyz", offset):
        vertices[axis] -= value
    vertices.flush()
    return copy_path
