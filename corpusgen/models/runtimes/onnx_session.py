"""Creation of onnxruntime inference sessions."""

import os
import sys
from pathlib import Path
from typing import Any

from corpusgen.errors import UserError
from corpusgen.models.restorer import Traits

NETWORK_FILE = "network.onnx"


class MissingRuntimeError(UserError):
    """onnxruntime is not installed."""


def open_onnx_session(directory: Path, name: str) -> tuple[Any, Traits]:
    """Open a model's ONNX network on one CPU thread.

    Args:
        directory: The model directory.
        name: The model's name, for error messages.

    Returns:
        The `onnxruntime.InferenceSession`, and the traits that describe it.

    Raises:
        MissingRuntimeError: onnxruntime is not installed.
    """
    # onnxruntime sends telemetry to Microsoft unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        hint = "run corpusgen on Python 3.14" if sys.version_info >= (3, 15) else "install it with pip"
        raise MissingRuntimeError(f"the model {name} needs onnxruntime, which needs Python 3.14; {hint}") from None
    options = onnxruntime.SessionOptions()
    # One row is too little work to parallelize.
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(directory / NETWORK_FILE, options, providers=["CPUExecutionProvider"])
    return session, Traits(runtime=f"onnxruntime {onnxruntime.__version__}", precision="float32", threads=1)
