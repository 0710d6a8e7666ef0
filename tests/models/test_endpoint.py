import base64
import socket
import threading

import pytest

from corpusgen import UserError
from corpusgen.dataset.loading import open_dataset
from corpusgen.deduplication.contamination import TrainingRowIndex
from corpusgen.models.backends import create_backend
from corpusgen.models.restorer import Prediction, predict_rows
from tests.endpoint_standin import create_completion

pytest.importorskip("openai")

API_KEY = "sk-not-a-real-key-123"
OUTPUT_LIMIT_MESSAGE = "Could not finish the message because max_tokens or model output limit was reached."


def create_error_response(status, message):
    return status, {"error": {"code": status, "message": message}}, {}


def predict_with_spec(spec, rows, defaults=None):
    return predict_rows(create_backend(spec, defaults).load(), rows)


def request_rows(url, rows, settings=""):
    return predict_with_spec(f"openai:small,url={url},retries=0{settings}", rows)


def test_endpoint_preserves_order_and_outer_whitespace(endpoint):
    rows = [f"si {number}" for number in range(20)]
    predictions = request_rows(endpoint.url, [*rows, " si\t", " "])
    assert [prediction.text for prediction in predictions] == [*(f"și {number}" for number in range(20)), " și\t", " "]
    assert predictions[0] == Prediction("și 0", "", 10, 3)
    assert len(endpoint.requests) == 21
    assert endpoint.requests[0].body["temperature"] == 0


def test_endpoint_concurrency_limit(endpoint):
    barrier, semaphore = threading.Barrier(3), threading.Semaphore(3)

    def respond(request):
        if not semaphore.acquire(blocking=False):
            return 400, "too many at once", {}
        barrier.wait(30)
        semaphore.release()
        return create_completion(request.row)

    endpoint.respond = respond
    assert [prediction.text for prediction in request_rows(endpoint.url, list("abcdefghi"), ",concurrency=3")] == [
        *"abcdefghi"
    ]


@pytest.mark.parametrize(
    ("response", "failure"),
    [
        (create_completion(""), "empty"),
        (create_completion(None), "empty"),
        (create_completion("<think>Hm.</think>\n"), "empty"),
        (create_completion("și e", "model_length"), "cut off"),
        (create_completion(None, "tool_calls"), "tool call"),
        (create_completion([{"type": "refusal", "refusal": "No."}]), "refused"),
        ((200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]}, {}), "refused"),
        (
            create_error_response(403, 'small requires moderation on OpenAI. Your input was flagged for "violence".'),
            "refused",
        ),
        ((200, {"error": {"code": 403, "metadata": {"flagged_input": "si el"}}}, {}), "refused"),
        (
            create_error_response(400, "max_tokens=5000 cannot be greater than max_model_len=4096."),
            "too long for the model",
        ),
        (create_error_response(400, OUTPUT_LIMIT_MESSAGE), "cut off"),
        (create_completion("și e", "length"), "cut off"),
        (create_completion(None, refusal="I cannot."), "refused"),
        (create_completion("și el", "content_filter"), "refused"),
        ((400, {"error": {"code": "context_length_exceeded"}}, {}), "too long for the model"),
    ],
)
def test_endpoint_model_failure_fails_row(endpoint, response, failure):
    endpoint.respond = lambda request: response if request.row == "si el" else create_completion(request.row)
    predictions = request_rows(endpoint.url, ["a", "si el", "b"])
    assert [(prediction.text, prediction.failure) for prediction in predictions] == [
        ("a", ""),
        (None, failure),
        ("b", ""),
    ]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((200, "<html>", {"content-type": "text/html"}), "not a chat completion"),
        ((200, "", {}), "not a chat completion"),
        ((200, {"choices": []}, {}), "not a chat completion"),
        ((200, {"choices": [{"message": {"content": 3}}]}, {}), "not a chat completion"),
        (create_completion("ș", "error"), r"incomplete response \(finish_reason: error"),
        (create_completion("ș", "abort"), "finish_reason: abort"),
        (create_completion("ș", "insufficient_system_resource"), "incomplete response"),
        (create_completion(None, None), "incomplete response"),
        ((200, {"choices": [{"finish_reason": "stop"}]}, {}), "incomplete response"),
        ((200, {"error": {"code": 502, "message": "Provider down"}}, {}), "reported an error: .*Provider down"),
        ((200, {"choices": [{"message": {"content": "ș"}, "error": "lost"}]}, {}), "reported an error: lost"),
        (create_error_response(403, "Your account was flagged."), "requires an API key"),
        (create_error_response(400, "Unknown field."), "status 400: .*Unknown field"),
        ((429, "slow down", {}), "lower the concurrency"),
        ((500, "broken", {}), "returned status 500: broken"),
        ((401, "", {}), "requires an API key"),
    ],
)
def test_endpoint_server_error_stops_requests(endpoint, response, message):
    endpoint.respond = lambda request: response
    with pytest.raises(UserError, match=message):
        request_rows(endpoint.url, ["a", "b", "c"], ",concurrency=1")
    assert endpoint.rows == ["a"]


def test_endpoint_retries_rate_limit(endpoint):
    endpoint.respond = lambda request: (
        (429, "", {"retry-after-ms": 1}) if len(endpoint.rows) < 3 else create_completion(request.row)
    )
    assert predict_with_spec(f"openai:small,url={endpoint.url}", ["a"])[0].text == "a"
    assert endpoint.rows == ["a"] * 3


@pytest.mark.parametrize(
    "fault", [create_completion("ș", "abort"), (200, {"error": {"code": 429}}, {}), (200, "{", {})]
)
def test_endpoint_retries_error_sent_with_status_200(endpoint, fault):
    responses = iter([(*fault[:2], {"retry-after-ms": 1})] * 2 + [create_completion("și el")])
    endpoint.respond = lambda request: next(responses)
    assert predict_with_spec(f"openai:small,url={endpoint.url}", ["si el"])[0].text == "și el"


def test_endpoint_missing_finish_reason_accepted_only_if_never_sent(endpoint):
    endpoint.respond = lambda request: create_completion(request.row, "stop" if request.row == "a" else None)
    assert [prediction.text for prediction in request_rows(endpoint.url, ["b", "c"])] == ["b", "c"]
    with pytest.raises(UserError, match="finish_reason: none"):
        request_rows(endpoint.url, ["a", "b"], ",concurrency=1")


@pytest.mark.parametrize(
    ("accepted_field", "rejected_field", "rejection"),
    [
        ("max_tokens", "max_completion_tokens", (422, {"detail": [{"type": "extra_forbidden"}]}, {})),
        (
            "max_completion_tokens",
            "max_tokens",
            create_error_response(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ),
    ],
)
def test_endpoint_sends_token_limit_in_accepted_field(endpoint, accepted_field, rejected_field, rejection):
    endpoint.respond = lambda request: (
        rejection if rejected_field in request.body else create_completion(str(request.body[accepted_field]))
    )
    predictions = request_rows(endpoint.url, ["a", "b", "c"], ",concurrency=1,max_tokens=7")
    assert [prediction.text for prediction in predictions] == ["7"] * 3
    assert len(endpoint.requests) <= 4


def test_endpoint_omits_token_limit_that_exceeds_context(endpoint):
    rejection = create_error_response(400, "'max_tokens' or 'max_completion_tokens' is too large: 5000.")
    endpoint.respond = lambda request: rejection if "max_tokens" in request.body else create_completion("și")
    assert request_rows(endpoint.url, ["si"], ",max_tokens=5000")[0].text == "și"


def test_endpoint_omits_rejected_temperature_unless_set(endpoint):
    rejection = create_error_response(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    endpoint.respond = lambda request: rejection if "temperature" in request.body else create_completion("și")
    assert request_rows(endpoint.url, ["si"])[0].text == "și"
    with pytest.raises(UserError, match="does not support 0"):
        request_rows(endpoint.url, ["si"], ",temperature=0")


@pytest.mark.parametrize(
    ("truncated", "complete"),
    [
        (create_completion("", "length"), create_completion("și el")),
        (create_error_response(400, OUTPUT_LIMIT_MESSAGE), create_completion("și el")),
        (create_completion("ș", "length", reasoning_content="Hm"), create_completion("și el", reasoning_content="Hm.")),
        (create_completion("<think>Hm", "length"), create_completion("<think>Hm.</think>\n\nși el")),
        (create_completion("Hm, the user", "length"), create_completion("Hm, the user wants marks.</think>și el")),
        (
            create_completion([{"type": "thinking", "thinking": []}], "length"),
            create_completion([{"type": "thinking", "thinking": [{"text": "Hm."}]}, {"type": "text", "text": "și el"}]),
        ),
    ],
)
def test_endpoint_reasoning_model_works_by_default(endpoint, truncated, complete):
    endpoint.respond = lambda request: truncated if request.body["max_tokens"] < 1500 else complete
    predictions = request_rows(endpoint.url, ["si el"] * 5, ",concurrency=1")
    assert [prediction.text for prediction in predictions] == ["și el"] * 5
    assert len(endpoint.requests) <= 7


def test_endpoint_repeating_model_retains_small_token_limit(endpoint):
    endpoint.respond = lambda request: create_completion("și și și", "length")
    assert {prediction.failure for prediction in request_rows(endpoint.url, ["si"] * 9)} == {"cut off"}
    assert sorted(request.body["max_tokens"] for request in endpoint.requests) == [36] * 9 + [36 + 2048]


def test_endpoint_retains_think_tags_copied_from_row(endpoint):
    rows = ["<think> si </think> el", "<think> si"]
    assert [prediction.text for prediction in request_rows(endpoint.url, rows)] == [
        "<think> și </think> el",
        "<think> și",
    ]
    endpoint.respond = lambda request: create_completion(f"<think>{request.row}?</think>{request.row}")
    assert [prediction.text for prediction in request_rows(endpoint.url, rows[1:])] == rows[1:]


def test_endpoint_counts_hidden_reasoning_tokens(endpoint):
    status, body, headers = create_completion("și")
    body["usage"]["total_tokens"] = 113
    endpoint.respond = lambda request: (status, body, headers)
    assert request_rows(endpoint.url, ["si"]) == [Prediction("și", "", 10, 103)]


def test_endpoint_sends_extra_fields(endpoint):
    settings = ',reasoning_effort=low,extra.top_k=1,extra.stop=["a","b"],extra.template.think=false,extra.tier=flex'
    request_rows(endpoint.url, ["si"], settings)
    expected = {"reasoning_effort": "low", "top_k": 1, "stop": ["a", "b"], "template": {"think": False}, "tier": "flex"}
    assert {name: endpoint.requests[0].body[name] for name in expected} == expected
    plain, modified = (create_backend(f"openai:small,url={endpoint.url}{more}").load() for more in ("", settings))
    assert plain.identity != modified.identity
    for setting, message in [("extra.stream=true", "sets the field stream"), ("extra=3", "extra.FIELD=VALUE")]:
        with pytest.raises(UserError, match=message):
            request_rows(endpoint.url, ["si"], f",{setting}")


def test_endpoint_timeout_and_connection_error(endpoint):
    endpoint.respond = lambda request: endpoint.shutdown_event.wait() and create_completion(request.row)
    with pytest.raises(UserError, match="timed out"):
        request_rows(endpoint.url, ["a"], ",timeout=0.05")
    with socket.socket() as unconnected:
        unconnected.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="cannot be reached"):
            request_rows(f"http://127.0.0.1:{unconnected.getsockname()[1]}/v1", ["a"])


def test_endpoint_ignores_redirects_and_loopback_proxy(endpoint_factory, monkeypatch):
    requested, other = endpoint_factory(), endpoint_factory()
    with pytest.raises(UserError, match="no endpoint URL"):
        create_backend("openai:small")
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    requested.respond = lambda request: (307, "", {"location": f"{other.url}/chat/completions"})
    with pytest.raises(UserError, match="redirects"):
        request_rows(requested.url, ["a"])
    assert (requested.rows, other.rows) == (["a"], [])


def test_api_key_sent_only_to_its_origin(endpoint_factory, monkeypatch):
    default, other = endpoint_factory(), endpoint_factory()
    environment = {"API_KEY": API_KEY, "ADMIN_KEY": API_KEY, "ORG_ID": API_KEY, "CUSTOM_HEADERS": f"x-key: {API_KEY}"}
    for name, value in (environment | {"BASE_URL": default.url}).items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    monkeypatch.setenv("MINE", "another")
    predict_with_spec("openai:small", ["a"])
    predict_with_spec(f"openai:small,url={other.url}", ["a"], {"key_env": "OPENAI_API_KEY"})
    request_rows(other.url, ["a"], ",key_env=MINE")
    request_rows(other.url.replace("//", "//me:p%40ss@") + "?api-version=1", ["a"])
    assert default.requests[0].headers["authorization"] == f"Bearer {API_KEY}"
    basic_auth = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert [request.headers["authorization"] for request in other.requests] == [None, "Bearer another", basic_auth]
    assert other.requests[2].path == "/v1/chat/completions?api-version=1"
    assert not any(API_KEY in str(request.headers) for request in other.requests)


@pytest.mark.parametrize(
    "spec",
    [
        "openai:small,url={url}?key={key}",
        "openai:small,url=http://me:{key}@{host}/v1",
        "openai:small,url=http://{host}/{key}/v1",
        "openai:small,url={url},key_env={key}",
        "openai:small,url={url},key={key}",
        "openai:small,url=htp://{key}@{host}",
        "openai:http://{key}@{host}",
        "opnai:small,url={url}?key={key}",
        "cmd:echo {key} >&2; exit 1",
        "./mine --key {key}",
    ],
)
def test_error_message_omits_api_key(endpoint, spec):
    endpoint.respond = lambda request: (400, f"bad request for {API_KEY}", {})
    with pytest.raises(UserError) as raised:
        predict_with_spec(spec.format(url=endpoint.url, host=endpoint.url.split("/")[2], key=API_KEY), ["a"])
    assert API_KEY not in str(raised.value)


def test_few_shot_examples_from_train_split_exclude_scored_rows(endpoint, small_dataset):
    request_rows(endpoint.url, ["si el"], f",prompt=2-shot,train={small_dataset}")
    first, response, second, _, row = (message["content"] for message in endpoint.requests[0].body["messages"])
    train = open_dataset(small_dataset).read("stripped", "train")
    pairs = dict(zip(train["clean"].to_pylist(), train["input"].to_pylist(), strict=True))
    assert first.endswith(f"\n\n{pairs[response]}")
    assert second in pairs.values()
    assert row == "si el"

    backend = create_backend(f"openai:small,url={endpoint.url},prompt=3-shot,train={small_dataset}")
    examples = backend.prepare_prompt(TrainingRowIndex.from_batches([train[3:]])).prompt.shots
    assert {clean for _, clean in examples} == {*train["clean"][:3].to_pylist()}
    with pytest.raises(UserError, match="too few for a 3-shot prompt"):
        backend.prepare_prompt(TrainingRowIndex.from_batches([train[2:]]))


def test_restore_command_projects_output_and_retains_failed_rows(endpoint, in_process_cli, tmp_path):
    endpoint.respond = lambda request: (
        create_completion("x", "length") if "doi" in request.row else create_completion("Iată: Și una, exemplu.ro/și!")
    )
    (tmp_path / "in.txt").write_text("si unu  exemplu.ro/si\nsi doi\n", encoding="utf-8")
    result = in_process_cli("restore", tmp_path / "in.txt", "--model", f"openai:small,url={endpoint.url}")
    assert result.stdout == "și unu  exemplu.ro/si\nsi doi\n"
    assert "1 row(s) got no usable reply (cut off)" in result.stderr
