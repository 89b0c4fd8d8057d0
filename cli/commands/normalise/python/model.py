# Loads and measures a model. Blender stores coordinates as float32, so positions in the world are computed here.
import numpy
from importers import find_importer, import_file
from references import resolve_geometry_files
from rendered_meshes import MeshInstance, list_rendered_meshes

# Coordinates of more than this many times a model's size spend four of float32's 24 bits on its position.
MAX_DISTANCE_IN_SIZES = 16
# Rounding is rejected if its step exceeds this fraction of the side of a triangle with the mean area.
MAX_RELATIVE_ROUNDING = 1 / 64


def read_triples(collection, attribute: str, dtype) -> numpy.ndarray:
    values = numpy.empty(3 * len(collection), dtype)
    collection.foreach_get(attribute, values)
    return values.reshape(-1, 3)


def is_far_from_origin(bounds_min: numpy.ndarray, bounds_max: numpy.ndarray) -> bool:
    return numpy.abs(bounds_min + bounds_max).max() / 2 > MAX_DISTANCE_IN_SIZES * (bounds_max - bounds_min).max()


def center_vertices(instance: MeshInstance, positions: numpy.ndarray) -> None:
    """Moves a large common offset from `positions` into the world matrix. That subtraction is exact in float32."""
    if is_far_from_origin(positions.min(axis=0), positions.max(axis=0)):
        local_origin = positions[0].copy()
        positions -= local_origin
        instance.mesh.vertices.foreach_set("co", positions.ravel())
        instance.world_matrix[:3, 3] += instance.world_matrix[:3, :3] @ local_origin


class Model:
    """A copy of each rendered mesh, with its pose and modifiers applied, and the model's bounds and centroid."""

    def __init__(self, path: str, work_directory: str, offset: numpy.ndarray):
        """`offset` is subtracted before Blender reads the file, and is then restored in the world matrices."""
        self.omissions = set()
        applied_offset = import_file(path, work_directory, offset, self.omissions)
        resolve_geometry_files(path)
        self.instances = list_rendered_meshes()
        self.bounds_min = numpy.full(3, numpy.inf)
        self.bounds_max = numpy.full(3, -numpy.inf)
        self.triangle_count = 0
        # The sums over all triangles of twice the area, and of the centroid weighted by that.
        self.weight_sum = 0.0
        self.weighted_centroid_sum = numpy.zeros(3)
        for instance in self.instances:
            instance.world_matrix[:3, 3] += applied_offset
            self.measure_instance(instance)
        self.extent = self.bounds_max - self.bounds_min
        self.size = float(self.extent.max())
        self.bounds_center = (self.bounds_min + self.bounds_max) / 2

    def measure_instance(self, instance: MeshInstance) -> None:
        mesh, world_matrix = instance.mesh, instance.world_matrix
        mesh.calc_loop_triangles()
        corner_indices = read_triples(mesh.loop_triangles, "vertices", numpy.int32)
        local_positions = read_triples(mesh.vertices, "co", numpy.float32)
        center_vertices(instance, local_positions)
        corners = (local_positions @ world_matrix[:3, :3].T + world_matrix[:3, 3])[corner_indices]
        normals = numpy.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        weights = numpy.linalg.norm(normals, axis=1)
        self.bounds_min = numpy.minimum(self.bounds_min, corners.min(axis=(0, 1)))
        self.bounds_max = numpy.maximum(self.bounds_max, corners.max(axis=(0, 1)))
        self.triangle_count += len(corners)
        self.weight_sum += weights.sum()
        self.weighted_centroid_sum += weights @ corners.mean(axis=1)

    def get_surface_centroid(self) -> numpy.ndarray:
        return self.weighted_centroid_sum / self.weight_sum


def check_rounding(model: Model) -> None:
    step = numpy.spacing(numpy.float32(numpy.abs(model.bounds_center).max()))
    if step > MAX_RELATIVE_ROUNDING * numpy.sqrt(model.weight_sum / model.triangle_count):
        raise ValueError(
            f"the model is so far from the origin that Blender's importer rounds its coordinates to {step:g} units. "
            "Export it near the origin, or as OBJ or PLY"
        )


def read_model(path: str, work_directory: str) -> Model:
    model = Model(path, work_directory, numpy.zeros(3))
    if model.instances and is_far_from_origin(model.bounds_min, model.bounds_max):
        importer, _ = find_importer(path)
        if importer.stage:
            model = Model(path, work_directory, model.bounds_center)
        elif importer.rounds_doubles:
            check_rounding(model)
    # The negated comparison also rejects NaN.
    if not model.weight_sum > 0:
        raise ValueError("the model renders no surface, or has coordinates that are not finite. Export it again")
    return model


def load_model(path: str, work_directory: str) -> Model:
    """Resets Blender, which invalidates the meshes of any earlier model."""
    try:
        return read_model(path, work_directory)
    except Exception as error:
        # An operator's error is a traceback, whose last line before the location gives the cause.
        lines = [line for line in str(error).splitlines() if line and not line.startswith("Location")]
        cause = lines[-1] if lines else repr(error)
        raise ValueError(f"{path}: {cause}") from error
