"""Install the OpenMMLab stack, with mmcv's ops compiled for the installed torch."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

from mmaerial.cli.mmcv_build import patch_sources
from mmaerial.errors import InputError

MMCV = "onedl-mmcv==2.3.6"
# Installed without their dependencies, which the `train` extra lists: imaug, which mmdet imports,
# would otherwise downgrade OpenCV and numpy.
MMDET = "onedl-mmdetection==3.5.1", "imaug==0.4.3"
_CHECK_OPS = """
import torch, mmcv.ops
box = torch.ones(1, 5, device="cuda" if torch.cuda.is_available() else "cpu")
assert mmcv.ops.box_iou_rotated(box, box).item() > 0.99
"""


def install_stack() -> None:
    # An environment that uv created has no pip.
    subprocess.run([sys.executable, "-m", "ensurepip"], stdout=subprocess.DEVNULL, check=False)
    requirements = [line.partition(";") for line in metadata.requires("mmaerial") or ()]
    print("Installing torch and MMRotate, if they are missing.", flush=True)
    train_extra = [name.strip() for name, _, marker in requirements if "train" in marker]
    _run_pip("install", "--no-warn-conflicts", *train_extra)
    _run_pip("install", "--no-deps", *MMDET)
    if not _check_ops():
        wheel = build_mmcv_wheel()
        _run_pip("uninstall", "--yes", "--quiet", "mmcv", "mmcv-lite", "onedl-mmcv")
        _run_pip("install", "--no-deps", str(wheel))
        if not _check_ops():
            raise InputError(
                f"{wheel} is installed, but its ops fail; run `python -c 'import mmcv.ops'` for "
                "the cause, and delete the file to build it again"
            )
    print("mmcv's ops are installed and work.")


def build_mmcv_wheel() -> Path:
    """Return a wheel for this Python, torch and GPU from the user's cache, building it once."""
    import torch
    from platformdirs import user_cache_path
    from torch.utils.cpp_extension import CUDA_HOME

    with_cuda = torch.cuda.is_available() or os.getenv("FORCE_CUDA") == "1"
    if with_cuda and CUDA_HOME is None:
        raise InputError(
            f"a GPU is present but nvcc is not: install the CUDA {torch.version.cuda} toolkit, "
            "or set CUDA_VISIBLE_DEVICES= to build for the CPU only"
        )
    target = "cpu"
    if with_cuda:
        devices = range(torch.cuda.device_count())
        capabilities = sorted({torch.cuda.get_device_capability(index) for index in devices})
        detected = " ".join(f"{major}.{minor}" for major, minor in capabilities)
        target = f"cuda {os.getenv('TORCH_CUDA_ARCH_LIST', detected)}"
    key = f"{MMCV} {sysconfig.get_config_var('SOABI')} torch {torch.__version__} {target}"
    cache_directory = user_cache_path("mmaerial") / "wheels" / key.replace(" ", "_")
    if not any(cache_directory.glob("*.whl")):
        print(f"Compiling mmcv's ops for torch {torch.__version__} ({target}).", flush=True)
        cache_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_directory) as build_directory:
            wheel = _compile_wheel(Path(build_directory))
            wheel.replace(cache_directory / wheel.name)
    return next(cache_directory.glob("*.whl"))


def _compile_wheel(build_directory: Path) -> Path:
    # An isolated build has no torch, and would silently omit the ops.
    options = "--no-build-isolation", "--no-cache-dir", "--no-deps"
    _run_pip("download", *options, "--no-binary", ":all:", "--dest", str(build_directory), MMCV)
    shutil.unpack_archive(next(build_directory.glob("*.tar.gz")), build_directory, filter="data")
    source_directory = next(build_directory.glob("*/setup.py")).parent
    patch_sources(source_directory)
    # Python's own flags request debug symbols, which double the compile time.
    environment = {name: f"{os.getenv(name, '')} -O2 -g0" for name in ("CFLAGS", "CXXFLAGS")}
    environment["MAX_JOBS"] = os.getenv("MAX_JOBS", str(os.process_cpu_count()))
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    arguments = "--wheel-dir", str(build_directory), str(source_directory)
    _run_pip("wheel", *options, *arguments, environment=environment)
    return next(build_directory.glob("*.whl"))


def _check_ops() -> bool:
    return subprocess.run([sys.executable, "-c", _CHECK_OPS], capture_output=True).returncode == 0


def _run_pip(*arguments: str, environment: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", "pip", "--quiet", *arguments]
    if subprocess.run(command, env=os.environ | (environment or {})).returncode:
        raise InputError(f"`pip {' '.join(arguments)}` failed, for the reason above")
