import numpy as np
import pytest
from lxml import html
from PIL import Image

from meshdex.reports import duplicates_report, evaluation_report
from meshdex_index.quality.results import DescriptorCost, Evaluation, MethodResult
from meshdex_index.quality.scoring import choose_queries, score_method
from meshdex_index.values import DuplicateGroup
from meshdex_shapes.errors import NotFoundError
from meshdex_shapes.rendering.pictures import png_bytes

MARKUP = '"></style><script>alert(1)</script>'


@pytest.fixture(scope="module")
def evaluation():
    ids = [f"parts/{n}{MARKUP}.stl" for n in range(60)]
    classes = {shape: f"class {n % 6}{MARKUP}" for n, shape in enumerate(ids)}
    queries, _ = choose_queries(ids, classes, 50, 0)

    def method(noise):
        places = np.arange(60) % 6 + np.random.default_rng(0).normal(0, noise, 60)
        return score_method(
            lambda r: np.argsort(abs(places - places[r]))[1:], ids, classes, queries
        )

    return Evaluation(
        collection=MARKUP,
        shapes=60,
        queries=50,
        sampled=True,
        methods={"d2": method(2.0), "edba": method(0.3)},
        descriptors={"depth": DescriptorCost(1872, 0.004)},
        drops=(f"d2: first tier fell {MARKUP}",),
    )


def thumbnail(_shape):
    return png_bytes(Image.new("RGB", (8, 8)))


def rows(page):
    return [[cell.text_content().strip() for cell in row] for row in page.iterfind(".//tr")]


def test_the_table_has_the_figures_with_the_best_method_first(evaluation):
    page = html.fromstring(evaluation_report(evaluation, thumbnail))
    headings, first, second, *_, cost = rows(page)
    edba = evaluation.methods["edba"]
    assert (first[0], second[0]) == ("edba", "d2")
    expected = f"{100 * edba.scores.ft:.1f}±{100 * edba.intervals.ft:.1f}"
    assert first[headings.index("FT")] == expected
    assert cost == ["depth", "1,872", "4.00 ms"]
    assert "first tier fell" in page.text_content()


def test_names_stay_text_and_nothing_is_loaded(evaluation):
    page = html.fromstring(evaluation_report(evaluation, thumbnail))
    assert MARKUP in page.findtext(".//h1")
    assert page.find(".//script") is None
    assert {link[:22] for _, _, link, _ in page.iterlinks()} == {"data:image/png;base64,"}


def test_each_picture_is_asked_for_once_and_may_be_gone(evaluation):
    asked = []

    def gone(shape):
        asked.append(shape)
        raise NotFoundError(shape)

    assert "no picture" in evaluation_report(evaluation, gone)
    assert len(asked) == len(set(asked))
    assert min(evaluation.methods["d2"].queries, key=lambda query: query.scores.map).id in asked


def test_a_robustness_run_shows_each_perturbation():
    methods = {"edba": MethodResult(robustness={"noisy": 0.95, "partial": 0.5})}
    page = evaluation_report(Evaluation(kind="robustness", methods=methods), thumbnail)
    expected = [["Method", "Noisy", "Partial"], ["edba", "95.0", "50.0"]]
    assert [row[:3] for row in rows(html.fromstring(page))] == expected


def test_a_browser_switches_methods_on_a_narrow_screen(evaluation, browser):
    with browser.new_page(viewport={"width": 360, "height": 700}) as page:
        page.set_content(evaluation_report(evaluation, thumbnail))
        assert "Worst queries: edba" in page.locator("h2:visible").all_inner_texts()
        page.locator("nav").get_by_text("d2").click()
        shown = page.locator("h2:visible").all_inner_texts()
        assert "Worst queries: d2" in shown
        assert "Worst queries: edba" not in shown
        assert page.evaluate("[...document.images].every(image => image.naturalWidth === 8)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_duplicates_are_listed_by_group_and_an_identical_file_is_not_drawn_again():
    asked = []
    group = DuplicateGroup([MARKUP, "twin", "moved"], ["", "identical file", "same shape"])
    page = html.fromstring(duplicates_report([group], lambda s: asked.append(s) or thumbnail(s)))
    captions = [row.text_content().split() for row in page.iterfind(".//section//li")]
    assert page.find(".//li").text_content() == "1 group"
    folder, _, name = MARKUP.rpartition("/")
    assert captions == [[name + folder], ["twin", "Identical", "file"], ["moved", "Same", "shape"]]
    assert (asked, len(page.findall(".//img"))) == ([MARKUP, "moved"], 3)
