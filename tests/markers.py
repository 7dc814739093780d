"""A pytest plugin that derives markers, and splits the tests into two disjoint suites.

`--suite plain` selects the tests that have none of `MARKERS`, and never imports a module that
needs an extra. `--suite extended` selects all other tests.
"""

import ast
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
MARKERS = {
    "models": "needs the `cpu` or `gpu` extra (torch, FAISS) or a pretrained model",
    "neo4j": "needs a Neo4j server",
    "ray": "needs the `ray` extra",
    "browser": "needs Playwright and Chromium",
    "slow": "needs only the plain install, but does not fit the time limit of `make test`",
}
MARKER_BY_FIXTURE = {
    "neo4j_server": "neo4j",
    "new_neo4j_server": "neo4j",
    "browser": "browser",
    "ray_cluster": "ray",
    "photo_corpus": "models",
    "indexed_graph": "models",
    "create_job": "slow",  # Fault injection reruns a command in several subprocesses.
}
MARKER_BY_PACKAGE = {
    "faiss": "models",
    "playwright": "browser",
    "ray": "ray",
    "safetensors": "models",
    "sentence_transformers": "models",
    "torch": "models",
    "transformers": "models",
}


def find_imported_modules(source):
    """Yield the dotted names that the top-level import statements of `source` may load."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (f"{statement.module}.{alias.name}" for alias in statement.names)


@cache
def find_direct_imports(path):
    """Return the top-level packages, and this repository's files, that `path` imports."""
    packages, files = set(), set()
    for module in find_imported_modules(path.read_bytes()):
        parts = module.split(".")
        packages.add(parts[0])
        for length in range(1, len(parts) + 1):
            stem = ROOT.joinpath(*parts[:length])
            files.update(filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"]))
    return packages, files


@cache
def derive_file_markers(path):
    """Return the markers of every test in `path`, from what it and its conftests import."""
    conftests = (directory / "conftest.py" for directory in (path, *path.parents))
    pending = {file for file in (path, *conftests) if file.suffix == ".py" and file.is_file()}
    packages, visited = set(), set()
    while pending:
        visited.add(current := pending.pop())
        imported_packages, imported_files = find_direct_imports(current)
        packages |= imported_packages
        pending |= imported_files - visited
    return {MARKER_BY_PACKAGE[package] for package in packages & MARKER_BY_PACKAGE.keys()}


def pytest_addoption(parser):
    parser.addoption("--suite", choices=["plain", "extended"], help="default: both")
    parser.addoption(
        "--serve-from-neo4j", action="store_true", help="the explorer's server reads from Neo4j"
    )


def pytest_configure(config):
    for marker, description in MARKERS.items():
        config.addinivalue_line("markers", f"{marker}: {description}")


def pytest_ignore_collect(collection_path, config):
    is_ignored = config.getoption("suite") == "plain" and derive_file_markers(collection_path)
    return True if is_ignored else None


def pytest_itemcollected(item):
    fixtures = MARKER_BY_FIXTURE.keys() & getattr(item, "fixturenames", ())
    for marker in derive_file_markers(item.path) | {MARKER_BY_FIXTURE[name] for name in fixtures}:
        item.add_marker(marker)


def pytest_collection_modifyitems(config, items):
    if suite := config.getoption("suite"):
        suites = {"plain": [], "extended": []}
        for item in items:
            is_marked = any(map(item.get_closest_marker, MARKERS))
            suites["extended" if is_marked else "plain"].append(item)
        items[:] = suites.pop(suite)
        config.hook.pytest_deselected(items=suites.popitem()[1])
