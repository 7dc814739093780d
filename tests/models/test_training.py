import pytest
import torch
from safetensors.torch import save_file

from denograph import ModelError
from denograph.models.training import Trainer


def test_checkpoint_without_a_weight_is_rejected(tmp_path):
    model = torch.nn.Linear(1, 1)
    metadata = {"progress": "[1, [0.5]]"}
    save_file({"0.weight": torch.ones(1, 1)}, tmp_path / "checkpoint.safetensors", metadata)
    trainer = Trainer(
        model,
        make_batches=lambda _: [torch.ones(1)],
        compute_loss=model,
        compute_dev_score=float,
        save_best_model=list,
        checkpoint_directory=tmp_path,
        epoch_count=1,
        learning_rate=0.1,
    )
    with pytest.raises(ModelError, match="lacks weight 1"):
        trainer.train_epochs("Training", disable_progress=True)
