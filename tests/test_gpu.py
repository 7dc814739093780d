"""Compare each workload on CUDA with the CPU, using small random models: `pytest -m gpu`.

Each test also compares the CPU with itself, so that the test code runs on machines without a GPU.
"""

import json
from functools import partial
from itertools import permutations

import numpy as np
import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from denograph.evaluation.caption_training import train_captioner
from denograph.evaluation.concept_training import train_concepts
from denograph.evaluation.situation_training import train_recognizer
from denograph.generators import Captioner, ConceptGenerator, SituationRecognizer
from denograph.models.embedders import PhotoEmbedder, TextEmbedder
from denograph.models.training import Trainer
from denograph.retrieval import index
from denograph.retrieval.faiss_index import FaissIndex, import_faiss
from tests.synthetic_photos import SHAPES, create_photo_corpus, draw_photo

CUDA = pytest.param(
    "cuda",
    marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")],
)
SPECIAL_TOKENS = {"pad": "<pad>", "unk": "<unk>", "cls": "<s>", "sep": "</s>", "mask": "<mask>"}
VOCABULARY = [*SPECIAL_TOKENS.values(), *" ".join([*SHAPES, "a is hit hitting ."]).split()]
LAYER_CONFIG = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def create_tokenizer():
    token_ids = {token: token_id for token_id, token in enumerate(VOCABULARY)}
    tokenizer = Tokenizer(models.WordLevel(token_ids, "<unk>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 2), ("</s>", 3)]
    )
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        bos_token="<s>",
        eos_token="</s>",
        model_max_length=512,
        **{f"{name}_token": token for name, token in SPECIAL_TOKENS.items()},
    )


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """A directory with the randomly initialized models Bert, Siglip, OwlViT and Bart."""
    directory = tmp_path_factory.mktemp("gpu")
    token_config = {
        "vocab_size": len(VOCABULARY),
        "eos_token_id": 3,
        "pad_token_id": 0,
        "bos_token_id": 2,
    }
    tower_configs = {
        "text_config": LAYER_CONFIG | token_config,
        "vision_config": LAYER_CONFIG | {"image_size": 256, "patch_size": 32},
    }
    stack_config = {
        f"{stack}_{key}": size
        for stack in ("encoder", "decoder")
        for key, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
    }
    torch.manual_seed(0)
    for name, model in {
        "Bert": hf.BertModel(
            hf.BertConfig(attention_probs_dropout_prob=0, **LAYER_CONFIG, **token_config)
        ),
        "Siglip": hf.SiglipModel(hf.SiglipConfig(**tower_configs)),
        "OwlViT": hf.OwlViTForObjectDetection(hf.OwlViTConfig(projection_dim=32, **tower_configs)),
        "Bart": hf.BartForConditionalGeneration(
            hf.BartConfig(
                d_model=32, decoder_start_token_id=3, init_std=0.3, **stack_config, **token_config
            )
        ),
    }.items():
        model.save_pretrained(directory / name)
        create_tokenizer().save_pretrained(directory / name)
        preprocessor_config = {
            "image_processor_type": f"{name}ImageProcessor",
            "size": {"height": 256, "width": 256},
        }
        (directory / name / "preprocessor_config.json").write_text(json.dumps(preprocessor_config))
    return directory


@pytest.fixture(scope="module")
def random_photo_corpus(model_directory):
    """A photo corpus that is indexed with the random models."""
    photo_corpus = create_photo_corpus(model_directory / "photo_corpus")
    index(
        photo_corpus.graph,
        photo_corpus.photos,
        text_model=model_directory / "Bert",
        photo_model=model_directory / "Siglip",
    )
    return photo_corpus


@pytest.fixture(params=["cpu", CUDA])
def run_on_devices(request, monkeypatch, model_directory):
    """A function that yields `workload(device)` for the CPU, then for the device under test."""
    monkeypatch.setattr(
        "denograph.generators.situations.features.DETECTOR_MODEL", str(model_directory / "OwlViT")
    )

    def run_workload(workload):
        for device in "cpu", request.param:
            monkeypatch.setenv("DENOGRAPH_DEVICE", device)
            yield workload(device)

    return run_workload


def test_embedding(model_directory, run_on_devices):
    def embed_shapes(_):
        text_embedder = TextEmbedder(str(model_directory / "Bert"))
        photo_embedder = PhotoEmbedder(str(model_directory / "Siglip"))
        pixels = [photo_embedder.preprocess_photo(draw_photo(shape)) for shape in SHAPES] * 100
        return np.vstack(
            [
                text_embedder.embed_texts([*SHAPES]),
                photo_embedder.embed_texts([*SHAPES]),
                photo_embedder.embed_photos(pixels),
            ]
        )

    cosines = np.multiply(*run_on_devices(embed_shapes)).sum(1)
    assert cosines.min() > 0.98


def test_faiss(run_on_devices):
    vectors = np.random.default_rng(0).normal(size=(500, 32)).astype(np.float32)

    def search_neighbours(device):
        if device == "cuda" and not import_faiss().get_num_gpus():
            pytest.skip("FAISS is from the `cpu` extra")
        faiss_index, queries = FaissIndex.from_batches([vectors.copy()], 500), vectors[:9] / 10
        assert (faiss_index._gpu_index is not None) == (device == "cuda")
        candidate_rows = np.arange(0, 500, 7)
        return faiss_index.search(queries, 5)[1], faiss_index.search(queries, 5, candidate_rows)[1]

    np.testing.assert_array_equal(*run_on_devices(search_neighbours))


def test_generation(model_directory, random_photo_corpus, run_on_devices):
    def generate_sentence(_):
        generator = ConceptGenerator(random_photo_corpus.graph, model_directory / "Bart")
        (result,) = generator.generate([["ball", "tent"]])
        return [caption.text for caption in result.captions], result.missing

    expected, actual = run_on_devices(generate_sentence)
    assert actual == expected and actual[0]


def test_captioning(random_photo_corpus, run_on_devices):
    photo = draw_photo("red ball", "green tent")
    expected, actual = run_on_devices(
        lambda _: Captioner(random_photo_corpus.graph).caption(photo)[0].text
    )
    assert actual == expected and "hitting" in actual


def run_concept_training(model_directory, photo_corpus, _swig, output_directory):
    data_directory = output_directory.parent
    for name in "train_src", "valid_src", "train_trg", "valid_trg":
        pairs = permutations(SHAPES, 2)
        lines = [f"{a} hit {b}" if "src" in name else f"A {a} is hitting a {b} ." for a, b in pairs]
        (data_directory / f"{name}.txt").write_text("\n".join(lines))
    return train_concepts(
        photo_corpus.graph,
        data_directory,
        output_directory,
        model=model_directory / "Bart",
        epochs=1,
    )


def run_captioner_training(_model_directory, photo_corpus, _swig, output_directory, *, has_boxes):
    options = {
        "dev": photo_corpus.held_out,
        "boxes": has_boxes and photo_corpus.entities,
        "epochs": 1,
    }
    train_captioner(photo_corpus.graph, output_directory, **options)
    finetuned = output_directory.with_name("finetuned")
    train_captioner(
        photo_corpus.graph, finetuned, start=output_directory, rewards=["smatch"], **options
    )
    return (
        Captioner(photo_corpus.graph, finetuned).caption(draw_photo("red ball"))[0].text is not None
    )


def run_recognizer_training(
    model_directory, photo_corpus, swig_dataset, output_directory, *, is_recurrent
):
    options = {"language_model": model_directory / "Bert", "side": 256, "epochs": 1}
    train_recognizer(
        photo_corpus.graph, swig_dataset, output_directory, recurrent=is_recurrent, **options
    )
    recognizer = SituationRecognizer(photo_corpus.graph, output_directory)
    return recognizer.recognize(draw_photo("red ball"))[0].verb


@pytest.mark.parametrize(
    "run_training",
    [
        pytest.param(run_concept_training, id="concepts"),
        pytest.param(partial(run_captioner_training, has_boxes=False), id="show and tell"),
        pytest.param(partial(run_captioner_training, has_boxes=True), id="recap"),
        pytest.param(partial(run_recognizer_training, is_recurrent=False), id="frame"),
        pytest.param(partial(run_recognizer_training, is_recurrent=True), id="recurrent"),
    ],
)
def test_training_step(
    model_directory,
    random_photo_corpus,
    swig_dataset,
    run_on_devices,
    run_training,
    monkeypatch,
    tmp_path_factory,
):
    steps, train_batch = [], Trainer._train_batch

    def record_step(trainer, *arguments):
        device = trainer._weights[0].device.type
        loss = train_batch(trainer, *arguments)
        steps.append((device, loss))
        return loss

    def compute_first_loss(device):
        steps.clear()
        output_directory = tmp_path_factory.mktemp(device) / "model"
        assert run_training(model_directory, random_photo_corpus, swig_dataset, output_directory)
        assert {step_device for step_device, _ in steps} == {device}
        return steps[0][1]

    monkeypatch.setattr(Trainer, "_train_batch", record_step)
    # Disable dropout, because each device draws different random masks.
    monkeypatch.setattr(torch.nn.functional, "dropout", lambda values, *_, **__: values)
    expected, actual = run_on_devices(compute_first_loss)
    assert actual == pytest.approx(expected, rel=0.05)
