from itertools import product

import numpy as np
import pytest
import torch

from denograph import ModelError
from denograph.generators import Captioner
from denograph.generators.captioning import decoding
from denograph.generators.captioning.inputs import Scene
from denograph.models.embedders import ImageEncoder
from tests.synthetic_photos import draw_photo


@pytest.mark.parametrize("model_fixture", ["show_and_tell_model", "recap_model"])
def test_incremental_decoding_matches_teacher_forcing(photo_corpus, model_fixture, request):
    captioner = Captioner(photo_corpus.graph, request.getfixturevalue(model_fixture))
    model = captioner.model
    vectors = captioner.searcher.photo_index.get_vectors(np.arange(5))
    scenes = [Scene([vector]) for vector in vectors]
    unbatched_captions = [model.generate_captions([scene], 3)[0] for scene in scenes]
    assert model.generate_captions(scenes, 3) == unbatched_captions
    single_beam_sequences = decoding.run_beam_search(model.network, model.collate_scenes(scenes), 1)
    assert list(map(model.decode_word_ids, single_beam_sequences)) == model.generate_captions(
        scenes
    )
    step_losses = []

    def record_and_choose_greedily(log_probs):
        step_losses.append(-log_probs.max().item())
        return decoding.choose_greedily(log_probs)

    with torch.no_grad():
        batch = model.collate_scenes(scenes[:1])
        sequences = decoding.decode_stepwise(model.network, batch, 1, record_and_choose_greedily)
        token_losses, _ = model.compute_token_losses(scenes[:1], sequences)
    assert token_losses.tolist() == pytest.approx(step_losses, abs=0.02)


def test_cnn_encoder_distinguishes_regions():
    encoder = ImageEncoder("microsoft/resnet-50")
    halves = [(0, 0, 0.5, 1), (0.5, 0, 1, 1)]
    photos = draw_photo("red ball", "blue box", size=52), draw_photo("blue box", "red ball")
    (_, *first_regions), (_, *second_regions) = encoder.embed_regions(
        [(encoder.preprocess_photo(photo), halves) for photo in photos]
    )
    left_left, left_right, right_left, right_right = (
        first @ second for first, second in product(first_regions, second_regions)
    )
    assert min(left_right, right_left) > max(left_left, right_right)
    with pytest.raises(ModelError, match="not an image encoder"):
        ImageEncoder("sentence-transformers/all-MiniLM-L6-v2")
