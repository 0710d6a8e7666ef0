"""The identity baseline."""

import platform

from corpusgen.arrays.texts import Texts
from corpusgen.models.restorer import BaseRestorer, RestorerOutput, Traits


class EchoRestorer(BaseRestorer):
    """Returns its input unchanged."""

    name = "echo"
    traits = Traits(runtime=f"Python {platform.python_version()}", threads=1)

    def predict(self, texts: Texts) -> RestorerOutput:
        return RestorerOutput(texts)
