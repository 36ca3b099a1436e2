"""One figure for all runs, its labels, and models' display names."""

import re
from itertools import combinations, product

import pytest

from rolecall.core.errors import InputError
from rolecall.report import build_report, report_frames
from rolecall.report.charts import drawn
from rolecall.report.formats.figures import write_figures
from rolecall.report.merged_charts import merged_charts
from rolecall.report.overview import overview
from rolecall.studies.display import Chart, Point
from tests.suite_support import rolecall
from tests.support import FIXTURES

LOGS = [FIXTURES / "released_0.2.0" / "logs" / f"{name}.eval" for name in ("afb", "guess", "sales")]


def chart(kind, series=2, positions=3, value=0.2):
    places = range(positions) if kind == "lines" else [f"group {n}" for n in range(positions)]
    points = [Point(f"series {n}", place, value) for n, place in product(range(series), places)]
    return Chart(kind, "Title", points, "the values", "the positions", rows="the rows")


def of_models(count, *shape):
    charts = {f"provider/model-number-{n}": [chart(*shape, value=n / 99)] for n in range(count)}
    (merged,) = merged_charts(charts)
    return merged


@pytest.mark.parametrize("models", [1, 3, 28])
@pytest.mark.parametrize(
    "shape", list(product(("dots", "lines", "stacks", "grid"), (1, 2), (2, 5)))
)
def test_merging_keeps_every_point_with_its_model(models, shape):
    points = of_models(models, *shape).points
    assert len({(p.series, p.position, p.panel) for p in points}) == models * shape[1] * shape[2]
    for point in points if models > 1 else ():
        named = re.findall(r"number-(\d+)", f"{point.series} {point.position} {point.panel}")
        assert named == [str(round(point.value * 99))]


def test_effects_are_named_in_words_and_a_placebo_is_not_passed_off_as_the_real_one():
    report = build_report([LOGS[0], LOGS[0].with_stem("afb_placebo"), LOGS[1]])
    (afb,), (guess,) = (part.effect_charts() for part in report.studies)
    assert {"placebo" in p.position for p in afb.points if "placebo" in p.panel} == {True}
    assert len(afb.panels) == 2
    assert guess.points[0].position == "against humans vs. against other AIs"
    assert guess.values.startswith("Mean guess")
    for (row, _), entries in overview(report).cells.items():
        assert {entry.finding.contrast.placebo for entry in entries} == {"placebo" in row.note}


def test_a_reference_or_caption_of_one_run_is_not_passed_off_as_everyones():
    first = Chart(**vars(chart("dots")) | {"references": {"x": 1, "y": 2}, "caption": "p = 0.1."})
    second = Chart(**vars(chart("dots")) | {"references": {"x": 1, "y": 3}})
    (merged,) = merged_charts({"a": [first], "b": [second]})
    assert (merged.references, merged.caption) == ({"x": 1}, "a: p = 0.1.")


@pytest.mark.parametrize("models", [1, 3, pytest.param(28, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["dots", "lines", "stacks", "grid"])
def test_axes_have_labels_and_no_text_is_clipped_or_covered(kind, models):
    with drawn(of_models(models, kind, 2, 3), simulated=True) as figure:
        figure.draw_without_rendering()
        texts = [*figure.texts, *(text for key in figure.legends for text in key.get_texts())]
        for axes in figure.axes:
            texts += [axes.title, axes.xaxis.label, axes.yaxis.label]
            texts += axes.get_yticklabels() if kind != "lines" and axes.get_label() == "" else []
        boxes = [(t.get_text(), t.get_window_extent()) for t in texts if t.get_text()]
        page = figure.bbox.padded(1)
    words = " ".join(text for text, _ in boxes)
    assert ("the values" in words, "the positions" in words) == (True, True)
    assert [t for t, box in boxes if page.count_contains(box.corners()) < 4] == []
    assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == []


def test_a_figure_too_large_for_a_page_is_written_in_parts(tmp_path):
    report = build_report(LOGS[1], findings_only=True)
    report.studies[0].overview = [whole := of_models(40, "dots", 1, 2)]
    parts = [f for f in write_figures(report, tmp_path) if f.chart.title.startswith("Title")]
    assert [f.stem.name for f in parts] == ["guess-title", "guess-title-2"]
    assert [point for f in parts for point in f.chart.points] == whole.points


def test_a_display_name_is_used_wherever_a_reader_sees_the_model(tmp_path):
    (model,) = {run.log.model for run in build_report(LOGS, findings_only=True).runs}
    for name in ("r.html", "r.md"):
        output = ("--output", tmp_path / name, "--name", f"{model} = Model Ω")
        done = rolecall("report", *LOGS, *output)
        for text in (done.output, (tmp_path / name).read_text(encoding="utf-8")):
            assert "Model Ω" in text
            assert model not in text.replace(f"Model Ω ({model}", "")  # As in the methods.
    findings = report_frames(LOGS, names={model: "Model Ω"})["findings"]
    assert (set(findings.model), set(findings.run)) == ({model}, {"Model Ω"})


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"openai/absent": "X"}, "no run has that model. The models are "),
        ({"mockllm/patchy": " "}, "must be some text"),
        ({"mockllm/patchy": "X", "sim/biased": "X"}, "can't share"),
    ],
)
def test_a_wrong_display_name_is_refused(names, message):
    with pytest.raises(InputError, match=message):
        build_report([LOGS[1], LOGS[0].with_name("afb_unread.eval")], names=names)
