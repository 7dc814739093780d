"""Compare a Flickr30k graph with the Illinois graph's phrase counts and the paper's nPMI table."""

from pathlib import Path

import numpy as np
import typer

import denograph

ILLINOIS_IMAGE_COUNT = 25_381
# The published nPMI of each phrase with "play football".
PUBLISHED_NPMI = {
    "tackle person": 0.623,
    "hold football": 0.597,
    "run down field": 0.545,
    "wear white jersey": 0.519,
}
_EXCLUDED_WORDS = set(
    "be do have there that who one i me my you your he him his himself she her herself it its "
    "itself we us our they them their themselves".split()
)


def main(data_directory: Path, graph: str) -> None:
    open_graph = denograph.open(graph)
    for phrase, published in PUBLISHED_NPMI.items():
        npmi = open_graph.npmi("play football", phrase)
        print(f"{phrase:20} paper {published:.3f}, denograph {npmi:.3f}")
    lines = (data_directory / "illinois/phrase_counts.tsv").read_text().splitlines()[1:]
    illinois_counts = {
        text: int(count)
        for text, count in (line.split("\t") for line in lines)
        if int(count) >= 50
        and _EXCLUDED_WORDS.isdisjoint(text.split())
        and text.split()[-1] != "wear"
    }
    texts = list(illinois_counts)
    counts = np.array([len(open_graph.denotation(text)) for text in texts])
    expected = (
        np.array(list(illinois_counts.values())) * open_graph.manifest.images / ILLINOIS_IMAGE_COUNT
    )
    log_counts, is_nonempty = np.log1p([counts, expected]), counts > 0
    print(f"{is_nonempty.mean():.1%} of {len(counts)} phrases describe some image")
    print(f"Pearson on log counts: {np.corrcoef(log_counts[:, is_nonempty])[0, 1]:.3f} over those")
    print(f"Pearson on log(1 + count): {np.corrcoef(log_counts)[0, 1]:.3f} over all")
    for row in np.argsort(-np.abs(log_counts[0] - log_counts[1]))[:60]:
        print(f"{texts[row]:32} Illinois, scaled {expected[row]:6.0f}  denograph {counts[row]:6}")


if __name__ == "__main__":
    typer.run(main)
