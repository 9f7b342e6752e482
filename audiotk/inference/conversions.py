"""Whether the ONNX conversion of a plugin's pretrained model still matches the installed code."""

import importlib.util
import json
import site
import sys
import sysconfig
import time
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

from audiotk.files import file_digest, making, write_json
from audiotk.registry import Entry
from audiotk.source import is_framework, source_file

_STARTED = time.time()
_converted_here: dict[Path, type] = {}


def origin(entry: Entry) -> list[str]:
    """Where the entry's class would come from, found without importing it."""
    if not isinstance(entry.target, str):
        return [entry.target.__qualname__, str(source_file(entry.target))]
    module, _, _ = entry.target.partition(":")
    try:
        spec = importlib.util.find_spec(_package_of(module))
    except ValueError:  # a module that was made in memory
        spec = None
    location = spec.origin if spec else None
    return [entry.target, str(location)]


def shipped_weights(entry: Entry) -> list[str]:
    """The digest of a built-in's weights, if they ship beside its module and under its name."""
    module, _, _ = str(entry.target).partition(":")
    package, _, name = module.rpartition(".")
    path = Path(str(resources.files(package)), f"{name}.safetensors")
    return [file_digest(path)] if path.exists() else []


def record_sources(path: Path, entry: Entry, parts: Iterable[type]) -> None:
    """Note the source files behind a conversion.

    Args:
        path: The ONNX file.
        entry: The pretrained component that it was converted from.
        parts: The classes of the model's modules.
    """
    pretrained = entry.load()
    classes: set[type] = set()
    for part in (pretrained, *parts):
        classes.update(base for base in part.__mro__ if not is_framework(base.__module__))
    files = _source_files(classes)
    # A file that changed after this process began may not hold the code that it ran.
    are_unchanged = all(file.stat().st_mtime < _STARTED for file in files)
    have_sources = all(map(source_file, classes))
    is_made_in_function = "<locals>" in pretrained.__qualname__
    record = {
        "files": {str(file): file_digest(file) for file in files},
        "for_any_process": are_unchanged and have_sources and not is_made_in_function,
    }
    write_json(_record_path(path), record)
    _converted_here[path] = pretrained


def discard_if_stale(path: Path, entry: Entry) -> None:
    """Delete the ONNX file `path` if the code behind `entry` may have changed since it was made."""
    if _is_current(path, entry):  # checked before the lock too, so that a read-only cache serves
        return
    with making(path):
        if not _is_current(path, entry):
            path.unlink(missing_ok=True)


def _is_current(path: Path, entry: Entry) -> bool:
    try:
        record = json.loads(_record_path(path).read_bytes())
        if any(file_digest(Path(file)) != known for file, known in record["files"].items()):
            return False
        if record["for_any_process"]:
            return True
    except OSError, ValueError, KeyError:
        return False
    return path in _converted_here and _converted_here[path] is entry.load()


def _record_path(path: Path) -> Path:
    return path.with_suffix(".sources.json")


def _package_of(module: str) -> str:
    package, _, _ = module.partition(".")
    return package


def _source_files(classes: set[type]) -> set[Path]:
    """The loaded modules of the classes' packages, and any that are not installed, as helpers."""
    packages = {_package_of(part.__module__) for part in classes}
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    files = set()
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for `__file__` would import it.
        attributes = getattr(module, "__dict__", {})
        location = attributes.get("__file__")
        if not isinstance(location, str) or is_framework(name):
            continue
        file = Path(location)
        if not file.is_file():
            continue
        is_program = module is sys.modules.get("__main__")
        is_installed = any(file.is_relative_to(library) for library in libraries)
        is_helper = not is_program and not is_installed
        if is_helper or _package_of(name) in packages:
            files.add(file.absolute())
    return files
