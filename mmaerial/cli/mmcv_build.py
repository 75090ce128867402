"""Patch mmcv's source tree so that it compiles with the current torch, and in minutes."""

from pathlib import Path

# Parsing torch's headers takes most of each source file's compile time, so the files of one glob
# pattern are merged into few translation units. Files that define the same symbol need different
# units: each listed group is a unit, and the remaining files are the last one.
_TRANSLATION_UNITS = {
    "*.cpp": [["pybind"]],
    "cpu/*.cpp": [["bezier_align"], ["roi_align"], ["roi_align_rotated"]],
    "cuda/*.cu": [
        ["box_iou_quadri_cuda", "nms_cuda", "roiaware_pool3d_cuda"],
        ["box_iou_rotated_cuda", "correlation_cuda", "roipoint_pool3d_cuda"],
        ["nms_quadri_cuda", "chamfer_distance_cuda", "voxelization_cuda"],
        ["nms_rotated_cuda", "carafe_naive_cuda", "stack_ball_query_cuda"],
        ["convex_iou", "carafe_cuda", "scatter_points_cuda", "upfirdn2d_kernel"],
        ["min_area_polygons", "line_nms_cuda", "fused_bias_leakyrelu_cuda"],
        ["bias_act_cuda"],
        ["filtered_lrelu"],
        ["sparse_indice", "sparse_maxpool", "sparse_reordering"],
        ["fused_spconv_ops_cuda", "sparse_pool_ops_cuda", "spconv_ops_cuda"],
    ],
}


def patch_sources(source_directory: Path) -> None:
    """Select C++20, which torch's headers require, and merge the translation units."""
    setup_script = source_directory / "setup.py"
    setup_script.write_bytes(setup_script.read_bytes().replace(b"c++17", b"c++20"))
    for pattern, groups in _TRANSLATION_UNITS.items():
        paths = sorted((source_directory / "mmcv/ops/csrc/pytorch").glob(pattern))
        remaining = {path.stem: path for path in paths}
        units = [[remaining.pop(stem) for stem in group] for group in groups]
        for unit in (*units, list(remaining.values())):
            _merge_files(unit)


def _merge_files(paths: list[Path]) -> None:
    """Replace `paths` by one file that includes them all. setup.py compiles by file suffix."""
    included = [path.rename(path.with_suffix(".inc")) for path in paths]
    # psamask defines `min` and `max` as macros, which would break the next file's headers.
    lines = [f'#include "{path.name}"\n#undef min\n#undef max\n' for path in included]
    paths[0].write_text("".join(lines))
