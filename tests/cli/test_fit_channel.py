import json

import pytest

from corpusgen import Pipeline, UserError
from corpusgen.cli.fit_channel import run_fit_channel
from corpusgen.transforms import OcrChannel

PAIRS = [("iarna vine", "iama\nvine"), ("și țara", "şi tara"), ("un rând pierdut", ""), ("alt rând de text", "#" * 30)]


def write_pairs(path, pairs):
    path.write_text("".join(json.dumps({"clean": clean, "noisy": noisy}) + "\n" for clean, noisy in pairs))
    return str(path)


def test_fit_channel_output_loads_in_step(corpusgen, tmp_path):
    write_pairs(tmp_path / "pairs.jsonl", PAIRS)
    result = corpusgen("fit-channel", "pairs.jsonl", "--out", "channel.json", "--origin", "Our scans", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "2 confusions from 17 characters" in result.stdout
    assert "2 of 4" in result.stdout
    pipeline = Pipeline([OcrChannel(cer=0.3, model=tmp_path / "channel.json")])
    assert {pipeline("corn", seed=seed).input for seed in range(30)} == {"corn", "com"}
    assert pipeline.prepare()[0]["fitted_to"]["origin"] == "Our scans"


def test_fit_channel_csv_export_matches_jsonl(tmp_path):
    rows = "".join(f'"{noisy}","{clean}"\r\n' for clean, noisy in PAIRS)
    (tmp_path / "pairs.csv").write_text(f"Noisy,Clean\r\n{rows}", encoding="utf-8-sig", newline="")
    run_fit_channel(str(tmp_path / "pairs.csv"), tmp_path / "a.json")
    run_fit_channel(write_pairs(tmp_path / "pairs.jsonl", PAIRS), tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no OCR error to fit"),
        ('{"clean": "casa", "noisy": "casa"}', "no OCR error to fit"),
        ('{"text": "casa"}', 'OCR output under "noisy"'),
        (json.dumps({"clean": "a" * 30_000, "noisy": "a"}), "pair 1 is longer than 20,000"),
    ],
    ids=["empty", "identical", "unpaired", "long"],
)
def test_fit_channel_unusable_pairs_keep_existing_output(tmp_path, content, message):
    (tmp_path / "pairs.jsonl").write_text(content)
    (tmp_path / "channel.json").write_text("earlier")
    with pytest.raises(UserError, match=f"pairs.*{message}"):
        run_fit_channel(str(tmp_path / "pairs.jsonl"), tmp_path / "channel.json")
    assert (tmp_path / "channel.json").read_text() == "earlier"


def test_fit_channel_rejects_output_equal_to_input(tmp_path):
    with pytest.raises(UserError, match="another path"):
        run_fit_channel(write_pairs(tmp_path / "pairs.jsonl", PAIRS), tmp_path / "pairs.jsonl")
