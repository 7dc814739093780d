"""Editors, mocks and documentation tools read signatures at run time."""

import inspect

import pytest

import denograph
from denograph import generators, metrics, retrieval, similarity


@pytest.mark.parametrize("package", [denograph, generators, metrics, retrieval, similarity])
def test_public_signatures_can_be_inspected(package):
    exports = [getattr(package, name) for name in package.__all__]
    methods = [
        member
        for exported_class in filter(inspect.isclass, exports)
        for name, member in inspect.getmembers(exported_class)
        if name == "__init__" or not name.startswith("_")
    ]
    assert list(map(inspect.signature, filter(inspect.isfunction, exports + methods)))
