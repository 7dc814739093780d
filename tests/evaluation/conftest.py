import pytest


@pytest.fixture(scope="session")
def commongen_directory(tmp_path_factory):
    """Train and dev splits in CommonGen's text format: 8 concept sets with 2 references each."""
    rows = [
        (f"{noun} {verb}", f"The {noun} {verb}s in the park{ending}")
        for noun in ("dog", "cat", "man", "girl")
        for verb in ("run", "sit")
        for ending in (".", " today.")
    ]
    directory = tmp_path_factory.mktemp("commongen")
    for split in "train", "valid":
        for side, lines in zip(("src", "trg"), zip(*rows, strict=True), strict=True):
            (directory / f"{split}_{side}.txt").write_text("\n".join(lines))
    return directory
