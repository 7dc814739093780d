import pytest
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from denograph import InputError
from denograph.evaluation.concept_training import train_concepts
from denograph.generators import ConceptGenerator
from denograph.models import training
from tests.api.cli.helpers import run_json_command


@pytest.fixture(scope="module")
def tiny_t5(tmp_path_factory):
    """The directory of a one-layer T5 with random weights."""
    directory, name = tmp_path_factory.mktemp("model"), "google/flan-t5-small"
    sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 1, "num_decoder_layers": 1}
    config = AutoConfig.from_pretrained(name, **sizes)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(directory)
    AutoTokenizer.from_pretrained(name).save_pretrained(directory)
    return directory


def test_training_learns_saves_the_best_epoch_and_plots(
    sample_graph, commongen_directory, tiny_t5, tmp_path
):
    options = ["--model", tiny_t5, "--epochs", 2, "--batch-size", 1, "--learning-rate", 0.03]
    command = [
        "train",
        "concepts",
        sample_graph.address,
        commongen_directory,
        "-o",
        tmp_path,
        *options,
    ]
    result = run_json_command(*command, "--captions", 2, "--captions", 1)
    assert list(result["dev"]) == ["0", "1", "2"] and max(result["dev"]["0"]) > 0.1
    assert all(score["p"] for score in result["scores"])
    assert "<svg" in (tmp_path / "sweep.svg").read_text()
    assert not list(tmp_path.glob("*/checkpoint*"))
    (generation,) = ConceptGenerator(sample_graph, tmp_path / "ntc-2").generate([["dog", "sit"]])
    assert len(generation.captions) == 2 and not generation.missing
    with pytest.raises(InputError, match="other epochs"):
        train_concepts(
            sample_graph,
            commongen_directory,
            tmp_path,
            model=tiny_t5,
            batch_size=1,
            learning_rate=0.03,
        )
    with pytest.raises(InputError, match="other files"):
        train_concepts(sample_graph, commongen_directory, commongen_directory, model=tiny_t5)


def test_resumed_training_equals_an_uninterrupted_one(
    sample_graph, commongen_directory, tiny_t5, tmp_path, monkeypatch
):
    def train_weights(name):
        output = tmp_path / name
        train_concepts(
            sample_graph, commongen_directory, output, model=tiny_t5, epochs=1, batch_size=4
        )
        return load_file(output / "ntc-5/model.safetensors")

    expected, train_batch, steps = train_weights("complete"), training.Trainer._train_batch, []

    def interrupt_third_batch(self, *arguments):
        steps.append(self._step)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return train_batch(self, *arguments)

    monkeypatch.setattr(training, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(training.Trainer, "_train_batch", interrupt_third_batch)
    with pytest.raises(KeyboardInterrupt):
        train_weights("interrupted")
    resumed = train_weights("interrupted")
    assert steps[:5] == [0, 1, 2, 2, 3]
    assert all(resumed[name].equal(tensor) for name, tensor in expected.items())
