"""The Rust twin of the import-linter contract."""

import re
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
ONLY_USERS = {"faer": "numeric", "pyo3": "bindings", "numpy": "bindings"}


def test_a_module_uses_only_those_declared_before_it():
    layers = re.findall(r"mod (\w+);", (SOURCE / "lib.rs").read_text())
    assert len(layers) > 5
    for place, layer in enumerate(layers):
        for file in [*SOURCE.glob(f"{layer}.rs"), *SOURCE.glob(f"{layer}/**/*.rs")]:
            text = file.read_text()
            assert set(re.findall(r"\bcrate::(\w*)", text)) <= set(layers[: place + 1]), file
            for library, user in ONLY_USERS.items():
                assert layer == user or f"{library}::" not in text, file
