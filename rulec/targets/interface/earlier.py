"""Finding the interface of an earlier build."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rulec.artifact import Files, Manifest
from rulec.errors import RulecError, some
from rulec.files import read_bytes, read_text
from rulec.formats.interface import Category, Input, Integers, Interface, Result
from rulec.formats.inventory import MANIFEST_SUFFIX, manifest_name
from rulec.passes.grid import Grid

_ID = rb"#define \w+_INTERFACE (0x[0-9a-f]+)"


def interface_in(folder: Path, name: str, target: str) -> Interface | None:
    """That of the files which a compilation into `folder` would replace, if there are any."""
    path = folder / manifest_name(name, target)
    if not path.is_file():
        return None
    try:
        return _interface(Manifest.read(path), folder)
    except RulecError as error:
        raise RulecError(
            f"{error}\nIt records the interface that the new files must keep. Restore it, or "
            "compile with --accept-interface (in Python, accept_interface=True) to start afresh."
        ) from None


def interface_of_build(place: Path, name: str, title: str) -> Interface | None:
    """That of a build which the user names: a folder, a target's subfolder, or a manifest."""
    target = title.partition(":")[0]
    if not place.exists():
        raise RulecError(f"{place}: does not exist; name the folder of the earlier build")
    folders = [place, place / title.replace(":", "-")]
    found = [path for each in folders for path in sorted(each.glob(f"*.{target}{MANIFEST_SUFFIX}"))]
    if place.is_file() and Manifest.read(place).target == target:
        found = [place]
    found = [path for path in found if path.name == manifest_name(name, target)][-1:] or found
    if len(found) != 1:
        others = f", only of {some([path.name for path in found])}" if found else ""
        raise RulecError(
            f"{place}: has no manifest {manifest_name(name, target)}{others}, so there is no "
            "interface to match; name a build that has this target, or compile the target apart"
        )
    return _interface(Manifest.read(found[0]), found[0].parent)


def checked_without_manifest(files: Files, folder: Path) -> Files:
    """If earlier files have lost their manifest, only a header's constant tells their interface."""
    manifest, header = files.manifest, folder / f"{files.manifest.name}.h"
    own = manifest_name(manifest.name, manifest.target)
    if manifest.interface is None or (folder / own).exists():
        return files
    present = [name for name in files if (folder / name).is_file()]
    if all(read_bytes(folder / name) == files[name] for name in present):
        return files
    lost = f"The earlier files have no manifest {own}, so their interface cannot be kept"
    if header.name in present and (found := re.search(_ID, read_bytes(header))):
        if int(found[1], 16) == manifest.interface.id:
            return files
        return replace(files, changes=(f"{lost}, and the header shows that it differs.",))
    return replace(files, warnings=(*files.warnings, f"{lost}; check the code that calls them."))


def _interface(manifest: Manifest, folder: Path) -> Interface | None:
    if manifest.interface or (
        manifest.target == "sql" and manifest.details.get("form") != "function"
    ):
        return manifest.interface
    try:
        return _inferred(manifest, folder)
    except (LookupError, TypeError, ValueError) as error:
        path = folder / manifest_name(manifest.name, manifest.target)
        raise RulecError(f"{path}: does not fit the files beside it ({error})") from None


def _inferred(manifest: Manifest, folder: Path) -> Interface:
    """The first release recorded no interface, but its manifest and C header tell nearly all."""
    signature, fixed, path = manifest.signature, manifest.fixed_point, folder / f"{manifest.name}.h"
    header = read_text(path) if path.name in manifest.files and path.is_file() else ""
    if fixed:
        categories = {
            name: [Category(label=label, code=_number(fixed.grid, q)) for label, q in pairs]
            for name, pairs in manifest.details["categories"].items()
        }
    else:
        groups = _category_groups(header, manifest.name)
        categories = dict(zip(signature.text_features, groups, strict=False))
    inputs = []
    for place, name in enumerate(signature.features):
        own = categories.get(name, [])
        is_itself = all(each.label == each.code for each in own)
        inputs.append(
            Input(
                name=name,
                kind="text"
                if name in signature.text_features
                else "number"
                if is_itself
                else "code",
                categories=tuple(own),
                axis=fixed.grid.axes[place] if fixed else None,
            )
        )
    integers = (
        None
        if fixed is None
        else Integers(
            input_type=fixed.grid.type_name,
            missing=fixed.grid.missing,
            value_scale=fixed.value_scale,
            score_scale=fixed.score_scale,
            result_bits=64 if f"typedef int64_t {manifest.name}_result_t;" in header else 32,
        )
    )
    return Interface(
        inputs=tuple(inputs),
        outputs=tuple(Result(classes=classes) for classes in signature.classes),
        integers=integers,
        rules=tuple(text for _, text in _constants(header, manifest.name, "RULE")),
    )


def _number(grid: Grid, q: int) -> float:
    return float(grid.value(0, q)) if grid.floats else q


def _category_groups(header: str, name: str) -> list[list[Category]]:
    """Each text feature's codes start again at 0."""
    groups: list[list[Category]] = []
    for code, text in _constants(header, name, "CATEGORY"):
        if code == 0:
            groups.append([])
        groups[-1].append(Category(label=text, code=code))
    return groups


def _constants(header: str, name: str, kind: str) -> Iterator[tuple[int, str]]:
    """The value and the text of each line such as `#define LOAN_RULE_K1 0 /* K1 */`."""
    pattern = rf"^#define {name.upper()}_{kind}_\w+ (\d+) /\* (.*) \*/$"
    for value, text in re.findall(pattern, header, re.MULTILINE):
        # Undo the spaces that keep a text from ending its comment.
        text = re.sub(r"(?<=\*) (?=/)|(?<=/) (?=\*)|(?<=\?) (?=\?)|(?<=\\) (?=u)", "", text)
        yield int(value), json.loads(text) if text.startswith('"') else text
