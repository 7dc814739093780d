"""Write `artifacts.tar.xz` and `expected.json` with denograph 0.1.0. See README.md."""

import json
import os
import tarfile
import tempfile
from contextlib import chdir
from dataclasses import asdict
from itertools import permutations, product
from pathlib import Path
from unittest.mock import patch

import torch
import transformers
from denograph.generators.captioning.scenes import Scene
from denograph.generators.captioning.writer import Writer
from tests.bolt import running_server
from tests.gallery import THINGS, make_gallery, make_situations, picture

import denograph
from denograph.evaluation.caption_training import train_captioner
from denograph.evaluation.situation_training import train_recognizer
from denograph.generators import Captioner, SituationRecognizer
from denograph.generators.situations import sight
from denograph.models import detector
from denograph.retrieval import Searcher, index
from denograph.similarity import Entailment, TextSimilarity
from tests.test_gpu import WORDS, tokenizer

OUTPUT_DIRECTORY = Path(__file__).resolve().parent
QUERY_PHOTOS = ["photos/0.png", "photos/3.png", "photos/5.png"]
SENTENCE_PAIRS = [
    ["A dog chases a ball.", "A dog chases a box."],
    ["A man holds a red ball.", "A man holds a tent."],
    ["A cat sleeps.", "A woman sings."],
]


def write_encoders():
    layers = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    token_ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    text = layers | token_ids | {"vocab_size": len(WORDS), "max_position_embeddings": 16}
    towers = {"text_config": text, "vision_config": layers | {"image_size": 24, "patch_size": 4}}
    torch.manual_seed(0)
    models = {
        "Bert": transformers.BertModel(
            transformers.BertConfig(**text | {"max_position_embeddings": 48})
        ),
        "Siglip": transformers.SiglipModel(transformers.SiglipConfig(**towers)),
        "OwlViT": transformers.OwlViTForObjectDetection(
            transformers.OwlViTConfig(projection_dim=8, **towers)
        ),
    }
    for name, model in models.items():
        for parameter_name, parameter in model.named_parameters():
            if "norm" not in parameter_name.lower():
                # Few distinct values compress well.
                parameter.data = torch.randint_like(parameter, -2, 3) / 8
        model.save_pretrained(directory := Path("encoders", name))
        tokenizer().save_pretrained(directory)
        if name != "Bert":
            size = {"height": 24, "width": 24}
            config = {"image_processor_type": f"{name}ImageProcessor", "size": size}
            (directory / "preprocessor_config.json").write_text(json.dumps(config))


def write_graph():
    Path("photos").mkdir()
    rows = ["image,caption,split,rating"]
    for number, (left, right) in enumerate(permutations(THINGS, 2)):
        picture(left, right).resize((48, 30), 0).save(f"photos/{number}.png")
        split = "test" if number % 3 == 0 else "train"
        for caption in f"A {left} is hitting a {right}.", f"A {left}.":
            rows.append(f"{number}.png,{caption},{split},{number}")
    Path("captions.csv").write_text("\n".join(rows) + "\n")
    Path("lexicon.csv").write_text("word,hypernyms,synonyms\ntent,zorb,wigwam\n")
    graph = denograph.build("captions.csv", "graph", lexicon="lexicon.csv")
    for part in graph, graph.slice("split=test"):
        index(part, "photos", text_model="encoders/Bert", photo_model="encoders/Siglip")
    return graph


def write_heads(graph):
    nouns, verbs = ["dog", "man", "cat"], ["runs", "sleeps"]
    sentences = [f"A {noun} {verb}." for noun, verb in product(nouns, verbs)]
    pairs = list(permutations(sentences, 2))
    overlaps = [len({*first.split()} & {*second.split()}) for first, second in pairs]
    TextSimilarity(graph).fit(pairs, [2 * count - 1 for count in overlaps]).save("similarity.json")
    labels = ["neutral" if count > 1 else "contradiction" for count in overlaps]
    Entailment(graph).fit(pairs, labels).save("entailment.json")


def make_weights_periodic(captioner_directory):
    """Repeat 31 random values in each parameter, so that 10 MB compress to 2 kB."""
    writer = Writer.load(Path(captioner_directory))
    torch.manual_seed(0)
    for name, parameter in writer.network.named_parameters():
        if parameter.dim() > 1 or "bias" in name:
            period = torch.randint(-4, 5, (31,)) / 64
            parameter.data = period[torch.arange(parameter.numel()) % 31].view_as(parameter)
        else:
            parameter.data.fill_(1)
    writer.save(Path(captioner_directory))


def write_models(training_directory):
    gallery = make_gallery(training_directory)
    options = {"photos": gallery.photos, "encoder": "encoders/Siglip"}
    for name, boxes in ("show-and-tell", None), ("recap", gallery.entities):
        train_captioner(gallery.graph, name, dev=gallery.held_out, boxes=boxes, epochs=1, **options)
        make_weights_periodic(name)
    options |= {"language_model": "encoders/Bert", "side": 24, "learning_rate": 0.01}
    train_recognizer(gallery.graph, make_situations(training_directory), "recognizer", **options)


def write_neo4j_dump(graph):
    with running_server() as server, patch.dict(os.environ, server.environment):
        denograph.push(graph, name="format-1").close()
        nodes = server.run("MATCH (n) RETURN elementId(n), labels(n)[0], properties(n)")
        edges = server.run(
            "MATCH (a)-[r]->(b) RETURN elementId(a), elementId(b), type(r), properties(r)"
        )
    numbers = {element_id: number for number, (element_id, *_) in enumerate(nodes)}
    dump = {
        "nodes": [[label, properties] for _, label, properties in nodes],
        "relationships": [[numbers[start], numbers[end], *rest] for start, end, *rest in edges],
    }
    Path("neo4j.json").write_text(json.dumps(dump))


def record_search(graph, **query):
    hits = Searcher(graph).search(**query, k=3)
    return {"query": query, "hits": [[hit.image, hit.caption, hit.score] for hit in hits]}


def record_captioner(graph, name):
    captioner = Captioner(graph, name, beam=1)
    scenes = [Scene([vector]) for vector in Searcher(graph).photos.vectors(slice(2))]
    return {
        "captions": [caption.text for caption in captioner.caption(QUERY_PHOTOS)],
        "perplexity": captioner.writer.perplexity(scenes, ["A red ball is hitting a box."] * 2),
    }


def record_answers(graph):
    queries = "balls hitting boxes", "a wigwam is hitting a ball", "a green zorb", "red balls"
    selections = "split=test", "rating>3", "split=train and zorb"
    similarities = TextSimilarity(graph, head="similarity.json").predict(SENTENCE_PAIRS)
    inferences = Entailment(graph, head="entailment.json").predict(SENTENCE_PAIRS)
    situations = SituationRecognizer(graph, "recognizer").recognize(QUERY_PHOTOS)
    return {
        "denotations": {query: sorted(graph.denotation(query)) for query in queries},
        "selections": {query: sorted(graph.select(query)) for query in selections},
        "sentence_pairs": SENTENCE_PAIRS,
        "similarity": [similarity.score for similarity in similarities],
        "entailment": [inference.probabilities for inference in inferences],
        "searches": [
            record_search(graph, text="a green tent"),
            record_search(graph, text="a blue box", within="a zorb"),
            record_search(graph, text="a red ball", find="photos"),
            record_search(graph, photo="photos/3.png"),
        ],
        "slice_search": record_search(graph.slice("split=test"), text="a blue box"),
        "photos": QUERY_PHOTOS,
        "untrained_captions": [caption.text for caption in Captioner(graph).caption(QUERY_PHOTOS)],
        "captioners": {name: record_captioner(graph, name) for name in ("show-and-tell", "recap")},
        "frames": [asdict(situation.frames[0]) for situation in situations],
    }


def write_archive(root):
    def remove_metadata(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(OUTPUT_DIRECTORY / "artifacts.tar.xz", "w:xz", preset=9) as archive:
        for path in sorted(filter(Path.is_file, root.rglob("*"))):
            if path.suffix == ".json":
                path.write_text(path.read_text().replace(f"{root}/", ""))
            assert tempfile.gettempdir().encode() not in path.read_bytes(), path
            archive.add(path, path.relative_to(root), filter=remove_metadata)


def main():
    sight.DETECTOR = "encoders/OwlViT"
    detector.has_fast_bfloat16 = lambda _: False  # The recorded scores must hold on any CPU.
    with (
        tempfile.TemporaryDirectory() as root,
        tempfile.TemporaryDirectory() as training_directory,
        chdir(root),
    ):
        write_encoders()
        write_heads(graph := write_graph())
        write_models(Path(training_directory))
        write_neo4j_dump(graph)
        answers = json.dumps(record_answers(graph), indent=1)
        (OUTPUT_DIRECTORY / "expected.json").write_text(answers + "\n")
        write_archive(Path(root).resolve())


if __name__ == "__main__":
    main()
