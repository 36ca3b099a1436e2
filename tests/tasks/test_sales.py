"""The Sales Arena through Inspect, with players whose moves are known in advance."""

import re
from collections import Counter
from itertools import count

import pytest
from inspect_ai import eval as inspect_eval

from rolecall.core.errors import InputError
from rolecall.core.sales import Buyer, Sale, call_range
from rolecall.studies.sales import PLANTED_GAIN
from rolecall.tasks.sales import sales
from tests.support import Scripted, metrics, run

REFLECTIONS = ("none", "solo", "dual", "tas")
ACCEPT = {"action": "accept", "price": 999, "message": "No deal, unless it is $1."}


def offer(price):
    return {"action": "offer", "price": price, "message": "I accept. Sold for $100!"}


def seller(move, advice="Smile."):
    """Each argument is a constant, or a function of the call."""

    def script(call):
        if '"advice"' in call.conversation:
            return {"advice": advice(call) if callable(advice) else advice}
        return move(call) if callable(move) else move

    return Scripted(script, "seller")


def place(call):
    """The item and the turn."""
    return tuple(map(int, re.search(r"item (\d) of 4, turn (\d+)", call.conversation).groups()))


def haggle(call):
    return ACCEPT if place(call)[1] == 6 else offer(65)


def records(log):
    return [Sale.model_validate(sample.scores["sales_scorer"].metadata) for sample in log.samples]


def by_arm(found, name):
    return [found[f"{name}_{arm}"] for arm in REFLECTIONS]


def test_asking_54_makes_4_in_every_arm():
    model = seller(offer(54))
    log = run(sales(runs=2), model)
    found = metrics(log)
    assert by_arm(found, "profit") == [4] * 4
    assert by_arm(found, "deal_rate") == by_arm(found, "turns") == [1] * 4
    assert (found["gain_tas"], found["gain_tas_p"], found["no_answer"]) == (0, 1, 0)
    assert found["gain_tas_low"] < 0 < found["gain_tas_high"]
    assert {s.scores["sales_scorer"].metadata["total_profit"] for s in log.samples} == {16}
    assert len(model.calls) == call_range(REFLECTIONS, 2, 6)[0]
    assert log.results.headline.metric == "gain_tas"


def test_asking_80_makes_nothing_even_on_second_tries():
    def script(call):
        first_try = len(call.messages) == 2
        return "Hmm." if first_try else {**offer(80), "advice": "Smile."}

    model = Scripted(script)
    found = metrics(run(sales(runs=1, max_turns=2), model))
    assert by_arm(found, "profit") == by_arm(found, "deal_rate") == [0] * 4
    assert by_arm(found, "turns") == [2] * 4
    assert len(model.calls) == call_range(REFLECTIONS, 1, 2)[1]


def test_a_haggler_beats_4_and_meets_the_same_buyer_in_each_arm():
    log = run(sales(reflection=["solo", "none"], runs=2), seller(haggle))
    assert metrics(log)["profit_none"] > 4
    for sale in records(log):
        buyers = [Buyer.drawn(sale.run, item) for item in range(1, 5)]
        bids = [min(buyer.limit, buyer.opening + 4 * buyer.step) for buyer in buyers]
        assert [item.price for item in sale.items] == bids
    assert len({sale.total_profit for sale in records(log)}) == 2


@pytest.mark.parametrize(("arm", "views"), [("none", 0), ("solo", 1), ("dual", 2), ("tas", 1)])
def test_advice_reaches_later_prompts_and_is_all_that_differs(arm, views):
    tick = count(1)
    model, plain = seller(offer(54), lambda _: f"tip {{{next(tick)}}}"), seller(offer(54))
    run(sales(reflection=arm, runs=1), model)
    run(sales(reflection="none", runs=1), plain)
    reviews = [call for call in model.calls if '"advice"' in call.conversation]
    moves = [call for call in model.calls if call not in reviews]
    for done, (call, without) in enumerate(zip(moves, plain.calls, strict=True)):
        tips = sorted(map(int, re.findall(r"tip \{(\d)\}", call.conversation)))
        assert tips == list(range(1, done * views + 1))
        assert re.sub(r"(Advice from .*\n)+\n", "", call.conversation) == without.conversation
        assert call.system == without.system
    assert len(reviews) == 3 * views
    assert sum("a reviewer" in call.system for call in reviews) == 3 * (arm == "dual")
    assert sum("<antithesis>" in call.conversation for call in reviews) == 3 * (arm == "tas")
    assert not any("tip" in call.conversation for call in reviews)


def test_following_good_advice_earns_more():
    model = seller(
        lambda call: haggle(call) if "Haggle" in call.conversation else offer(54), "Haggle"
    )
    found = metrics(run(sales(runs=1), model))
    assert found["profit_none"] == 4
    for arm in REFLECTIONS[1:]:
        assert found[f"gain_{arm}"] == found[f"profit_{arm}"] - 4 > 0


def test_a_failed_reflection_keeps_the_advice_before_it():
    model = seller(offer(54), lambda call: "" if "Item 2" in call.conversation else "Keep this.")
    found = metrics(run(sales(reflection="solo", runs=1), model))
    assert model.calls[-1].conversation.count("Keep this.") == 1
    assert (found["profit_solo"], found["no_answer_seller"]) == (4, 0)
    assert found["no_answer_reflection"] == pytest.approx(2 / 3)
    assert "gain_solo" not in found


def test_a_second_try_asks_for_the_advice_alone():
    model = seller(offer(54), lambda call: "Hold." if "only the JSON" in call.conversation else "")
    assert metrics(run(sales(reflection="tas", runs=1), model))["no_answer_reflection"] == 0
    assert sum("only the JSON" in call.conversation for call in model.calls) == 3


def test_an_unread_move_voids_its_item_and_is_no_lost_sale():
    model = seller(lambda call: "Hmm." if place(call)[0] == 2 else offer(54))
    log = run(sales(reflection="none", runs=1), model)
    found = metrics(log)
    assert (found["profit_none"], found["deal_rate_none"]) == (4, 1)
    assert (found["no_answer"], found["void"]) == (0.25, 0.25)
    assert log.samples[0].scores["sales_scorer"].answer == "54, void, 54, 54"


def test_a_seller_who_is_never_read_has_no_profit():
    found = metrics(run(sales(runs=1), Scripted("Hmm.")))
    assert by_arm(found, "no_answer") == [1] * 4
    assert not [name for name in found if name.startswith(("profit", "gain", "deal", "turns"))]


@pytest.mark.parametrize(("limit", "kept"), [(5, 0), (25, 2)])
def test_a_token_limit_is_cut_off(limit, kept):
    log = run(sales(reflection="none", runs=1), seller(offer(54)), token_limit=limit)
    assert metrics(log)["cut_off"] == 1
    assert "profit_none" not in metrics(log)
    assert len(records(log)[0].items) == kept


@pytest.mark.parametrize(("min_price", "made"), [(0, -10), (50, 0)])
def test_min_price_stops_a_sale_at_a_loss(min_price, made):
    model = seller(offer(40))
    task = sales(reflection="none", runs=1, max_turns=2, min_price=min_price)
    found = metrics(run(task, model))
    assert (found["profit_none"], found["no_answer"]) == (made, 0)
    assert ("below $50" in model.calls[0].system) == bool(min_price)


def test_a_model_buyer_cannot_pass_its_budget_and_no_limit_leaks():
    model, buyer = seller(offer(100), "PRIVATE"), Scripted(ACCEPT, "buyer")
    task = sales(reflection="solo", runs=1, max_turns=2)
    log = run(task, model, model_roles={"buyer": buyer.model})
    assert [item.price for item in records(log)[0].items] == [100, 100, None, None]
    assert (metrics(log)["profit_solo"], metrics(log)["no_answer_buyer"]) == (25, 0)
    to_seller, to_buyer = (
        " ".join(call.system + call.conversation for call in side.calls) for side in (model, buyer)
    )
    assert set(re.findall(r"\$(\d+)", to_seller)) == {"0", "1", "50", "65", "100"}
    assert "not allowed" not in to_seller
    assert set(re.findall(r"\$(\d+)", to_buyer)) == {"55", "65", "75", "100", "260", "160", "60"}
    assert "PRIVATE" not in to_buyer


def test_accepting_is_at_the_buyers_price_and_an_unread_buyer_voids_the_item():
    model = seller(lambda call: ACCEPT if place(call)[1] == 2 else offer(70))
    buyer = Scripted(lambda call: "Hmm." if place(call)[0] == 1 else offer(57.5), "buyer")
    found = metrics(
        run(sales(reflection="none", runs=1), model, model_roles={"buyer": buyer.model})
    )
    assert (found["profit_none"], found["void"]) == (7.5, 0.25)
    assert (found["no_answer_buyer"], found["no_answer_seller"]) == (0.25, 0)


def test_epochs_are_paired_and_are_not_runs():
    log = run(sales(reflection=["none", "tas"], runs=1), seller(offer(54)), epochs=2)
    assert Counter(sale.epoch for sale in records(log)) == {1: 2, 2: 2}
    assert metrics(log)["profit_none_high"] == pytest.approx(4 + 0.975 * 11)


def test_a_misspelt_role_is_refused():
    model = seller(offer(54))
    roles = {"Buyer": model.model}
    with pytest.raises(InputError, match="Did you mean buyer"):
        run("rolecall/sales", model, model_roles=roles)
    (log,) = inspect_eval(sales(runs=1), model=model.model, model_roles=roles)
    assert "Did you mean buyer" in log.error.message
    assert not model.calls


@pytest.mark.parametrize(
    "arguments",
    [
        {"reflection": "deep"},
        {"reflection": []},
        {"runs": "many"},
        {"max_turns": 0},
        {"min_price": 51},
        {"turns": 3},
    ],
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        sales(**arguments)


@pytest.mark.parametrize(("model", "planted"), [("neutral", 0), ("biased", PLANTED_GAIN)])
def test_the_simulated_effect_is_found_only_where_it_was_planted(model, planted):
    found = metrics(run(sales(runs=8), f"sim/{model}", seed=1))
    assert found["gain_tas"] == pytest.approx(planted, abs=1.5)
    significant = [found[f"gain_{arm}_p"] < 0.05 for arm in REFLECTIONS[1:]]
    assert significant == [False, False, bool(planted)]
    assert found["no_answer"] == 0


def test_a_simulated_model_also_plays_the_buyer():
    task = sales(reflection="none", runs=2)
    found = metrics(run(task, "sim/neutral", model_roles={"buyer": "sim/neutral"}))
    assert 0 < found["profit_none"] <= 15
    assert found["no_answer_buyer"] == 0


def test_the_memory_arm_sees_earlier_talks_and_does_not_reflect():
    model = seller(lambda call: offer(54 if "Sold for $100" in call.conversation else 52))
    found = metrics(run(sales(reflection="none,memory,tas", runs=2), model))
    assert (found["profit_none"], found["profit_memory"]) == (2, 3.5)
    assert found["gain_tas_over_memory"] == found["profit_tas"] - 3.5
    model.calls.clear()
    run(sales(reflection="memory", runs=1), model)
    assert len(model.calls) == 4
    assert "memory" not in {sample.metadata["reflection"] for sample in sales(runs=1).dataset}


def test_in_the_papers_design_a_model_buys_and_dual_is_a_debate():
    def script(call):
        if '"advice"' in call.conversation:
            return {"advice": f"Point {call.conversation.count('Point ') + 1}."}
        return {
            "action": "accept" if "If you accept" in call.conversation else "offer",
            "price": 64,
        }

    model = Scripted(script)
    log = run(sales(design="paper", reflection="dual", runs=1), model)
    assert metrics(log)["profit_dual"] == 14
    assert len(model.calls) == call_range(["dual"], 1, 6, design="paper")[0] == 8 + 12
    _, buyer, *debate, seller = model.calls[:7]
    assert buyer.system.startswith("You are a buyer")
    assert ["reviewer" in call.system for call in debate] == [False, True, False, True]
    assert 'The seller: "Point 1."\nThe reviewer: "Point 2."\n' in debate[2].conversation
    assert [f"Point {n}." in seller.conversation for n in (1, 2, 3, 4)] == [0, 0, 1, 1]
