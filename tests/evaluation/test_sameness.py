from rsel.core.dialogue import Turn
from rsel.evaluation.sameness import cosines_with
from rsel.rerank.utility import SAME
from rsel.templates.filling import Filled, Slot
from rsel.templates.templater import Templater


def test_values_numbers_and_polarity_must_agree(selector):
    grounding, sent = Templater().session(), "It is booked for 6 pm, and costs $5."
    grounding.add(Turn("tool", '{"time": "18:00"}'))
    true = "It is booked for {time}, and costs $5."

    def offer(template, time):
        return template, Filled(template.replace("{time}", time), (Slot("time", time, "tool"),))

    offers = [
        offer(true, "18:00"),
        offer(true, "7 pm"),
        offer("It is not booked for {time}, and costs $5.", "6 pm"),
        offer("It is booked for {time}, and costs $9.", "6 pm"),
        (true, Filled(true, (Slot("time"),), ready=False)),
        ("It is booked, and costs $5.", Filled("It is booked, and costs $5.")),
    ]
    same = cosines_with(selector.snapshot.models, grounding, sent, true, offers) >= SAME
    assert same.tolist() == [True, False, False, False, False, False]
