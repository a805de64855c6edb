"""How surely an agent's message is out of place.

A low score alone does not show it, since rare wording scores low everywhere. A misplaced message
is at home in a narrow kind of conversation, does not fit here, and takes up neither what was said
nor what agents usually say next.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from rsel.core.vectors import Vectors, sigmoid
from rsel.pipeline.flags.flag import AgentMessage, Flag, quoted
from rsel.pipeline.flags.known_replies import KnownReplies
from rsel.pipeline.snapshot import Snapshot
from rsel.retrieval.context_sample import FEWEST
from rsel.retrieval.out_of_domain import has_words
from rsel.text.acts import acts_of
from rsel.text.lists import phrases

FOR_LIFT, FOR_BREADTH, FOR_RELATION, BIAS = -1.15, -0.95, -8.5, -3.3
"""Log odds for a message's score less that of a typical reply, the log of its breadth, and its
highest cosine with an earlier message or an expected reply. They were fitted to swapped replies in
abcd's dev split and in the example."""
NARROWEST = 0.02
"""The sample is too small to tell a lesser breadth from this."""
BROAD, COMMON, UNLIKE = 0.3, 0.07, 0.045
"""A message is routine if its homes are BROAD, or COMMON and UNLIKE each other in subject."""
KNOWN, LOWEST_IF_NEW = 0.6, -1.5
"""Where no reply of the pool has this cosine with a message, a lower lift only shows it is new."""
WORTH_READING = -1.0
"""The log odds from which the pretrained model is asked."""
EXPECTED = 5
"""The pool's best replies that a message is compared with. A rare wording of one scores low."""
TOO_EARLY = -2.5
"""The lift under which a goodbye cuts the customer off."""


class Misplacement:
    def __init__(self, snapshot: Snapshot, known: KnownReplies) -> None:
        self._snapshot, self._known = snapshot, known

    def judge(
        self, messages: Sequence[AgentMessage], contexts: Vectors, vectors: Vectors
    ) -> tuple[list[tuple[int, Flag]], np.ndarray]:
        """The suspicions, each with its message's place; and whether each message is routine."""
        channels, sample = self._snapshot.models.encoder.channels, self._snapshot.context_sample
        replies = channels.join(vectors)
        lifts = np.vecdot(channels.join(contexts, channels.list_weights), replies)
        lifts -= self._snapshot.retriever.typical_scores(contexts)
        homes = sample.homes(replies)
        routine = (homes.breadth >= BROAD) | ((homes.breadth >= COMMON) & (homes.likeness < UNLIKE))
        routine &= len(sample.starts) >= FEWEST
        priors = FOR_BREADTH * np.log(homes.breadth.clip(NARROWEST)) + BIAS
        queries = self._snapshot.retriever.queries(contexts)
        found = [
            (i, flag)
            for i, message in enumerate(messages)
            for flag in self._of(message, queries[i], lifts[i], None if routine[i] else priors[i])
        ]
        return found, routine

    def _of(
        self, message: AgentMessage, query: np.ndarray, lift: float, prior: float | None
    ) -> Iterator[Flag]:
        context = message.replayed.prefix.context
        said = [turn.text for turn in context if turn.role == "user" and has_words(turn.text)]
        if not said:  # It has nothing to fit.
            return
        if lift < TOO_EARLY and _cuts_off(message, said[-1]):
            yield Flag("out_of_place", f"said goodbye with no answer to {_request(said)}", 0.6)
        elif prior is not None:
            odds = prior + FOR_LIFT * lift
            if odds >= WORTH_READING:
                if self._known.cosines([message.text]).max(initial=0) < KNOWN:
                    odds = prior + FOR_LIFT * max(lift, LOWEST_IF_NEW)
                odds += FOR_RELATION * self._relation(message, query)
            reason = f"{quoted(message.text)} does not go with {_request(said)}"
            yield Flag("out_of_place", reason, float(sigmoid(np.array(odds))))

    def _relation(self, message: AgentMessage, query: np.ndarray) -> float:
        retriever, encoder = self._snapshot.retriever, self._snapshot.models.encoder
        (rows,) = retriever.index.search(query[None], EXPECTED, None)
        expected = [retriever.pool.logged(row) for row in rows.tolist()]
        earlier = [turn.text for turn in message.replayed.prefix.context]
        vectors = encoder.whitened([message.text, *expected, *earlier])
        return float((vectors[1:] @ vectors[0]).max())


def _cuts_off(message: AgentMessage, last: str) -> bool:
    """The customer has just asked for something, or handed something over."""
    spoken = [turn for turn in message.replayed.prefix.context if turn.role != "tool"]
    is_open = spoken[-1].role == "user" and ("{" in last or acts_of(last).content)
    is_bare = len(acts_of(message.text).content) <= 4 and not acts_of(message.text).asks
    return bool(is_open and is_bare) and any(phrases("farewells").find(message.tokens.keys))


def _request(said: Sequence[str]) -> str:
    """The customer's last message that is more than small talk or a detail."""
    telling = (
        text for text in reversed(said) if len(acts_of(text).content) > 1 + 2 * ("{" in text)
    )
    return quoted(next(telling, said[0]))
