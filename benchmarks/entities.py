"""Measure the reader's recall of the head nouns of Flickr30k Entities phrases."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import typer

import denograph
from denograph.evaluation.datasets.flickr_entities import BoxedCaption, read_entities

# Flickr30k Entities annotates these as phrases too, but they have no head noun.
_PRONOUNS = set(
    "he she it they him her them one other others another something that which who what there "
    "both some each all this himself herself themselves everyone".split()
)


def _load_captions(data_directory: Path, split: str) -> list[BoxedCaption]:
    names = (
        (data_directory / "flickr30k/multi30k/image_splits" / f"{split}_images.txt")
        .read_text()
        .split()
    )
    stems = {name.removesuffix(".jpg") for name in names}
    captions_by_image = read_entities(
        data_directory / "flickr30k_entities/annotations.tar.gz", stems
    )
    return [caption for captions in captions_by_image.values() for caption in captions]


def _iterate_heads(caption: BoxedCaption) -> Iterator[tuple[int, str, str]]:
    """Yield the end offset of each mention's last word, that word, and the mention's type."""
    for mention in caption.mentions:
        prefix = caption.text[: mention.end]
        yield len(prefix.rstrip(" .,'\"")), prefix.split()[-1].lower(), mention.type


def main(data_directory: Path, split: str = "val") -> None:
    captions = _load_captions(data_directory, split)
    phrase_counts: Counter[str] = Counter()
    miss_counts: Counter[str] = Counter()
    missed_words: Counter[str] = Counter()
    readings = denograph.read_many(caption.text for caption in captions)
    for caption, reading in zip(captions, readings, strict=True):
        spans = [entity.span for entity in reading.entities]
        for end, word, phrase_type in _iterate_heads(caption):
            is_missed = not any(start < end <= stop for start, stop in spans)
            memberships = {
                "all": True,
                "visual": phrase_type != "notvisual",
                "noun": word not in _PRONOUNS,
            }
            for group, is_member in memberships.items():
                phrase_counts[group] += is_member
                miss_counts[group] += is_member and is_missed
            missed_words[word] += is_missed
    for group, count in phrase_counts.items():
        print(f"{group}: {1 - miss_counts[group] / count:.2%} of {count:,} phrases")
    frequent_misses = (f"{word} {count}" for word, count in missed_words.most_common(25))
    print("most missed:", ", ".join(frequent_misses))


if __name__ == "__main__":
    typer.run(main)
