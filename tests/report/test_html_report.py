import os
import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from corpusgen.report.html_report import render_report, write_report
from corpusgen.report.tables import format_percent
from corpusgen.scoring.assessment import ScoringOptions, assess_systems
from corpusgen.scoring.inputs.gold import GoldData, select_gold_data
from corpusgen.scoring.inputs.predictions import read_predictions
from tests.scoring.example import MARKUP, assess_sweep_systems, build_example_dataset, save_predictions

NAME = "<script>$a$</svg>汉"
BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return build_example_dataset(tmp_path_factory.mktemp("report"))


def assess_files(dataset, paths, **options):
    files = map(read_predictions, paths)
    return assess_systems(
        ((file.name, select_gold_data(dataset, file), file) for file in files), ScoringOptions(**options)
    )


@pytest.fixture(scope="module")
def report(dataset):
    def strip_breves(targets):
        return [text.replace("ă", "a") for text in targets]

    directory, paths = dataset.directory.parent, []
    for config in dataset.configs:
        paths.append(save_predictions(directory / f"a-{config}.parquet", dataset, config, model=NAME))
        paths.append(
            save_predictions(
                directory / f"b-{config}.parquet", dataset, config, strip_breves, config == "stripped" and 3, model="b"
            )
        )
    write_report(assess_files(dataset, paths), directory / "report.html")
    return directory / "report.html"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("no Chromium on PATH")
    assert chromium, "CI must install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)


@pytest.fixture
def page(browser, report):
    """Yield the open report, and assert afterwards that it made no other request and logged nothing."""
    # The page's content security policy would hide an escaping bug.
    page, events = browser.new_page(bypass_csp=True, offline=True), []
    for event in ("request", "console", "pageerror", "dialog"):
        page.on(event, lambda payload: events.append(getattr(payload, "url", payload)))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert events == [report.as_uri()]


def get_visible_errors(page, attribute):
    return page.locator("#error-list > li:visible").evaluate_all(
        f"items => items.map(item => item.dataset.{attribute})"
    )


def test_report_escapes_names_and_predictions(page):
    assert page.title() == "example: corpusgen report"
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    for selector in ("#scores", "svg", "#error-list"):
        assert NAME in page.locator(selector).first.text_content()
    assert MARKUP in page.locator("#error-list").text_content()


def test_report_filters_errors(page):
    assert set(get_visible_errors(page, "config")) == {"stripped"}
    assert set(get_visible_errors(page, "system")) == {NAME, "b"}
    page.select_option("[name=config]", "typos")
    assert set(get_visible_errors(page, "config")) == {"typos"}
    assert page.locator("#letters tbody tr:visible").count() == 5 * 3
    page.select_option("[name=system]", "b")
    assert get_visible_errors(page, "system") == ["b"] * 30
    page.click("#more")
    assert len(get_visible_errors(page, "system")) > 30
    page.select_option("[name=system]", NAME)
    page.select_option("[name=kind]", "failed")
    assert get_visible_errors(page, "kind") == ["failed"] * 5
    for text, matches in (("ONERROR", 1), ("ónerror", 0)):
        page.fill("[name=text]", text)
        page.press("[name=text]", "Enter")
        assert len(get_visible_errors(page, "kind")) == matches
        assert page.text_content("output").startswith(f"{matches} of")


def test_report_script_runs_under_content_security_policy(browser, report):
    with browser.new_page(offline=True) as page:
        page.goto(report.as_uri())
        assert page.text_content("output").endswith("sampled")


def test_report_supports_phones_themes_and_monochrome(page):
    def get_style(selector, name):
        return page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{name}")

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    text_colors = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert get_style("svg text", "fill") == get_style("body", "color") != get_style("body", "backgroundColor")
        text_colors.add(get_style("body", "color"))
    assert len(text_colors) == 2
    assert len({get_style(f"mark.{kind}", "borderStyle") for kind in ("mark", "edit", "span", "failed")}) == 4


def test_report_omits_plots_without_data(page, dataset, tmp_path):
    # The two configs are not a sweep, and one system was not timed.
    assert page.locator("figcaption:visible").all_text_contents() == ["By config"]
    assert "<svg" not in render_report(assess_files(dataset, [save_predictions(tmp_path / "p.parquet", dataset)]))


def test_report_starts_with_summary_matrix_and_curves(browser, tmp_path_factory):
    page = browser.new_page(offline=True)
    page.set_content(render_report(assess_sweep_systems(tmp_path_factory.getbasetemp())))
    best, degradation, front = page.locator("#answer li").all_text_contents()
    assert re.fullmatch(r"robust has the best candidate accuracy.* not significantly better than slow\.", best)
    assert re.match(r"From stripped to typos_0.1 .*, robust (loses|gains) .* less than slow\.", degradation)
    assert front.startswith("No other system beats fragile or robust on")
    assert page.locator("section").first.get_attribute("id") == "matrix"
    assert [row.locator(".best").count() for row in page.locator("#matrix tbody tr").all()] == [0, 2, 5, 5]
    assert page.locator("figcaption:visible").all_text_contents() == ["typos", "Other configs", "Against latency"]
    assert "upper" not in page.locator("figure.robustness").first.text_content()
    page.check("[value=overcorrection_rate]")
    assert page.locator("#matrix_overcorrection_rate").is_visible()
    assert page.locator("#matrix").is_hidden()


def test_report_supports_normalize_track(dataset, tmp_path):
    html = render_report(
        assess_files(dataset, [save_predictions(tmp_path / "p.parquet", dataset, "typos")], track="normalize")
    )
    assert "Correct words broken" in html
    assert '<mark class="differs">' in html


def test_report_size_is_bounded(tmp_path):
    (tmp_path / "t.txt").write_text(("ă " * 500 + "\n") * 300, encoding="utf-8")
    (tmp_path / "p.txt").write_text(("a<" * 500 + "\n") * 300, encoding="utf-8")
    (assessment,) = assess_systems(
        [("a", GoldData.from_files(tmp_path / "t.txt"), read_predictions(tmp_path / "p.txt"))], ScoringOptions()
    )
    assert 1e6 < len(render_report([replace(assessment, system=str(index)) for index in range(40)]).encode()) < 5e6


def test_format_percent_never_rounds_to_0_or_100():
    assert [*map(format_percent, (0, 1, 0.12345678, 3e-6, 1 - 3e-6))] == [
        "0.00",
        "100.00",
        "12.35",
        "0.0003",
        "99.9997",
    ]
