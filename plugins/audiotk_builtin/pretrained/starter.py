"""The model that ships in the wheel."""

from importlib import resources

from audiotk import Pretrained
from audiotk.models.base import AudioModel
from audiotk.models.storage import load_model


class Starter(Pretrained):
    """A small model of ten everyday sounds, which works offline. The `starter` recipe made it."""

    def is_local(self) -> bool:
        return True

    def model(self) -> AudioModel:
        return load_model(self.weights or str(resources.files(__package__) / "starter.safetensors"))
