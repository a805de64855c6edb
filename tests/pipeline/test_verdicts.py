"""What an agent decided, or read off another screen, is not passed on to the next customer."""

import json

import pytest

import rsel
from rsel.index.pool import reply_id, show_id
from rsel.pipeline.promises import decision_in

pytestmark = pytest.mark.usefixtures("no_threshold")


def messages(asked, result=None, reply=None):
    turns = ("user", asked), ("tool", result), ("assistant", reply)
    return [{"role": role, "content": text} for role, text in turns if text]


@pytest.fixture
def built(tiny_encoder, tmp_path):
    def build(*chats):
        rows = (json.dumps({"id": f"c{n}", "messages": own}) for n, own in enumerate(chats))
        (logs := tmp_path / "logs.jsonl").write_text("\n".join(rows))
        rsel.build(logs, tmp_path / "index", encoder=tiny_encoder, min_customers=1, device="cpu")
        return rsel.Selector.load(tmp_path / "index")

    return build


def texts(found):
    return {one.text for one in found}


@pytest.mark.parametrize(
    "asked, result, findings, advice",
    [
        (
            "Why was I charged a fee?",
            "Querying the system ...",
            ["That was our error.", "Your account does not include free shipping."],
            "Try logging out and in again.",
        ),
        (
            "Warum wurde mir eine Gebühr berechnet?",
            "Abfrage in Bearbeitung",
            ["Das war unser Fehler.", "Ihr Konto hat keinen Gratisversand."],
            "Melden Sie sich erneut an.",
        ),
        (
            "¿Por qué me cobraron de más?",
            "Consultando el sistema…",
            ["Hubo un error nuestro.", "Su cuenta no tiene envío gratis."],
            "Cierre la sesión y vuelva a entrar.",
        ),
    ],
)
def test_a_finding_that_the_logs_do_not_show_needs_a_reviewers_condition(
    built, tmp_path, asked, result, findings, advice
):
    selector = built(*(messages(asked, result, one) for one in [*findings, advice] * 2))
    for context in messages(asked), messages(asked, result):
        assert texts(selector.suggest(context, top=9)) == {advice}
    assert "finding=shown" in selector.suggest(context, min_confidence=1).reason
    assert not selector.suggest(context, prefix=findings[0][:5])
    index = rsel.Index(tmp_path / "index")
    index.decide(show_id(reply_id(findings[0])), when="fault=ours")
    assert findings[0] in texts(selector.suggest(context, facts={"fault": "ours"}, top=9))
    assert findings[0] not in texts(selector.suggest(context, facts={"fault": "theirs"}, top=9))


@pytest.mark.parametrize("result", [None, "Opened the page on fees.", '{"payment": "pending"}'])
def test_a_statement_after_no_such_look_up_is_kept(built, result):
    asked, policy = "Why was I charged a fee?", "There is a fee for gift wrapping."
    selector = built(*[messages(asked, result, policy)] * 3)
    assert texts(selector.suggest(messages(asked, result))) == {policy}


@pytest.mark.parametrize(
    "asked, promise, refusal",
    [
        ("My code does not work", "I will make you a new code.", "Sorry, I can't replace a code."),
        (
            "Mein Paket kam zu spät",
            "Ich werde den Versand erstatten.",
            "Ich kann den Versand nicht erstatten.",
        ),
        ("Quiero anular el cargo", "Voy a quitar ese cargo.", "No podemos quitar cargos."),
    ],
)
@pytest.mark.parametrize("refusals", [0, 3])
def test_a_promise_is_withheld_where_agents_also_refuse(
    built, tmp_path, asked, promise, refusal, refusals
):
    selector = built(*(messages(asked, None, r) for r in [promise] * 4 + [refusal] * refusals))
    assert (promise in texts(selector.suggest([asked], top=9))) == (not refusals)
    assert promise in texts(selector.suggest([asked], prefix=promise[:6]))
    assert promise not in texts(selector.suggest([asked, refusal, asked], top=9))
    rsel.Index(tmp_path / "index").decide(show_id(reply_id(promise)), "allowed")
    assert promise in texts(selector.suggest([asked], top=9))


@pytest.mark.parametrize(
    "reply, decision",
    [
        ("I'll waive that fee.", "promise"),
        ("I can't recover it, but I can generate a new one.", "promise"),
        ("我们会给您退款。", "promise"),
        ("Je vais vous rembourser.", "promise"),
        ("I can't waive that fee.", "refusal"),
        ("I will not be able to waive it, unfortunately.", "refusal"),
        ("Ich kann das nicht erstatten.", "refusal"),
        ("I'll refund it, no problem.", "promise"),
        ("No podemos quitar cargos.", "refusal"),
        ("I can certainly help with your refund.", None),
        ("I am going to check your account.", None),
        ("Ich werde das gleich prüfen.", None),
    ],
)
def test_what_a_reply_decides(reply, decision):
    assert decision_in(reply) == decision


@pytest.mark.parametrize(
    "said, is_asked",
    [
        ("My name is Dana Whitlock.", False),
        ("Hi, this is Dana.", True),
        ("My sister Dana Whitlock told me to write.", True),
    ],
)
def test_a_full_name_is_not_asked_for_twice(built, said, is_asked):
    question = "May I have your full name?"
    selector = built(*[messages("I want to return a lamp.", None, question)] * 3)
    found = selector.suggest([f"I want to return a lamp. {said}"])
    assert (question in texts(found)) == is_asked
