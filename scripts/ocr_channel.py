"""Fit `corpusgen/ocr/channel/tesseract.json` to the output of the `ocr` step on real sentences."""

from pathlib import Path

from benchmarks.data import DATA_DIRECTORY, read_texts
from corpusgen.ocr.channel import counts
from corpusgen.ocr.channel.fitting import fit_channel_counts
from corpusgen.ocr.engine import find_engine
from corpusgen.transforms import Pipeline
from corpusgen.transforms.ocr import Ocr


def load_training_texts() -> list[str]:
    common_voice = (DATA_DIRECTORY / "clean/common_voice_ro.txt").read_text(encoding="utf-8").split("\n")
    test_texts = set(read_texts("clean/ud_rrt_devtest.jsonl"))
    return [
        text for text in read_texts("clean/ud_rrt_train.jsonl.gz")[::3] + common_voice[::8] if text not in test_texts
    ]


def main() -> None:
    rows = Pipeline([Ocr(cer=0.1)], protect=None).batch(load_training_texts())
    origin = (
        f"Tesseract {find_engine().version} through the ocr step at a CER of 0.1, on sentences from "
        "UD Romanian-RRT (Barbu Mititelu and others, CC BY-SA 4.0) and Common Voice (CC0)"
    )
    fitted, _ = fit_channel_counts(zip(rows["clean"].to_pylist(), rows["input"].to_pylist(), strict=True), origin)
    Path(counts.__file__).with_name("tesseract.json").write_text(fitted.to_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
