"""Curated answers to what the customer has asked, each checked against its question."""

import math
from dataclasses import replace

import numpy as np

from rsel.core.vectors import dot, sigmoid
from rsel.pipeline.query import Query
from rsel.pipeline.scope import Scope
from rsel.pipeline.snapshot import Snapshot
from rsel.rerank.ranker import Candidate, fill_features
from rsel.retrieval.faq import Match
from rsel.retrieval.open_questions import OpenQuestion, open_questions

EVIDENCE = ("closeness", "support", "margin", "relevance", "sparse", "contradicts", "entails")
"""Of a `Match`; one over the root of its number of questions; and the judge's two probabilities.
Those and the relevance are scaled by `sparse`: they matter less where many questions mark out an
answer."""
UNJUDGED = np.array([0.5, 4.1, 0.5, 5.9, 2.7, 0.0, 0.0, -3.0])
JUDGED = np.array([0.5, 4.6, 0.8, 4.3, 4.0, -5.3, 0.8, -3.5])
"""Logistic coefficients, the intercept last, from `benchmarks/faq.py --fit`."""
WORTH_JUDGING = 0.1
"""The confidence that an answer must be able to reach."""
FAR = 0.3
"""Beside logs, a message whose cosine with every question is lower has no curated answer."""
BESIDE_LOGS = -1.2
"""Log odds. Half of the messages to an FAQ bot have an answer, but far fewer of those in a chat."""
OTHER_MATTER, BY_CHANCE = -20.0, 0.35
"""Log odds for how well the logs know what a message has beyond the FAQ's question, from what
chance gives on. They apply as far as the judge doubts that it asks that question."""
ANSWERED = 0.5
"""The standard cosine with an answer from which an agent's statement has given it."""
OLDER = 0.9
"""What is left of a confidence for each newer message of the customer's."""


def curated_answers(snapshot: Snapshot, query: Query, top: int, scope: Scope) -> list[Candidate]:
    """Each with a "confidence" among its features. The scope learns of one that it withholds."""
    if (faq := snapshot.faq) is None:
        return []
    found: dict[int, Candidate] = {}
    allowed = scope.allowed
    prompted = snapshot.follow_ups.prompts
    waiting = (one for one in open_questions(query.context) if prompted or not one.is_fragment)
    for age, asked in enumerate(waiting):
        least = FAR if age or faq.has_logs else -1
        count = 0
        encoder, earlier = snapshot.models.encoder, () if asked.is_fragment else asked.earlier
        for match in faq.matches(asked.text, encoder, allowed, least, earlier):
            if _was_answered(snapshot, asked, match):
                break
            if asked.is_fragment and snapshot.pool.ids()[match.row] not in prompted:
                continue
            is_refused = allowed is not None and not allowed[match.row]
            if is_refused or scope.objections.to(snapshot.pool.text(match.row)):
                if match.margin > 0 and match.closeness > 0 and scope.withheld_answer is None:
                    scope.withheld_answer = match.row
                continue
            is_sent = asked.text != query.context[-1].text and scope.objects_to(match.row)
            if is_sent or not scope.fits(match.row):
                continue
            features = judged(snapshot, asked.text, match)
            features["confidence"] *= OLDER**age
            if match.row not in found or features["confidence"] > _sureness(found[match.row]):
                found[match.row] = _candidate(snapshot, query, match, features)
            if (count := count + 1) == top:
                break
    return list(found.values())


def judged(snapshot: Snapshot, message: str, match: Match) -> dict[str, float]:
    """Its EVIDENCE and its confidence."""
    sparse = match.questions**-0.5
    own = match.closeness, match.support, match.margin, sparse * match.relevance
    evidence = np.array([*own, sparse, 0, sparse, 1])
    judge = snapshot.judge if match.question else None
    if judge and sigmoid(evidence @ JUDGED) >= WORTH_JUDGING:
        (chances,) = judge.compare([(message, match.question)])
        evidence[5:7] = sparse * chances[:, 0].mean(), sparse * chances[:, 1].max()
    else:
        evidence[6] = 0
    prior = 0.0
    if snapshot.faq and snapshot.faq.has_logs:
        known = _rest_in_logs(snapshot, message, match) if judge else 0
        prior = BESIDE_LOGS + OTHER_MATTER * max(0, known - BY_CHANCE) * (1 - evidence[6] / sparse)
    confidence = sigmoid(evidence @ (JUDGED if judge else UNJUDGED) + prior)
    return dict(zip(EVIDENCE, evidence.tolist(), strict=False)) | {"confidence": float(confidence)}


def _rest_in_logs(snapshot: Snapshot, message: str, match: Match) -> float:
    """Take "Can I recycle old clothes?" from "I want to return old clothes", and the rest is a
    matter that agents have their own answers to. This is its cosine with the logs' third nearest
    turn, as the FAQ's own answer may be among them: a partial correlation."""
    if snapshot.detector is None or len(turns := snapshot.detector.vectors) < 3:
        return 0
    asked, question = snapshot.models.encoder.sentences([message, match.question])
    rest = asked - (asked @ question) * question
    lengths = np.sqrt((1 - dot(question, turns) ** 2).clip(0.05) * max(rest @ rest, 0.05))
    return float(np.partition(dot(rest, turns) / lengths, -3)[-3])


def _candidate(
    snapshot: Snapshot, query: Query, match: Match, features: dict[str, float]
) -> Candidate:
    filled = query.fill(entry := snapshot.pool[match.row])
    one = Candidate(match.row, -1, entry, filled, match.score, fill_features(filled) | features)
    return replace(one, score=math.log(max(features["confidence"], 1e-30)))


def _sureness(candidate: Candidate) -> float:
    return candidate.features["confidence"]


def _was_answered(snapshot: Snapshot, asked: OpenQuestion, match: Match) -> bool:
    if not asked.since or match.margin < 0:
        return False
    models = snapshot.models
    vectors = models.encoder.sentences([snapshot.pool.text(match.row), asked.text, *asked.since])
    return bool(models.meaning.standard(vectors[2:] @ vectors[:2].T).max() >= ANSWERED)
