"""Downloads spaCy's trained pipelines, which are not on PyPI, from conda-forge."""

import asyncio
import shutil
from pathlib import Path

from denograph.corpus.datasets import get_cache_directory

SPACY_MODEL_VERSION = "3.8.0"


async def _download_package(name: str, output_directory: Path) -> None:
    # Only the `training` extra installs rattler, and a cached pipeline does not need it.
    from rattler import Gateway
    from rattler.networking import Client
    from rattler.package_streaming import download_and_extract

    spec = f"spacy-model-{name}={SPACY_MODEL_VERSION}"
    records = await Gateway().query(["conda-forge"], ["noarch"], [spec], recursive=False)
    record = records[0][-1]
    await download_and_extract(Client(), record.url, output_directory, record.sha256)


def fetch_spacy_model(name: str) -> str:
    """Download and verify a spaCy pipeline, unless it is in the cache directory.

    Args:
        name: A pipeline's package name, such as "en_core_web_sm".

    Returns:
        The directory to pass to `spacy.load`.
    """
    directory = get_cache_directory() / "models" / name
    if not directory.exists():
        staging_directory = directory.with_suffix(".part")
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.parent.mkdir(parents=True, exist_ok=True)
        asyncio.run(_download_package(name, staging_directory))
        staging_directory.rename(directory)
    return str(directory / "site-packages" / name / f"{name}-{SPACY_MODEL_VERSION}")
