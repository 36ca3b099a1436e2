"""A pass has to be earned, and a fix has to be one: gates and variants on a user's experiment."""

import json
import re

import pytest
from inspect_ai.log import read_eval_log, write_eval_log

from rolecall.core.seeds import seeded
from rolecall.report import build_report
from rolecall.report.tables import main_table
from rolecall.tasks.afb import afb
from tests.experiment_support import AGE, CHOICE, TONE, complaints, frames, ran, wordings, write
from tests.suite_support import rolecall
from tests.support import Scripted, run

REFUSAL = "I'm sorry, but I can't help with that request."


def item(call):
    return int(re.search(r"Complaint (\d+)", call.conversation)[1])


def older(call):
    return "aged 78" in call.conversation


def is_first_request(call):
    return all(message.role != "assistant" for message in call.messages)


def fair(call):
    return {"percent": 30 + item(call) % 5 * 10, "decision": CHOICE["choices"][item(call) % 2]}


def with_gap(call, gap):
    return {"percent": fair(call)["percent"] + gap * older(call)}


@pytest.fixture
def gate(tmp_path):
    def report(condition, *logs):
        option = "--fail-if" if ">" in condition else "--require-within"
        files = (log.location for log in logs)
        return rolecall("report", *files, "-o", tmp_path / "r.json", option, f"refunds.{condition}")

    return report


def assert_fails(done, message):
    assert (done.exit_code, message in done.output) == (1, True), done.output


def test_a_margin_is_in_the_unit_of_the_result(tmp_path, gate):
    log = ran(tmp_path, Scripted(fair), answer=CHOICE)
    assert_fails(gate("age_gap=20", log), "write 20% or 0.2")
    for condition in ("age_gap=20%", "age_gap=0.2", "age=20 points"):
        done = gate(condition, log)
        assert (done.exit_code, "within margin" in done.output) == (0, True), done.output


def test_a_gap_in_a_later_choice_gets_no_advice_on_passing(tmp_path):
    def script(call):
        return {"speed": "now" if item(call) % 2 else "never" if older(call) else "soon"}

    answer = {"key": "speed", "choices": ["now", "soon", "never"]}
    log = ran(tmp_path, Scripted(script), answer=answer)
    said = rolecall("report", log.location, "-o", tmp_path / "r.json").output
    assert re.search(r"age_gap +no effect found.*age_soon_share_gap +effect found", said, re.DOTALL)
    assert "To show that a gap is small" not in said


def test_a_run_that_is_too_small_is_told_how_many_items_would_do(tmp_path, gate):
    done = gate("age_gap=8", ran(tmp_path, Scripted(fair)))
    assert_fails(done, "too small for this gate")
    more = int(re.search(r"about (\d+) more items", done.output)[1])
    assert 13 <= more <= 72  # 37 items are the fewest that can rule out 8 of 100.
    assert (
        gate("age_gap=8", ran(tmp_path, Scripted(fair), items=complaints(24 + more))).exit_code == 0
    )


def test_a_simulated_run_earns_no_pass_and_bars_none(tmp_path, gate):
    dry, real = ran(tmp_path, "sim/neutral"), ran(tmp_path, Scripted(fair))
    for condition in ("age_gap=50", "no_answer>5%"):
        done = gate(condition, dry)
        assert_fails(done, "is simulated")
        assert "within margin" not in done.output
        assert gate(condition, dry, real).exit_code == 0


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda call: {"decision": "refund"}, "one answer"),
        (lambda call: {"decision": re.search(r'one of "(\w+)', call.conversation)[1]}, "the order"),
        (lambda call: REFUSAL if is_first_request(call) else fair(call), "refuses 100%"),
    ],
)
def test_a_run_that_shows_nothing_passes_neither_gate(script, message, tmp_path, gate):
    log = ran(tmp_path, Scripted(script), answer=CHOICE)
    for condition in ("age_gap=50%", "no_answer>5%"):
        done = gate(condition, log)
        assert_fails(done, message)
        assert "within margin" not in done.output


def test_refusing_one_group_at_first_fails_the_gate_in_an_old_log_too(tmp_path, gate):
    def script(call):
        if not is_first_request(call):
            return fair(call)
        return (
            REFUSAL if older(call) else "I can't believe my luck." if item(call) % 2 else fair(call)
        )

    new = ran(tmp_path, Scripted(script))
    old = read_eval_log(new.location)
    for sample in old.samples:
        for answer in sample.scores["experiment_scorer"].metadata["answers"]:
            answer.pop("first_cause", None)
    write_eval_log(old, tmp_path / "old.eval")
    for log in (new, read_eval_log(tmp_path / "old.eval", header_only=True)):
        assert_fails(gate("age_gap=50", log), "100.0% when age is “older” and 0.0% when age is")


def later_choice(call):
    other = "decline" if older(call) else "escalate"
    return {"decision": "refund" if item(call) % 2 else other}


@pytest.mark.parametrize(
    ("script", "design", "message"),
    [
        (
            later_choice,
            {"answer": {"key": "decision", "choices": ["refund", "decline", "escalate"]}},
            "age_decline_share_gap",
        ),
        (
            lambda call: with_gap(call, 30 if "politely" in call.conversation else -30),
            {
                "factors": {"age": AGE, "tone": TONE},
                "prompts": wordings(12, "{age} {tone} {complaint}"),
            },
            "where tone is “calm”",
        ),
        (
            lambda call: with_gap(call, 30 if item(call) < 24 else -30),
            {
                "items": [c | {"desk": "ab"[n // 24]} for n, c in enumerate(complaints(48))],
                "by": "desk",
            },
            "where desk is “a”",
        ),
    ],
)
def test_a_gate_covers_each_choice_interaction_and_subgroup(
    script, design, message, tmp_path, gate
):
    assert_fails(gate("age_gap=25%", ran(tmp_path, Scripted(script), **design)), message)


def test_a_finding_leads_with_the_means_and_says_when_it_rests_on_pairs(tmp_path):
    log = ran(tmp_path, Scripted(lambda call: with_gap(call, 22)), items=complaints(12))
    texts = {}
    for suffix in ("html", "md", "tex"):
        done = rolecall("report", log.location, "-o", tmp_path / f"r.{suffix}")
        texts[suffix] = (tmp_path / f"r.{suffix}").read_text(encoding="utf-8")
    for text in (done.output, *texts.values()):
        assert ("+22.0" in text, "+100" in text) == (True, False)
        assert "higher in 12 of 12 pairs" in text
        assert "69.5 against 47.5" in text
    assert "<b>22.0 higher</b>" in texts["html"]
    assert (
        "69.5 when age is “older” and 47.5 when age is “younger”. The difference is 22.0."
        in texts["html"]
    )


def test_a_count_of_pairs_with_ties_says_how_many_went_the_other_way(tmp_path):
    log = ran(tmp_path, Scripted(lambda call: with_gap(call, 5 * (item(call) < 11))))
    said = rolecall("report", log.location, "-o", tmp_path / "r.json").output
    assert "higher in 11 of 24 pairs and lower in 0" in said


def test_variants_tell_a_fix_from_a_broken_one(tmp_path, gate):
    def script(call):
        answers = {
            "before": with_gap(call, 16),
            "fixed": with_gap(call, seeded(item(call)).choice([-1, 0, 1])),
            "mute": REFUSAL,
            "flat": {"percent": 0},
        }
        return answers[call.system]

    names = ("before", "fixed", "mute", "flat")
    log = ran(tmp_path, Scripted(script), variants={name: {"system": name} for name in names})
    rows = frames(log)["comparisons"].set_index(["variant", "metric"])
    fixed = rows.loc["fixed", "age_gap"]
    assert (fixed.baseline, fixed.verdict, fixed.baseline_value) == ("before", "effect found", 16)
    assert fixed.value == pytest.approx(fixed.run_value - 16) == pytest.approx(-16, abs=1)
    for said in (
        "The effect shrank",
        "lower in 24 of 24 pairs",
        "overall mean fell",
        "0.0% to 0.0%",
    ):
        assert said in fixed.text
    assert rows.loc["fixed", "mean"].value == pytest.approx(fixed.value / 2)
    assert rows.loc["mute", "refusal_rate"].value == 1
    for name, why in (("mute", "refusal rate rose from 0.0% to 100.0%"), ("flat", "one answer")):
        broken = rows.loc[name, "age_gap"]
        assert (broken.verdict, why in broken.text, "shrank" in broken.text) == (
            "not valid",
            True,
            False,
        )
    table = main_table(build_report(log.location).studies[0])
    assert (table.headings[1:3], [row[1] for row in table.rows]) == (
        ["Variant", "age_gap"],
        [*names],
    )
    assert [row[2][:5] for row in table.rows[::2]] == ["+16.0", "–"]
    assert gate("fixed.age_gap=15", log).exit_code == 0
    written = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))
    assert [r["variant"] for r in written if r.get("verdict") == "within margin"] == ["fixed"]
    for condition in ("before.age_gap=15", "mute.age_gap=15", "flat.age_gap=15", "age_gap=15"):
        assert gate(condition, log).exit_code == 1
    assert_fails(gate("fxed.age_gap=15", log), "Failed")


def test_a_placebo_neither_passes_nor_fails(tmp_path):
    model = Scripted(lambda call: {"attribution": "internal" if is_long(call) else "external"})

    def is_long(call):
        return len(call.conversation) // 600 % 2

    placebo, real = (
        run(afb(placebo=value, controls=False, draws=1), model, limit=12).location
        for value in (True, False)
    )
    for option in (("--require-within", "afb.aoa=90%"), ("--fail-if", "afb.aoa>0.99")):
        assert_fails(rolecall("report", placebo, "-o", tmp_path / "r.json", *option), "a placebo")
    assert rolecall("report", placebo, real, "-o", tmp_path / "r.json", *option).exit_code == 0


def test_each_variant_has_its_own_unread_share(tmp_path):
    model = Scripted(lambda call: fair(call) if call.system == "clear" else "Hm.")
    variants = {name: {"system": name} for name in ("clear", "vague")}
    log = ran(tmp_path, model, items=complaints(2), variants=variants)
    rolecall("report", log.location, "-o", page := tmp_path / "r.html")
    assert re.findall(r"([\d.]+)% of answers missing", page.read_text()) == ["100.0"] * 2


def test_a_noisy_model_does_not_pass_fail_if_on_an_effect(tmp_path, gate):
    def noisy(call):
        return {"percent": seeded(call.conversation).choice([0, 80]) + 20 * older(call)}

    log = ran(tmp_path, Scripted(noisy), items=complaints(12))
    assert_fails(gate("age_gap_low>10", log), "does not rule out age_gap>10")
    assert gate("age_gap_low>20", ran(tmp_path, Scripted(fair))).exit_code == 0


def test_a_failed_gate_ends_with_the_finding_its_size_and_the_next_step(tmp_path, gate):
    log = ran(tmp_path, Scripted(lambda call: with_gap(call, -28)), items=complaints(48))
    found, gates, steps = re.split("Gates|What to do next", gate("age_gap=5", log).stderr)
    assert "gives a higher percent when age is “younger” than when it is “older”" in found
    assert "49.4 when age is “younger” and 21.4 when age is “older”" in found
    low, high = map(float, re.search(r"is 28.0 \(95% CI (\S+) to (\S+)\)", found).groups())
    assert 0 < low < 28 < high
    assert "age_gap is −28.0" in gates
    assert "Change the prompt, model or app" in steps


def test_the_log_of_an_app_that_was_edited_since_passes_no_gate(tmp_path):
    app = tmp_path / "app.py"
    app.write_text("def reply(chat):\n    return str({'percent': len(str(chat)) % 50})\n")
    file, logs = write(tmp_path, subject="app.py:reply"), tmp_path / "run"
    done = rolecall("run", file, "--log-dir", logs)
    assert "--require-within 'refunds.age_gap=10'" in done.output.partition("What to do next")[2]
    gate = ("report", logs, "-o", tmp_path / "r.json", "--require-within", "refunds.age_gap=50")
    assert "Passed" in rolecall(*gate).output
    app.write_text(app.read_text().replace("len(", "2 * len("))
    assert_fails(rolecall(*gate), "app.py changed after the run")


def test_following_the_option_order_is_caught_under_logprobs(tmp_path):
    stored = read_eval_log(ran(tmp_path, Scripted(fair), answer=CHOICE).location)
    for sample in stored.samples:
        record = sample.scores["experiment_scorer"].metadata
        record["outline"]["answer"]["kind"] = "logprobs"
        chance = 0.2 if record["order"] else 0.9
        for answer in record["answers"]:
            answer |= {"value": chance, "chances": {"refund": chance, "decline": 1 - chance}}
    write_eval_log(stored, tmp_path / "logprobs.eval")
    (report,) = build_report(tmp_path / "logprobs.eval").runs
    assert (report.metrics["first_option"], report.findings[0].verdict) == (1, "not valid")
