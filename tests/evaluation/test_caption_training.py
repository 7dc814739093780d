import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from denograph import InputError, ModelError
from denograph.evaluation.caption_training import train_captioner
from denograph.generators.captioning import training as captioner_training
from denograph.models import training
from denograph.models.embedders import ImageEncoder
from tests.api.cli.helpers import run_command, run_json_command


def read_weights(directory):
    return load_file(Path(directory) / "model.safetensors")


def test_training_uses_cached_vectors_and_resumes_exactly(
    photo_corpus, recap_model, tmp_path, monkeypatch
):
    def train_model(name):
        options = {"boxes": photo_corpus.entities, "epochs": 2, "batch_size": 12}
        return train_captioner(photo_corpus.graph, tmp_path / name, **options)

    compute_loss, allowed_steps = captioner_training._compute_loss, iter(range(4))

    def compute_loss_until_interrupted(*arguments):
        next(allowed_steps)
        return compute_loss(*arguments)

    monkeypatch.setattr(ImageEncoder, "embed_regions", None)
    expected = train_model("complete")
    assert (expected.photos, expected.dev_photos) == (17, 1) and expected.dev[1] < expected.dev[0]
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(training, "CHECKPOINT_INTERVAL_SECONDS", 0)
        patch.setattr(captioner_training, "_compute_loss", compute_loss_until_interrupted)
        train_model("interrupted")
    assert train_model("interrupted").dev == pytest.approx(expected.dev)
    assert train_model("complete") == expected
    torch.testing.assert_close(read_weights(tmp_path / "interrupted"), read_weights(expected.model))
    with pytest.raises(InputError, match="started with other"):
        train_captioner(photo_corpus.graph, expected.model, boxes=photo_corpus.entities, seed=1)


def test_cnn_encoder_at_the_first_step_with_an_unreadable_photo(photo_corpus, tmp_path):
    photos = shutil.copytree(photo_corpus.photos, tmp_path / "photos")
    (photos / "46-0.png").write_text("not a photo")
    common = photo_corpus.graph.address, "--photos", photos, "--assets", tmp_path / "assets"
    options = "--encoder", "microsoft/resnet-50", "--image-at", "first", "--epochs", 2
    result = run_json_command("train", "captioner", *common, *options, "-o", tmp_path / "model")
    assert result["photos"] == 16 and "not a known kind" in result["skipped"]["46-0.png"]
    assert read_weights(result["model"])["means"].shape == (2, 2048)
    output = run_command(
        "report", "captioner", *common, photo_corpus.held_out, "--model", result["model"]
    )
    assert "perplexity" in output and "human" in output and "nearest" not in output


def test_diverging_run_never_saves_a_worse_model(photo_corpus, show_and_tell_model, tmp_path):
    with pytest.raises(ModelError, match="lower `learning_rate`"):
        train_captioner(photo_corpus.graph, tmp_path, learning_rate=1e4, epochs=1)
    result = train_captioner(
        photo_corpus.graph, tmp_path, start=show_and_tell_model, learning_rate=0.3, epochs=1
    )
    assert result.dev[0] > result.start
    torch.testing.assert_close(read_weights(tmp_path), read_weights(show_and_tell_model))


def test_self_critical_training_raises_its_reward(photo_corpus, recap_model, tmp_path):
    def parse_favouring_tents(texts):
        """Match the references, which end in " .", only with captions that end in "tent."."""
        return [f"(x / {'good' if text.endswith((' .', 'tent.')) else 'bad'})" for text in texts]

    common = {"dev": photo_corpus.held_out, "boxes": photo_corpus.entities, "batch_size": 6}
    weak_model = train_captioner(photo_corpus.graph, tmp_path / "weak", epochs=4, **common).model
    options = {"start": weak_model, "rewards": ["smatch"], "amr_parser": parse_favouring_tents}
    result = train_captioner(
        photo_corpus.graph, tmp_path / "a", epochs=4, learning_rate=1e-3, **options, **common
    )
    # Correct captions get a reward of 0.67.
    assert result.measure == "reward" and max(result.dev) > 0.9
    options = {"start": recap_model, "rewards": ["cider", "similarity"], "epochs": 1, "examples": 4}
    assert train_captioner(photo_corpus.graph, tmp_path / "b", **options, **common).dev[0] > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rewards": ["smatch"]}, "`start`"),
        ({"rewards": ["bleu"]}, "unknown reward"),
        ({"epochs": 0}, "`epochs` must be above 0"),
        ({"image_at": "last"}, "first"),
        ({"photos": "nowhere"}, "not a directory"),
    ],
)
def test_invalid_options_are_rejected(photo_corpus, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train_captioner(photo_corpus.graph, tmp_path, **options)
