"""A model that records its batches. As a script, it trains on two processes and writes them to a folder."""

import pickle
import sys
from pathlib import Path

import lightning
import torch

import typedtensor as tt
from tests.data.sets import augmented, guess, scored


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(7, 1)
        self.trained, self.validated = [], []

    def training_step(self, batch, _):
        self.trained.append(batch)
        return self.layer(batch.inputs).mean()

    def validation_step(self, batch, _):
        self.log("mean", batch.inputs.mean(), on_epoch=True, sync_dist=True)
        if not self.trainer.sanity_checking:
            self.validated.append(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


def make_trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(accelerator="cpu", **quiet, **options)


if __name__ == "__main__":
    # Made before the Trainer starts the other rank, as scripts do.
    train = augmented(41).batches(4, shuffle=True, seed=0, shard="auto").torch()
    validation = augmented(29).batches(4, shard="auto", pad_last=True).torch()
    model = Recorder()
    trainer = make_trainer(max_epochs=2, devices=2, strategy="ddp", default_root_dir=sys.argv[1])
    trainer.fit(model, train, validation)
    report = {
        "trained": model.trained,
        "validated": model.validated,
        "accuracy": tt.accuracy(scored().batches(4, shard="auto").torch(), guess),
    }
    Path(sys.argv[1], f"{trainer.global_rank}.pickle").write_bytes(pickle.dumps(report))
    trainer.strategy.barrier()
