import json
import shutil
import sys

import pytest

from corpusgen.errors import UserError
from corpusgen.models.reference.restorer import BUNDLED_MODEL_DIRECTORY
from corpusgen.models.spec import load_restorer


def test_load_restorer_missing_library_names_extra(tmp_path, monkeypatch):
    metadata = json.loads(
        (directory := shutil.copytree(BUNDLED_MODEL_DIRECTORY, tmp_path / "tagger")).joinpath("model.json").read_bytes()
    )
    metadata["plan"]["kind"] = "encoder"
    (directory / "model.json").write_text(json.dumps(metadata))
    for name in [name for name in sys.modules if name.startswith("corpusgen.models.encoder.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match="tagger needs torch; install corpusgen-ro with its `train` extra"):
        load_restorer(directory)
