"""Replies whose own words are out of place. The conversations are model-written."""

import pytest

from rsel.core.dialogue import Turn
from rsel.facts.focus import Known
from rsel.facts.situation import ClosedKeys
from rsel.pipeline.guesses import Guesses
from rsel.pipeline.objections import Objections, is_customers_turn
from rsel.retrieval.open_questions import open_questions

pytestmark = pytest.mark.usefixtures("no_threshold")

CLOSED = ClosedKeys({"membership_level": ["gold", "silver"]})
ROLES = {"u": "user", "a": "assistant", "t": "tool"}


def context_of(chat):
    return tuple(Turn(ROLES[part[0]], part[2:]) for part in chat.split(" | "))


def objection(chat, reply, failed=False, **fields):
    context = context_of(chat)
    situation = CLOSED.situation(Known(fields, failed=failed), context)
    return Objections(context, situation, CLOSED).to(reply)


@pytest.mark.parametrize(
    "chat, reply, why",
    [
        ("u:Hi I didn't get my package", "Hello! How can I help?", "how to help"),
        ("u:the lamp flickers | u:hello?", "Can I help you with anything today?", "how to help"),
        ("u:Hallo, mein Paket fehlt", "Wie kann ich Ihnen helfen?", "how to help"),
        ("u:我的快递丢了", "您好，有什么可以帮您？", "how to help"),
        ("a:Your level? | u:I am a gold member", "What is your membership level?", "known"),
        ("u:I'm a silver member", "Are you Gold or Silver?", "known"),
        ("u:my order number is 55120", "Could you give me the order number, please?", "known"),
        ("u:write to {email}", "May I have your email address?", "known"),
        ("u:Bronze Purchase Date: {date}", "What was the purchase date?", "known"),
        ("u:My pin is {password}", "I will need your pin.", "known"),
        ("u:where is order 55120?", "What is the order number?", "known"),
        ("u:serial no. AB-2291, it beeps", "Could you send me the serial number?", "known"),
        ("u:Mi código postal es 28001", "¿Cuál es su código postal?", "known"),
        ("u:Kaufdatum: {date}", "Bitte nennen Sie das Kaufdatum.", "known"),
        ("u:Meine Seriennummer ist X-99812", "Wie lautet Ihre Seriennummer?", "known"),
        ("u:mon code postal est le 75011", "Quel est votre code postal ?", "known"),
        ("u:我的邮编是100080", "请提供邮编", "known"),
        ("a:Can I have your zip code? | u:94110", "I need your zip code.", "known"),
        ("u:I forgot my username", "Can I have your name, username and email?", "does not have"),
        (
            "a:What is your account ID? | u:I don't know it",
            "May I have your account ID?",
            "not have",
        ),
        ("u:Olvidé contraseña", "Dígame contraseña", "does not have"),
        (
            "a:Do you have the receipt? | u:no",
            "Since you have the receipt, it is fine.",
            "counts on",
        ),
        *(
            (f"a:Do you have the receipt? | u:{answer}", "You have the receipt. Good.", "counts on")
            for answer in ("I have them all, but not this one", "I'm afraid I dont", "for that, no")
        ),
        ("a:¿Tiene el recibo? | u:Creo que no", "¿Tiene el recibo?", "not have"),
        ("a:Haben Sie die Rechnung? | u:Leider nicht", "Haben Sie die Rechnung?", "not have"),
        ("u:wrong address! | t:Updated.", "I've updated your address.", "not given"),
        ("u:new email please", "Your email address has been changed.", "not given"),
    ],
)
def test_a_reply_that_is_out_of_place(chat, reply, why):
    assert why in objection(chat, reply)


@pytest.mark.parametrize(
    "chat, reply",
    [
        ("u:Hi, I have a question about jeans", "Sure, how can I help?"),
        ("a:Do you have the box? | u:Yes, I haven't opened it", "You have the box. Good."),
        ("a:Do you have the box? | u:Sure, no problem", "You have the box. Good."),
        ("u:Good morning!", "How can I help you today?"),
        ("u:my lamp broke | a:A new one is coming. | u:ok", "Can I help with anything else?"),
        ("u:write to {email}", "What is your new email address?"),
        ("u:my order is 2 weeks late", "What is the order number?"),
        ("u:I want to order 3 more", "What is the order number?"),
        ("u:my email address is {email}", "What is your address?"),
        ("u:my old address is {address}", "What is your new address?"),
        ("u:My name is {name}", "What is the name of the item?"),
        ("u:write to {email}", "May I have your email address and your order ID?"),
        ("a:Do you have the order number? | u:yes", "Could you give me the order number?"),
        ("u:I forgot my username", "To recover your username, can I have your zip code?"),
        ("u:I forgot my account ID", "Can I have your full name or account ID?"),
        ("u:Am I a gold member?", "What is your membership level?"),
        ("u:I am not a gold member", "What is your membership level?"),
        ("u:please send it to {address}", "I've updated your address."),
    ],
)
def test_a_reply_that_only_looks_so(chat, reply):
    assert objection(chat, reply) is None


@pytest.mark.parametrize(
    "reply", ["I've cancelled it.", "Your refund has been processed.", "Ich habe es storniert."]
)
def test_no_action_is_reported_after_an_error(reply):
    assert "error" in objection("u:cancel it", reply, failed=True)
    assert objection("u:cancel it", reply) is None


@pytest.mark.parametrize(
    "fields, reply, contradicts",
    [
        ({"subscription_status": "expired"}, "Your subscription is active.", True),
        ({"subscription_status": "expired"}, "Your subscription is not active.", False),
        ({"status": "CANCELED"}, "Good news: your parcel is on its way.", True),
        ({"status": "storniert"}, "Ihre Bestellung wurde versandt.", True),
        ({"status": "cancelado"}, "Su pedido ya fue entregado.", True),
        ({"status": "livré"}, "Votre colis est en route.", True),
        ({"status": "cancelled"}, "您的订单已发货。", True),
        ({"status": "lost"}, "It's on its way.", True),
        ({"status": "lost"}, "The new item is on its way.", False),
        ({"status": "processing"}, "Once your order has shipped, we email you.", False),
        ({"payment_status": "declined"}, "Your order was delivered.", False),
    ],
)
def test_a_stated_state_must_be_the_facts_own(fields, reply, contradicts):
    assert bool(objection("u:well?", reply, **fields)) == contradicts


@pytest.mark.parametrize(
    "last, waits",
    [
        ("a:What is your order number?", True),
        ("a:Please provide your name.", True),
        ("a:请问您的订单号是多少呢", True),
        ("a:Can you give me one moment?", False),
        ("a:See shop.example/help?page=2 for more.", False),
        ("a:Your name? | t:Account found.", False),
    ],
)
def test_whose_turn_it_is(last, waits):
    assert is_customers_turn(context_of(f"u:hi | {last}")) == waits


def test_nothing_is_suggested_while_it_is_the_customers_turn(selector, default_threshold):
    said = [{"role": "user", "content": "My parcel is late"}]
    asked = [*said, {"role": "assistant", "content": "What is your order number?"}]
    assert "customer's turn" in selector.suggest(asked).reason
    assert selector.suggest(asked, prefix="Could you")


@pytest.mark.parametrize(
    "since, is_open",
    [
        ("a:One moment please.", True),
        ("u:thanks", True),
        ("t:Searching ... | a:Einen Moment bitte. | u:danke", True),
        ("a:Can I have your name? | u:{name}", True),
        ("a:Your order number? | u:it is 5512 I think", True),
        ("a:Let me check. | u:Never mind. When does the shop open?", False),
    ],
)
def test_a_question_stays_open_until_another_subject_comes(since, is_open):
    question = "Do you ship to Canada?"
    found = [one.text for one in open_questions(context_of(f"u:{question} | {since}"))]
    assert (question in found) == is_open


@pytest.mark.parametrize(
    "chat, reply, why",
    [
        ("u:Can I pay by card?", "Yes", "yes or no"),
        ("u:Liefern Sie nach Wien?", "Nein.", "yes or no"),
        ("u:Can I pay by card?", "Yes, any card will do.", None),
        ("u:Where is my refund?", "I see that your refund is in progress.", "no result shows"),
        ("u:Mein Abo?", "Ihr Abonnement ist abgelaufen.", "no result shows"),
        ("u:Where is my refund? | t:Refund: processing", "Your refund is in progress.", None),
        (
            "u:My money? | t:Validation in progress",
            "Your refund is in progress.",
            "no result shows",
        ),
        ("u:Mein Abo? | t:Sitzung abgelaufen", "Ihr Abonnement ist abgelaufen.", "no result shows"),
        (
            "u:And my plan? | t:Chat request cancelled",
            "Your plan was cancelled already.",
            "no result",
        ),
        ("u:Mein Abo? | t:Abonnement abgelaufen", "Ihr Abonnement ist abgelaufen.", None),
        (
            "u:Bad code | t:Asking the system",
            "It looks like a fault of our system broke it.",
            "finding",
        ),
        ("u:Meine Karte?", "Ich sehe, dass die Bank Ihre Karte gestern gesperrt hat.", "finding"),
        ("u:My plan has expired", "Your plan has expired, so let us renew it.", None),
        ("u:Credits are gone | t:Querying ...", "It does look like there was an error.", "finding"),
        ("u:Wo ist mein Geld?", "Ich sehe, dass ein Fehler vorliegt.", "finding"),
        ("u:¿Y mi cargo?", "Gracias. Parece que hubo un duplicado.", "finding"),
        ("u:我的积分呢", "系统显示账户异常。", "finding"),
        ("u:My credit is missing", "Our system shows that the credit is not missing.", "finding"),
        ("u:Mein Gutschein ist falsch", "Laut System ist der Gutschein falsch.", "finding"),
        ("u:Hay un cargo doble", "El sistema indica un cargo doble.", "finding"),
        ("u:Twice? | t:duplicate charge found", "Our records show a duplicate charge.", None),
        ("u:Credits are gone | t:cause error", "It looks like there was an error.", None),
        ("u:What is due?", "It looks like you owe {amount}.", None),
        ("u:A return", "Okay, since you have the receipt, you can return it.", "not mentioned"),
        ("u:It broke", "We will swap it because you still have a warranty.", "not mentioned"),
        ("u:Umtausch?", "Da Sie den Kassenbon haben, geht das.", "not mentioned"),
        ("u:Quiero devolverlo", "Ya que tiene la factura, es posible.", "not mentioned"),
        ("u:Un retour", "Puisque vous avez le ticket, c'est possible.", "not mentioned"),
        ("u:我想退货", "既然您有发票，可以办理。", "not mentioned"),
        ("a:Do you have a receipt? | u:yes", "Since you have your receipt, it is fine.", None),
        ("u:Den Kassenbon habe ich", "Da Sie den Kassenbon haben, geht das.", None),
        ("u:我有发票", "既然您有发票，可以办理。", None),
        ("u:A return", "You can return it as long as you have the receipt.", None),
        ("u:Which sizes has the jacket?", "Our shirts come in all sizes.", "something else"),
        ("u:Are the boots waterproof?", "The jacket is waterproof.", "something else"),
        ("u:Which sizes has the jacket?", "Jackets and shirts come in all sizes.", None),
        ("u:What goes with a jacket? | t:search shirt", "A shirt does.", None),
        ("u:What do you sell?", "We sell shirts.", None),
    ],
)
def test_what_was_true_for_another_customer_is_a_guess(chat, reply, why):
    closed, context = ClosedKeys({"item": ["red jacket", "shirt", "boots"]}), context_of(chat)
    found = Guesses(context, closed.situation(Known({}), context), closed).of(reply)
    assert why in found if why else found is None
