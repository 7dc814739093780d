"""The sample corpus, and the public corpora that can be downloaded by name."""

import os
from dataclasses import dataclass
from pathlib import Path

from denograph.errors import InputError

SAMPLE = Path(__file__).with_name("sample.tsv")


@dataclass(frozen=True)
class DownloadableCorpus:
    """A public corpus that `denograph.load` can download.

    Attributes:
        terms: The licence and citation notice, which is logged before the download.
        url: The base URL of the files. `DENOGRAPH_MIRROR` overrides it.
        sha256: The checksum of each file, by its path relative to `url`.
    """

    terms: str
    url: str
    sha256: dict[str, str]


DATASETS = {
    "flickr30k": DownloadableCorpus(
        terms=(
            "Licence: Flickr30k (Young et al. 2014) is for non-commercial research and "
            "education only. This is its train split, as Multi30k (Elliott et al. 2016) "
            "publishes it. Please cite both."
        ),
        url=(
            "https://raw.githubusercontent.com/multi30k/dataset/"
            "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task2/"
        ),
        sha256={
            "image_splits/train_images.txt": (
                "97ee57e160a46c7d0e75298ebf57967e1245698a6f8806436ff07e61d1a41221"
            ),
            "raw/train.1.en.gz": "a0e057f07a9733199c0d755d77f6d583dc6f40a3180734b1130a216e2fdf3a3b",
            "raw/train.2.en.gz": "d79dd70a9eafb2d1fe40151621278c4ae69b3c148c5052a53d7c7a41bf3ba023",
            "raw/train.3.en.gz": "86e16fdcc699bcb6bca0f87c3cf1051f7de5ee3674dd588cedc5200194282749",
            "raw/train.4.en.gz": "3771b84e010ad6197806d2a1188cb07c12149e3e0d178dd5966dee5763733686",
            "raw/train.5.en.gz": "73988689307fe836994eae59735dc840c15da9775455fa76e6ed22606a042a91",
        },
    )
}


def get_cache_directory() -> Path:
    """Return `DENOGRAPH_CACHE` if it is set, or else the platform's user cache directory."""
    from platformdirs import user_cache_path  # keeps `import denograph` fast

    return Path(os.environ.get("DENOGRAPH_CACHE") or user_cache_path("denograph"))


def get_cached_graph_path(name: str) -> Path:
    """Return the directory in which `denograph.load` builds a data set's graph.

    Args:
        name: A key of `DATASETS`.

    Returns:
        A path in the cache directory, which may not exist.
    """
    return get_cache_directory() / f"{name}.graph"


def get_dataset(name: str) -> DownloadableCorpus:
    """Return the download details of a data set.

    Args:
        name: A key of `DATASETS`.

    Raises:
        InputError: If `name` is unknown.
    """
    if name not in DATASETS:
        raise InputError(f"unknown data set {name!r}; the data sets are {', '.join(DATASETS)}")
    return DATASETS[name]


def download_dataset(name: str) -> Path:
    """Download the files of a data set that are not cached, and verify all of them.

    Args:
        name: A key of `DATASETS`.

    Returns:
        The cache directory that holds the files.

    Raises:
        InputError: If `name` is unknown, a download fails, or a file fails its checksum.
    """
    import pooch  # slow to import, and needed only for a download

    dataset = get_dataset(name)
    base_url = (os.environ.get("DENOGRAPH_MIRROR") or dataset.url).rstrip("/") + "/"
    cache = pooch.create(get_cache_directory() / name, base_url, registry=dict(dataset.sha256))
    pooch.get_logger().setLevel("WARNING")
    for relative_path in dataset.sha256:
        url = base_url + relative_path
        try:
            cache.fetch(relative_path)
        except ValueError as error:
            raise InputError(f"{url} fails its checksum, so it was discarded") from error
        except OSError as error:
            cause = getattr(getattr(error, "response", None), "status_code", type(error).__name__)
            raise InputError(
                f"cannot download {url} ({cause}). Check the network, or set DENOGRAPH_MIRROR"
            ) from error
    return Path(cache.abspath)
