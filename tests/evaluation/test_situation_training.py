import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer, LxmertConfig, LxmertModel

from denograph import InputError, ModelError
from denograph.evaluation.situation_training import train_recognizer
from denograph.generators import SituationRecognizer
from denograph.generators.situations import training as recognizer_training
from denograph.generators.situations.model import FrameModel, PartialFrame, RoleAssignment
from denograph.models import training
from denograph.models.detector import Detector
from denograph.retrieval.indexing import DEFAULT_TEXT_MODEL
from tests.api.cli.helpers import run_json_command
from tests.synthetic_photos import draw_photo


def assert_conditions_on_earlier_roles(model):
    extractor, network = model.load_feature_extractor(), model.network.eval()
    pixels = extractor.preprocess_photo(draw_photo("red ball", "blue box"))
    (features,) = extractor.extract_features([pixels])
    partial_frames = [
        PartialFrame(features, "rolling", [RoleAssignment(noun, region)])
        for noun, region in ((1, 0), (2, 0), (1, 1))
    ]
    first, *others = network(model.collate_inputs(partial_frames))[1::3]
    assert not any(torch.allclose(first, other, atol=1e-7, rtol=0) for other in others)
    filled_masks = []
    network.register_forward_pre_hook(lambda _, inputs: filled_masks.append(inputs[0].nouns >= 0))
    model.predict_frames([features], ["rolling"])
    assert [int(mask.sum()) for mask in filled_masks] == [0, 1, 2]


def test_recurrent_training_uses_cached_regions_and_resumes_exactly(
    photo_corpus, swig_dataset, recognizer_model, tmp_path, monkeypatch
):
    def train_model(name):
        options = {"layers": 1, "side": 256, "batch_size": 4, "epochs": 2}
        return train_recognizer(
            photo_corpus.graph, swig_dataset, tmp_path / name, recurrent=True, **options
        )

    compute_loss, allowed_steps = recognizer_training._compute_loss, iter(range(4))

    def compute_loss_until_interrupted(*arguments):
        next(allowed_steps)
        return compute_loss(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Detector, "detect_regions", None)
        expected = train_model("complete")
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(training, "CHECKPOINT_INTERVAL_SECONDS", 0)
        patch.setattr(recognizer_training, "_compute_loss", compute_loss_until_interrupted)
        train_model("interrupted")
    assert train_model("interrupted").dev == pytest.approx(expected.dev)
    torch.testing.assert_close(
        load_file(tmp_path / "complete/model.safetensors"),
        load_file(tmp_path / "interrupted/model.safetensors"),
    )
    assert_conditions_on_earlier_roles(FrameModel.load(Path(expected.model)))


def test_command_trains_and_scores_lxmert_on_imsitu_format(photo_corpus, swig_dataset, tmp_path):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    layers = {"l_layers": 1, "x_layers": 1, "r_layers": 1, "visual_feat_dim": 48}
    LxmertModel(LxmertConfig(**sizes, **layers)).save_pretrained(lxmert := tmp_path / "lxmert")
    AutoTokenizer.from_pretrained(DEFAULT_TEXT_MODEL).save_pretrained(lxmert)
    for file_name in "train.json", "test.json":
        records = json.loads((swig_dataset / file_name).read_text())
        records["lost.jpg"] = next(iter(records.values()))
        without_boxes = {
            name: {"verb": record["verb"], "frames": record["frames"]}
            for name, record in records.items()
        }
        (tmp_path / file_name).write_text(json.dumps(without_boxes))
    options = "--language-model", lxmert, "--side", 256, "--epochs", 1, "-o", tmp_path / "model"
    result = run_json_command("train", "recognizer", photo_corpus.graph.address, tmp_path, *options)
    assert (result["frames"], result["dev_frames"]) == (11, 1)
    assert result["skipped"] == {"lost.jpg": "no photo"}
    assert list(result["test"]["rows"][-1]["scores"]["top-5"]) == ["verb", "value", "value-all"]
    shutil.rmtree(lxmert)
    recognizer = SituationRecognizer(photo_corpus.graph, result["model"])
    (situation,) = recognizer.recognize(draw_photo("red ball"))
    assert situation.roles["agent"].noun
    assert not any(filler.box for filler in situation.roles.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": 7}, "no first 7 layers"),
        ({"side": 100}, "multiple of 32 from 192 to 768"),
        ({"epochs": 0}, "`epochs` must be above 0"),
        ({"language_model": "google/flan-t5-small"}, "not a text encoder"),
    ],
)
def test_invalid_options_are_rejected_before_any_output(
    photo_corpus, swig_dataset, tmp_path, options, message
):
    with pytest.raises((InputError, ModelError), match=message):
        train_recognizer(photo_corpus.graph, swig_dataset, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()
