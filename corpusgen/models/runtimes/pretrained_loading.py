"""Loading of transformers models, without log output or remote code, and with failures raised as `UserError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from huggingface_hub.utils.tqdm import disable_progress_bars
from safetensors import SafetensorError

from corpusgen.dataset.hub import CONNECTION_ERRORS
from corpusgen.errors import UserError
from corpusgen.models.restorer import Traits


@contextmanager
def open_pretrained(source: str | Path, expected_model: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and keyword arguments for `from_pretrained`, and convert its errors.

    Args:
        source: A directory, or a Hub id with an optional `@revision`.
        expected_model: The kind of model that is expected, for error messages.

    Raises:
        UserError: The block raised one of the errors with which transformers reports a missing or corrupt file.
    """
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    disable_progress_bars()
    name, _, revision = (str(source), "", "") if Path(source).is_dir() else str(source).partition("@")
    try:
        yield name, {"revision": revision or "main", "trust_remote_code": False}
    except UserError:
        raise
    except (OSError, ValueError, RuntimeError, EOFError, SafetensorError, UnpicklingError) as error:
        cause = _describe_cause(error).strip().partition("\n")[0]
        raise UserError(f"{source} cannot be loaded as {expected_model}: {cause}") from None


def load_complete_network(model_class: Any, name: str, **options: Any) -> Any:
    """Call `model_class.from_pretrained`, which would silently initialize absent weights at random.

    Raises:
        UserError: The checkpoint lacks a weight that the network uses, or has it in another shape.
    """
    network, report = model_class.from_pretrained(
        name, output_loading_info=True, ignore_mismatched_sizes=True, **options
    )
    unloaded_keys = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    # A masked language model is saved without the pooler, whose output no restorer reads.
    if keys := sorted(key for key in unloaded_keys if not key.startswith("pooler.")):
        raise UserError(
            f"{name} lacks {len(keys):,} weight tensor(s) of a {type(network).__name__}, such as {keys[0]}, or has "
            "them in another shape, so they would be random; choose a complete checkpoint"
        )
    return network


def get_network_traits(network: Any) -> Traits:
    """Return the runtime, precision, thread count and accelerator of a loaded transformers network."""
    return Traits(
        runtime=f"transformers {transformers.__version__}, torch {torch.__version__.partition('+')[0]}",
        precision=str(network.dtype).removeprefix("torch."),
        threads=torch.get_num_threads(),
        accelerator=torch.cuda.get_device_name() if network.device.type == "cuda" else "",
    )


def _describe_cause(error: Exception) -> str:
    """Return the root cause. transformers reports any unrecognized error, even a failed download, as a missing file."""
    cause = error.__cause__
    if cause is None or isinstance(cause, OSError | ValueError):
        return str(error)
    # The message of any other exception may contain the access token.
    return f"{type(cause).__name__}: {cause}" if isinstance(cause, CONNECTION_ERRORS) else type(cause).__name__
