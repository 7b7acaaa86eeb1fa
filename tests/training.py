"""Training as `rulec train` does it, without starting a process."""

from rulec.api.train_options import TrainOptions
from rulec.api.training import train
from rulec.formats.data import Data
from rulec.formats.sources import DataFile


def trained(frame, folder, label="y", **options):
    frame.to_csv(path := folder / "training.csv", index=False)
    return train(
        Data(DataFile(path, "utf-8")), TrainOptions(label=label, **options), lambda _: None
    )
