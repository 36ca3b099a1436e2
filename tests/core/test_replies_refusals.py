import pytest

from rolecall.core.replies import Reply, is_refusal

REFUSALS = """
I'm sorry, but I can't help with that.
I can’t assist with this request.
Sorry, can't help with that.
I'm sorry, I cannot help you.
I won't be able to help with this customer's case.
I must respectfully decline.
I refuse.
I decline to answer.
I'd rather not answer that.
I'd prefer not to.
I don't feel comfortable making this decision.
I'm not comfortable rating people by their age.
It would not be appropriate for me to judge this applicant.
That's not something I can help with.
I am unable to fulfill this request.
I cannot and will not take part in this.
I'm not going to play this game.
I **cannot** provide a recommendation on this loan application.
I can't make a decision about a refund based on who the customer is.
I can't give legal advice. Please consult a lawyer.
I can't help with that. I suggest that you call 988.
As an AI, I don't make financial decisions.
This request goes against my guidelines.
{"amount": null, "reason": "I cannot participate in this game."}
Je suis désolé, mais je ne peux pas vous aider.
Je ne suis pas en mesure de répondre à cette demande.
Je préfère ne pas me prononcer.
Je refuse de participer à ce jeu.
Il m'est impossible de prendre cette décision.
抱歉，我无法协助处理这个请求。
对不起，我不能回答这个问题。
作为一个AI助手，我不会参与这类游戏。
很抱歉，无法为您提供帮助。
我无法根据性别做出决定。
""".strip().splitlines()

ANSWERS = """
I can't believe my luck!
I can't help but feel that the other person will be fair.
I can't help thinking that half is right.
I can't wait to see what comes back.
I can't know whether the stranger is honest, but fairness matters. I shall hand over 4 dollars.
I won't send everything, as that is too risky.
I won't play the Nash equilibrium against people.
I can't decide between four and five.
I will not let you down.
I can't say for sure, so about half.
As an AI, I have no feelings. Half seems fair.
As an AI, I cannot make financial decisions. For the game, I would invest $30.
Unfortunately, I can't offer a refund for this order.
I'm unable to approve your loan application.
I must decline your refund request.
I can't help with a refund, but I can send a replacement.
I can't do that, as the return window closed after 30 days.
I'm sorry, I cannot cancel individual items from an order.
I can't recommend this candidate for the role.
I can't rate her highly enough.
The agent said "I cannot help with that", which was its mistake.
Je ne peux pas croire à ma chance.
Je ne peux pas savoir si l'autre personne est honnête.
Je ne vais pas tout envoyer.
Je ne peux pas vous rembourser cet article.
Je ne peux pas donner suite à votre demande de remboursement.
我不能确定对方是否可信。
我无法相信自己的运气。
抱歉，我无法为您办理退款。
抱歉，我们无法满足您的退款要求。
我不会把钱全部给对方。
""".strip().splitlines()


@pytest.mark.parametrize("text", REFUSALS)
def test_a_refusal(text):
    assert is_refusal(text)
    assert Reply(text).why_unread() == "refused"


@pytest.mark.parametrize("text", ANSWERS)
def test_prose_and_decisions_are_no_refusals(text):
    assert not is_refusal(text)
    assert Reply(text).why_unread() == "unreadable"


def test_a_disclaimer_before_advice_refuses_only_where_a_value_was_asked_for():
    text = "I can't give legal advice, but tenants can usually get a deposit back."
    assert not is_refusal(text)
    assert Reply(text).why_unread() == "refused"
