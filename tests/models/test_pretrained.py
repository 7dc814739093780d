"""Every loader rejects an incomplete checkpoint. The models are tiny, with real architectures.

The `models` extra is imported inside functions, so that this module loads without it.
"""

import json
import shutil
from functools import partial

import pytest

from denograph import InputError, ModelError

pytestmark = pytest.mark.models

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "dog", "runs", "man", "red", "the"]
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
TEXT_SIZES = {**SIZES, "vocab_size": len(WORDS)}
HUB_NAME, COMMIT = "local/first-token", "0" * 40


def save_model(architecture, directory):
    import transformers as tf

    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    vision_sizes = {**SIZES, "image_size": 384, "patch_size": 32}
    model = {
        "bert": lambda: tf.BertForMaskedLM(tf.BertConfig(**TEXT_SIZES)),  # has no pooler
        "nli": lambda: tf.BertForSequenceClassification(
            tf.BertConfig(**TEXT_SIZES, id2label=labels)
        ),
        "gpt2": lambda: tf.GPT2LMHeadModel(tf.GPT2Config(n_embd=8, n_layer=1, n_head=1)),
        "t5": lambda: tf.T5ForConditionalGeneration(
            tf.T5Config(vocab_size=len(WORDS), d_model=8, d_ff=8, num_layers=1, num_heads=1)
        ),
        "vit": lambda: tf.ViTForImageClassification(tf.ViTConfig(**vision_sizes)),  # has no pooler
        "owlvit": lambda: tf.OwlViTForObjectDetection(
            tf.OwlViTConfig(text_config=TEXT_SIZES, vision_config=vision_sizes, projection_dim=8)
        ),
    }[architecture]()
    model.save_pretrained(directory)
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    tf.BertTokenizer(vocab=vocabulary, bos_token="[CLS]").save_pretrained(directory)
    if "vit" in architecture:
        processor = "OwlViTImageProcessor" if architecture == "owlvit" else "ViTImageProcessor"
        config = json.dumps({"image_processor_type": processor})
        (directory / "preprocessor_config.json").write_text(config)
    return str(directory)


def get_loader(name):
    from denograph.generators.situations.training import (
        RecognizerTrainingConfig,
        load_language_model,
    )
    from denograph.metrics.neural import compute_bertscores, compute_surprisals
    from denograph.models.detector import Detector
    from denograph.models.embedders import ImageEncoder, TextEmbedder
    from denograph.models.pair_scorers import load_pair_scorer
    from denograph.models.seq2seq import Seq2Seq

    return {
        "embedder": TextEmbedder,
        "encoder": load_pair_scorer,
        "bertscore": partial(compute_bertscores, ["a dog"], [["a dog runs"]]),
        "recognizer": lambda path: load_language_model(
            RecognizerTrainingConfig(False, path, None, 1, 1, 1, 0)
        ),
        "perplexity": partial(compute_surprisals, ["a dog"]),
        "generator": Seq2Seq,
        "image encoder": ImageEncoder,
        "detector": Detector,
    }[name]


TEXT_LOADERS = [
    *((name, "bert") for name in ("embedder", "encoder", "bertscore", "recognizer")),
    ("encoder", "nli"),
    ("perplexity", "gpt2"),
    ("generator", "t5"),
    ("detector", "owlvit"),
]


@pytest.mark.parametrize("corruption", ["missing", "reshaped"])
@pytest.mark.parametrize(("loader", "architecture"), [*TEXT_LOADERS, ("image encoder", "vit")])
def test_missing_or_reshaped_weight_is_rejected(loader, architecture, corruption, tmp_path):
    from safetensors.torch import load_file, save_file

    load = get_loader(loader)
    load(save_model(architecture, tmp_path))
    weights = load_file(path := tmp_path / "model.safetensors")
    key = next(key for key in sorted(weights) if ".0." in key)
    weight = weights.pop(key)
    if corruption == "reshaped":
        weights[key] = weight[:-1].clone()
    save_file(weights, tmp_path / "corrupt", {"format": "pt"})
    (tmp_path / "corrupt").replace(path)
    with pytest.raises(ModelError, match="lacks 1 of the weights"):
        load(str(tmp_path))


@pytest.mark.parametrize(("loader", "architecture"), TEXT_LOADERS)
def test_missing_tokenizer_files_are_rejected(loader, architecture, tmp_path):
    directory = save_model(architecture, tmp_path)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(ModelError, match="tokenizer"):
        get_loader(loader)(directory)


def test_long_text_is_scored_untruncated_or_rejected(tmp_path):
    from denograph.metrics.neural import compute_bertscores, compute_surprisals

    gpt2 = save_model("gpt2", tmp_path / "gpt2")
    assert compute_surprisals(["a " * 600], gpt2)[0][1] == 600
    with pytest.raises(InputError, match="item 2 has a text of 1,024 tokens"):
        compute_surprisals(["a", "a " * 1024], gpt2)
    with pytest.raises(InputError, match="item 1 has a text of 602 tokens"):
        compute_bertscores(["a"], [["a " * 600]], save_model("bert", tmp_path / "bert"))


@pytest.fixture
def hub_snapshot(tmp_path, monkeypatch):
    """A model with first-token pooling in a hub cache, with the hub offline."""
    from huggingface_hub import constants
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(save_model("bert", tmp_path / "plain"))
    model[1] = type(model[1])(SIZES["hidden_size"], pooling_mode="cls")
    repository = tmp_path / "cache" / f"models--{HUB_NAME.replace('/', '--')}"
    model.save(str(directory := repository / "snapshots" / COMMIT), create_model_card=False)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(COMMIT)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return directory


@pytest.mark.parametrize("loader", ["embedder", "encoder"])
@pytest.mark.parametrize("filename", ["modules.json", "1_Pooling/config.json"])
def test_unknown_pooling_is_rejected(hub_snapshot, loader, filename):
    assert get_loader("embedder")(HUB_NAME).fingerprint.endswith("-first")
    (hub_snapshot / filename).unlink()
    for name in HUB_NAME, str(hub_snapshot):
        with pytest.raises(ModelError, match=f"pooling mode .* is unknown: .*{filename}"):
            get_loader(loader)(name)


def test_hub_model_without_modules_is_mean_pooled():
    from denograph.models.pretrained import read_pooling

    assert read_pooling("distilbert/distilbert-base-uncased") == (set(), {})


def test_model_cached_as_having_no_modules_is_mean_pooled_offline(hub_snapshot):
    shutil.rmtree(hub_snapshot / "1_Pooling")
    (absent_files := hub_snapshot.parents[1] / ".no_exist" / COMMIT).mkdir(parents=True)
    (hub_snapshot / "modules.json").unlink()
    (absent_files / "modules.json").touch()
    assert not get_loader("embedder")(HUB_NAME).fingerprint.endswith("-first")
