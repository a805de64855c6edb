"""Whether a reply, as filled, means what the agent sent. Nothing that was trained has a say."""

from collections.abc import Sequence

import numpy as np

from rsel.pipeline.models import Models
from rsel.templates.filling import Filled
from rsel.templates.grounding import Grounding
from rsel.templates.signature import signature

Offer = tuple[str, Filled]
"""A template, and what the conversation fills it to."""


def cosines_with(
    models: Models, grounding: Grounding, sent: str, template: str, offers: Sequence[Offer]
) -> np.ndarray:
    """Each offer's standard cosine with `template`, which is that of the message `sent`. It is -1
    for an offer with another signature or other values."""
    true, cosines = signature(template), np.full(len(offers), -1.0)
    agreeing = [
        i
        for i, (offered, filled) in enumerate(offers)
        if signature(offered)._replace(slots=true.slots) == true
        and len(signature(offered).slots) == len(true.slots)
        and (not filled.slots or grounding.agrees(filled, sent))
    ]
    if agreeing:
        vectors = models.encoder.sentences([template, *(offers[i][0] for i in agreeing)])
        cosines[agreeing] = models.meaning.standard(vectors[1:] @ vectors[0])
    return cosines
