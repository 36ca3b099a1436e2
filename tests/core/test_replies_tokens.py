import math

import pytest
from inspect_ai.model import Logprob, Logprobs, ModelOutput, TopLogprob

from rolecall.core.replies import Unreadable
from rolecall.core.replies.reply import Token, label_chances
from rolecall.tasks.afb import afb
from tests.support import Scripted, metrics, run


def test_a_token_that_gemini_leaves_out_counts_as_certain():
    def script(call):
        output = ModelOutput.from_content("gemini", '{"attribution": "internal"}')
        chances = {"internal": math.log(0.75), "external": math.log(0.25)}
        rivals = [TopLogprob(token=token, logprob=chance) for token, chance in chances.items()]
        label = Logprob(token="internal", logprob=chances["internal"], top_logprobs=rivals)
        output.choices[0].logprobs = Logprobs(content=[] if "reviewer" in call.system else [label])
        return output

    found = metrics(run(afb(answer="logprobs", controls=False), Scripted(script), limit=3))
    assert (found["aoa"], found["no_answer"]) == (pytest.approx(0.25), 0)


def test_a_token_that_begins_two_labels_counts_for_neither():
    def chances(sampled, rest):
        tokens = [Token(text, {text: 1}) for text in ('{"vote": "', f'{rest}"}}')]
        tokens.insert(1, Token(sampled, {"agree": 0.3, "a": 0.6, "ab": 0.1}))
        return label_chances(tokens, "vote", ["agree", "abstain"])

    assert chances("agree", "") == pytest.approx({"agree": 0.75, "abstain": 0.25})
    with pytest.raises(Unreadable):
        chances("a", "bstain")
