"""Tests of a tiny untrained chat model, run in process and behind `transformers serve`."""

import queue
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partialmethod

import pytest

from corpusgen import UserError
from corpusgen.models.backends import create_backend
from corpusgen.models.restorer import Prediction, predict_rows

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

ROWS = ["si", "Maine plecam la munte.", "in tara", "Ana are mere si pere, dar nu are prune.", "o zi", "Țară"]
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    from tokenizers.pre_tokenizers import ByteLevel

    directory = tmp_path_factory.mktemp("chat")
    tokenizer = transformers.GPT2Tokenizer(
        {piece: index for index, piece in enumerate(sorted(ByteLevel.alphabet()))}, []
    )
    # With many end-of-sequence tokens, some random responses end early and others are cut off.
    tokenizer.add_special_tokens({"extra_special_tokens": [f"<end{number}>" for number in range(20)]})
    tokenizer.chat_template = TEMPLATE
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        eos_token_id=[*range(256, len(tokenizer))],
        max_position_embeddings=200,
        initializer_range=0.5,
        **sizes,
    )
    torch.manual_seed(0)
    for component in (tokenizer, transformers.LlamaForCausalLM(config)):
        component.save_pretrained(directory)
    return directory


def load_local_model(directory, settings=""):
    return create_backend(f"hf:{directory},prompt=bare,max_tokens=10{settings}").load()


def test_local_model_batching_and_prefix_cache_preserve_output(chat_model):
    model = load_local_model(chat_model)
    assert model._generator._prefix
    batched = predict_rows(model, ROWS)
    model._generator._prefix = []
    assert batched == [predict_rows(model, [row])[0] for row in ROWS]
    assert {prediction.failure for prediction in batched} >= {"", "cut off"}
    assert predict_rows(model, ["a" * 200])[0].failure == "too long for the model"


def test_local_model_empty_directory(tmp_path):
    with pytest.raises(UserError, match="cannot be loaded"):
        load_local_model(tmp_path)


def test_open_pretrained_reports_dropped_download():
    from httpx2 import RemoteProtocolError

    from corpusgen.models.runtimes.pretrained_loading import open_pretrained

    with (
        pytest.raises(UserError, match="RemoteProtocolError: peer closed"),
        open_pretrained("someone/model", "a model"),
    ):
        raise OSError("Can't load the model") from RemoteProtocolError("peer closed connection")


def test_open_pretrained_omits_malformed_token(hub, monkeypatch):
    from corpusgen.models.runtimes.pretrained_loading import open_pretrained

    monkeypatch.setenv("HF_TOKEN", "hf_secret\vtoken")
    with (
        pytest.raises(UserError, match=r"LocalProtocolError$"),
        open_pretrained("someone/model", "a model") as (name, options),
    ):
        transformers.BertModel.from_pretrained(name, config=transformers.BertConfig(), **options)


@pytest.fixture
def server_url(chat_model, monkeypatch):
    """The URL of `transformers serve`. It runs in a thread, because a process would import torch again."""
    import uvicorn
    from transformers.cli.serve import Serve

    servers, server_class = queue.SimpleQueue(), uvicorn.Server

    def create_server(config):
        servers.put(server := server_class(config))
        return server

    monkeypatch.setattr(uvicorn, "Server", create_server)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as executor:
        monkeypatch.setattr(Serve, "run", partialmethod(Serve.run, listener))
        future = executor.submit(Serve, str(chat_model), device="cpu")
        future.add_done_callback(servers.put)
        server = servers.get()
        assert server is not future, future.exception()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        server.should_exit = True


@pytest.mark.usefixtures("endpoint_factory")
def test_endpoint_matches_local_model_on_real_server(chat_model, server_url):
    pytest.importorskip("openai")
    remote = create_backend(f"openai:{chat_model},url={server_url},prompt=bare,max_tokens=10").load()
    assert predict_rows(remote, ROWS) == predict_rows(load_local_model(chat_model), ROWS)


def test_local_model_reasoning_removed_and_allowed_more_tokens(chat_model, tmp_path, monkeypatch):
    directory = shutil.copytree(chat_model, tmp_path / "reasoner")
    (directory / "chat_template.jinja").write_text(TEMPLATE + "{# </think> #}<think>")
    model = create_backend(f"hf:{directory},prompt=bare").load()

    def generate_responses(prompts, limits):
        return [Prediction("Hm.</think>\n\nși") if limit > 1000 else Prediction(None, "cut off") for limit in limits]

    monkeypatch.setattr(model._generator, "generate", generate_responses)
    assert predict_rows(model, ["si"])[0].text == "și"
