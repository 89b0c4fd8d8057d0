# Writes copies of MTL files for Blender to import. Its importer would replace a map's path with any file of the same
# name, so each path in a copy names an empty placeholder file. The original is resolved only if the map is exported.
import os
import re
import tempfile
from dataclasses import dataclass
from typing import Optional

from channel import find_file

# These patterns accept the same map statements as cli/input/mtl.ts.
DECIMAL = rb"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
NUMERIC_OPTION = rb"(?:o|s|t|mm|bm|boost|texres)(?:[ \t]+%s){1,3}" % DECIMAL
KEYWORD_OPTION = rb"(?:blendu|blendv|cc|clamp|imfchan|type|colorspace)[ \t]+\w+"
MAP_KEYWORD = rb"(?:map_\w+|bump|norm|refl|disp|decal)"
# Captures the keyword with its options, and the path.
MAP_PATTERN = re.compile(
    rb"[ \t]*(%s[ \t]+(?:-(?:%s|%s)[ \t]+)*)(.*\S)" % (MAP_KEYWORD, NUMERIC_OPTION, KEYWORD_OPTION), re.IGNORECASE
)


@dataclass(frozen=True)
class MapReference:
    path: str
    library_path: str

    def resolve_path(self, model_path: str) -> Optional[str]:
        return find_file([self.path, strip_comment(self.path)], model_path, self.library_path)


placeholder_names_by_reference = {}
references_by_placeholder_name = {}


def strip_comment(text: str) -> str:
    return re.sub(r"(^|[ \t])#.*", "", text).rstrip(" \t")


def get_map_reference(image_path: str) -> Optional[MapReference]:
    """Returns None unless `image_path` is the path of a placeholder."""
    return references_by_placeholder_name.get(os.path.basename(image_path))


def create_placeholder(reference: MapReference, directory: str) -> str:
    """Returns its path. The file exists so that Blender creates one image for all maps that share `reference`."""
    new_name = f"theia-placeholder-{len(placeholder_names_by_reference)}"
    name = placeholder_names_by_reference.setdefault(reference, new_name)
    references_by_placeholder_name[name] = reference
    path = os.path.join(directory, name)
    open(path, "wb").close()
    return path


def stage_library(library_path: str, work_directory: str) -> str:
    """Returns the path of the copy, which is in a new subdirectory of `work_directory`."""
    directory = tempfile.mkdtemp(dir=work_directory)
    copy_path = os.path.join(directory, "library.mtl")
    with open(library_path, "rb") as source, open(copy_path, "wb") as copy:
        for line in source.read().splitlines():
            if match := MAP_PATTERN.match(line):
                reference = MapReference(os.fsdecode(match[2]), library_path)
                if not strip_comment(reference.path):
                    continue
                line = match[1] + os.fsencode(create_placeholder(reference, directory))
            copy.write(line + b"\n")
    return copy_path
