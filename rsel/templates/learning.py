"""Learn from logs how agents use values, without labels. Customers are counted, never messages."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from random import Random
from typing import Any, TypeVar

import numpy as np

from rsel.core.dialogue import Conversation
from rsel.core.progress import Progress, in_batches
from rsel.core.spreading import spread
from rsel.facts.records import Field, read_result
from rsel.facts.sentences import Frames, learn_frames
from rsel.facts.units import learn_units
from rsel.privacy.allowlist import locale_of
from rsel.privacy.customers import customers
from rsel.privacy.redactor import Redactor
from rsel.templates import choice
from rsel.templates.glossary import learn_glossary
from rsel.templates.history import MAX_FACTS, History
from rsel.templates.induction import SlotUse, explanations, name_features, name_prior, slots_among
from rsel.templates.logs import Log
from rsel.templates.mentions import Mention
from rsel.templates.messages import Glossary
from rsel.templates.model import TemplateModel
from rsel.templates.parties import PERSONAL
from rsel.templates.pointer import Pointer, SlotPlace, numbered
from rsel.templates.policy import MANY, PolicyCounts
from rsel.templates.styles import styles_of
from rsel.values.document import read
from rsel.values.value import Value

T = TypeVar("T")

SAMPLE = 80_000
"""Messages that the namer and the pointer learn from. Policy is learned from all customers."""
MOST_OF_ONE = 2000
"""Conversations that are read of a customer, who counts once. A list of replies is one customer."""
MAX_NAMES = 400


def learn(
    conversations: Sequence[Conversation],
    redactor: Redactor,
    old: TemplateModel | None,
    progress: Progress | None = None,
) -> TemplateModel:
    """With `old`, what the conversations show is added to it, and what it holds stays."""
    logged = [c for c in conversations if c.id is not None]
    groups: defaultdict[Hashable, list[Conversation]] = defaultdict(list)
    for customer, conversation in zip(customers(logged), logged, strict=True):
        groups[customer].append(conversation)
    people = [group[:MOST_OF_ONE] for group in groups.values()]
    Random(0).shuffle(people)
    base, rate = (
        old or TemplateModel(redactor.locale if redactor.enabled else locale_of(conversations)),
        0.02 if old else 0.1,
    )
    base = replace(base, units=learn_units(_stated(logged, base), base.locale, base.units))
    sample, size = [], 0
    for group in people:
        if size >= SAMPLE:
            break
        sample.append([Log(conversation, redactor, base) for conversation in group[:20]])
        size += sum(len(conversation.turns) for conversation in group[:20])

    def reported(items: Sequence[T], stage: str) -> Iterator[T]:
        return chain.from_iterable(in_batches(items, 256, stage, progress))

    def counted(places: Sequence[int]) -> PolicyCounts:
        own = PolicyCounts()
        for place in places:
            done = sample[place] if place < len(sample) else []
            logs = chain(done, (Log(one, redactor, base) for one in people[place][len(done) :]))
            own.add_customer(pair for log in logs for pair in _given(log, glossary))
        return own

    glossary, categories = learn_glossary(people, sample, redactor, base)
    counts = counted(range(len(sample)))  # Here, since the later steps use what it finds in them.
    for more in spread(counted, range(len(sample), len(people)), "Learning policy", progress):
        counts.update(more)
    for curated in reported([c for c in conversations if c.id is None], "Reading curated replies"):
        counts.add_curated(mention for mention, _ in _given(Log(curated, redactor, base), glossary))
    model = replace(base, glossary=glossary, policy=counts.policy(base.policy))
    model = replace(model, categories=categories | base.categories)
    model = replace(model, frames=_frames(sample, redactor, base.frames))
    model = replace(model, families=_families(model, sample) | base.families)
    model = replace(model, namer=choice.train(_naming(model, sample), base.namer, rate))
    model, uses = _with_styles(model, sample, redactor)
    examples = list(_pointing(model, sample, uses))
    return replace(model, pointer=choice.train(examples, base.pointer, rate, epochs=8))


def _stated(
    logged: Sequence[Conversation], model: TemplateModel
) -> Iterator[tuple[list[Field], set[Value]]]:
    """The fields of each conversation that has any, with the values of its replies."""
    for conversation in logged[:SAMPLE]:
        results = (
            read_result(t.text, model.categories) for t in conversation.turns if t.role == "tool"
        )
        if fields := [field for result in results for field in result.fields[:MAX_FACTS]]:
            replies = (
                read(turn.text, model.locale) for turn in conversation.turns if turn.is_reply
            )
            yield fields, {span.value for reply in replies for span in reply.spans}


def _frames(sample: list[list[Log]], redactor: Redactor, old: Frames) -> Frames:
    sentences = (
        (customer, log.turns[index].text)
        for customer, logs in enumerate(sample)
        for log in logs
        for index, lookup in log.lookups.items()
        if lookup.result.is_text and not (lookup.facts or lookup.result.failed)
    )
    preview = redactor.session().preview
    return learn_frames(sentences, lambda t: any(s.kind != "value" for s in preview(t)), old)


def _given(log: Log, glossary: Glossary) -> Iterator[tuple[Mention, bool]]:
    """Each value of the replies, and whether it came from the customer or a tool."""
    for history, mentions in log.replay(glossary):
        for mention in mentions:
            if not mention.weak:
                said = history.said(mention)
                yield (
                    mention,
                    bool(log.facts.equal_to(mention) or (said and said[0].source != "agent")),
                )


def _families(model: TemplateModel, sample: list[list[Log]]) -> dict[str, str]:
    stated: Counter[tuple[str, str]] = Counter()
    for logs in sample:
        stated.update(
            {
                (fact.label, fact.family)
                for log in logs
                if log.has_facts
                for index, mentions in log.mentions(model.glossary).items()
                if log.turns[index].is_reply
                for mention in mentions
                for fact in log.facts.equal_to(mention)
                if not fact.secret
            }
        )
    common = sorted(stated.items(), key=lambda item: (-item[1], item[0]))[:MAX_NAMES]
    return {name: family for (name, family), count in reversed(common) if count >= MANY}


def _naming(model: TemplateModel, sample: list[list[Log]]) -> list[choice.ChoiceExample]:
    """A value's name is any key that it equals in the results next to its message.

    Where no tool was called, what only the agent said shows the places that take no key.
    """
    examples = []
    for log in (log for logs in sample for log in logs if model.families):
        for history, mentions in log.replay(model.glossary):
            for mention in mentions:
                names = model.names[mention.family][0]
                if len(names) == 1 or mention.secret:
                    continue
                if not log.has_facts and (mention.label or history.said(mention)):
                    continue
                equal = explanations(history, log.facts, mention)
                fresh = [f for f in equal if f.source and f.exchange == history.exchange]
                near = [f for f in equal if f.result - history.result in (0, 1)]
                labels = {fact.label for fact in fresh or near or equal}
                if len(labels) > 1 and mention.family == "number":
                    continue  # Small numbers agree by chance, which would favour the commonest key.
                if not labels and not mention.weak and mention.label:
                    labels = {mention.label}
                correct = np.array([name in labels for name in names])
                correct[0] = not correct.any()
                features = name_features(model, history, mention, history.said(mention))
                examples.append(choice.ChoiceExample(features, name_prior(len(names)), correct))
    return examples


def _with_styles(
    model: TemplateModel, sample: list[list[Log]], redactor: Redactor
) -> tuple[TemplateModel, list[list[SlotUse]]]:
    """How slots are written and what else goes into them; and each reply's slots."""
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    feeds: Counter[tuple[str, str]] = Counter()
    unsaid: defaultdict[str, Counter[str]] = defaultdict(Counter)
    spelled: defaultdict[str, Counter[str]] = defaultdict(Counter)
    replies = []
    for logs in sample:
        fed, given = set[Any](), set[Any]()
        for log in logs:
            for history, mentions in log.replay(model.glossary):
                uses = slots_among(model, history, log.facts, mentions, not redactor.enabled)
                replies.append(uses)
                for mention, slot, fact in uses:
                    name, past = numbered(slot)[0], history.facts.equal_to(mention)
                    if fact and not (fact.secret or fact.in_doubt):
                        for style in styles_of(fact, mention.text, model.locale):
                            votes[f"{name} {fact.family}"][style] += 1
                            votes[fact.family][style] += 1
                    elif mention.kind == "amount" and name not in model.families:
                        votes[f"{name} number"].update(
                            styles_of(mention, mention.text, model.locale)
                        )
                    fed.update((name, other.label) for other in past if other.label != name)
                    if (
                        fact
                        and not mention.private
                        and not any(
                            other.result >= history.result - 1
                            for other in (*past, *history.said(mention))
                        )
                    ):
                        given.add((slot, fact.keys[0]))
                        if mention.family != "date" or not any(map(str.isdigit, mention.text)):
                            spelled[fact.keys[0]][mention.text] += 1
        feeds.update(fed)
        for slot, key in given:
            unsaid[slot][key] += 1
    usual, sources = {}, defaultdict(list)
    for slot, counts in unsaid.items():
        key, count = min(counts.items(), key=lambda item: (-item[1], item[0]))
        if count >= 2 * MANY and count >= 0.6 * counts.total() and spelled[key]:
            usual[slot] = spelled[key].most_common(1)[0][0]
    for (name, label), count in sorted(feeds.items()):
        if count >= MANY and label in model.families:
            sources[name].append(label)
    styles = {place: counts.most_common(1)[0][0] for place, counts in votes.items()}
    return replace(
        model,
        styles=styles | model.styles,
        usual=usual | model.usual,
        feeds={**sources, **model.feeds},
    ), replies


def _is_plain(history: History, fact: Mention | None) -> bool:
    """A fact that has just come fills its slot without being taught to."""
    return bool(
        fact
        and fact.source
        and fact.exchange == history.exchange
        and not (fact.field and fact.field.place)
    )


def _pointing(
    model: TemplateModel, sample: list[list[Log]], replies: list[list[SlotUse]]
) -> Iterator[choice.ChoiceExample]:
    """Each slot with what the agent put there, and slots that could not have been filled."""
    random = Random(0)
    keyed = [use for uses in replies for use in uses if use.name in model.families]
    counts = Counter(use.name for use in keyed)
    early = Counter(n for mention, n, fact in keyed if not fact or fact.result > mention.result)
    in_order = iter(replies)
    for log in (log for logs in sample for log in logs):
        for history, _ in log.replay(model.glossary, follows_focus=True):
            uses = next(in_order)
            cases = [
                (
                    SlotPlace(name, mention.around, mention.cues),
                    [mention, fact] if fact else [mention],
                )
                for mention, name, fact in uses
                if not mention.secret
                and (fact or numbered(name)[0] not in PERSONAL)
                and not (_is_plain(history, fact) and random.random() < 0.75)
            ]
            if keyed and log.has_facts and random.random() < 0.25:
                mention, name, _ = random.choice(keyed)
                coming = [fact for fact in log.facts.all if fact.label == name]
                # What customers give may have another key here, so its absence shows nothing.
                from_tools = early[name] < 0.15 * counts[name]
                if (coming or from_tools) and not any(fact.source for fact in coming):
                    cases.append((SlotPlace(name, mention.around, mention.cues), coming[:1]))
            pointer = Pointer(model, history) if cases else None
            for place, wanted in cases:
                assert pointer
                options, features, prior = pointer.features(place)
                if options:
                    correct = [any(map(option.matches, wanted)) for option in options]
                    if not any(correct):
                        correct = [any(map(option.shortens, wanted)) for option in options]
                    yield choice.ChoiceExample(
                        features, prior, np.array([not any(correct), *correct])
                    )
