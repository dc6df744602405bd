"""The shape of the package: what may import what, imports inside functions included."""

import ast
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import maya_batch


def imports_in(root):
    """Each (importer, imported) pair of modules within the package at `root`."""
    files = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts): path
        for path in root.rglob("*.py")
    }

    def module(name):
        return next((each for each in (name, f"{name}.__init__") if each in files), None)

    for importer, path in files.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found = [module(alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                source = "." * node.level + (node.module or "")
                source = resolve_name(source, importer.rpartition(".")[0])
                found = [module(f"{source}.{alias.name}") or module(source) for alias in node.names]
            else:
                continue
            yield from ((importer, imported) for imported in found if imported)


def find_cycle(imports):
    """A cycle among the modules and subpackages of any one package, or None."""
    graph = defaultdict(set)
    for pair in imports:
        one, other = (name.split(".") for name in pair)
        if one != other:
            depth = next(n for n, part in enumerate(one, 1) if part != other[n - 1])
            graph[".".join(one[:depth])].add(".".join(other[:depth]))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.fixture(scope="module")
def imports():
    return list(imports_in(Path(maya_batch.__file__).parent))


def imported_by(imports, package, *, others=False):
    """The modules that `package` imports, or with `others`, that all the rest do."""
    names = (tuple(name.removeprefix("maya_batch.") for name in pair) for pair in imports)
    return {used for importer, used in names if (importer.split(".")[0] == package) != others}


def test_no_imports_form_a_cycle(imports):
    assert ("maya_batch.cli.run", "maya_batch.running.__init__") in imports
    assert find_cycle(imports) is None


def test_a_cycle_of_packages_is_found_even_where_no_modules_form_one(tmp_path):
    sources = {"a/x": "from p.b import y", "b/y": "", "b/z": "def f(): from ..a.x import g"}
    for name, source in sources.items():
        (tmp_path / "p" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "p" / f"{name}.py").write_text(source)
    assert set(find_cycle(imports_in(tmp_path / "p"))) == {"p.a", "p.b"}


def test_the_stored_format_depends_on_no_check_and_no_model(imports):
    used = imported_by(imports, "corpus")
    assert {name for name in used if name.startswith(("quality", "engines"))} == {"engines.base"}


def test_the_pipeline_imports_no_family(imports):
    used = imported_by(imports, "engines", others=True)
    assert {name for name in used if name.startswith("engines")} == {
        "engines.__init__",
        "engines.base",
        "engines.plugins",
        "engines.bounds",  # the checks allow a text the time that an engine's cap does
        "engines.cloning.clip",  # planning refuses a clip that no voice can be cloned from
        "engines.backend",  # doctor reports the device
        "engines.cuda.__init__",  # and its driver
        "engines.cuda.versions",  # and its wheels
        "engines.memory",
        "engines.hub",  # with the next two: recognisers are fetched, sized and run as engines are
        "engines.tensors",
        *(f"engines.wav2vec2.{name}" for name in ("checkpoint", "layout", "model", "sizing")),
        "engines.faults",  # no row is blamed for a failure of the device
        "engines.disk_cache",  # the last speeds are kept in the same folder
    }


def test_engines_know_nothing_of_manifests_or_shards(imports):
    used = {name.split(".")[0] for name in imported_by(imports, "engines")}
    assert used == {"engines", "errors", "seeds", "text", "voice_lists", "wording"}


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for path in Path(maya_batch.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    # Each export format offers its writer under this one name.
    assert [name for name, count in names.items() if count > 1] == ["Layout"]
