import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import rsel
from rsel.data import parse_context
from rsel.index.meaning import Meaning
from rsel.retrieval.out_of_domain import OutOfDomainDetector, last_question
from rsel.training import stages

pytestmark = pytest.mark.usefixtures("no_threshold")

KNOWN, FOREIGN = "Where is my order?", "Quixotic zebras vex jaguars"


@pytest.fixture(scope="module")
def light_index(examples, tiny_encoder, tmp_path_factory):
    """As of large logs, which the pretrained model does not read."""
    out = tmp_path_factory.mktemp("light") / "index"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stages, "AFFORDABLE_TOKENS", 0)
        patch.setattr(stages, "WORTHWHILE_GAIN", 2)
        options = {"encoder": tiny_encoder, "steps": (5, 0), "reranker": "none", "device": "cpu"}
        rsel.build(examples / "support.jsonl", out, **options)
    return out


def slow_reads(index, question):
    """How often a query runs the pretrained model."""
    selector, calls = rsel.Selector.load(index), []
    graphs = selector.snapshot.models.encoder.graphs
    graph = graphs["sentence"]
    graphs["sentence"] = lambda **arrays: calls.append(1) or graph(**arrays)
    assert selector.suggest([question])
    return len(calls)


def test_familiarity_falls_to_zero_outside_the_domain(selector):
    encoder = selector.snapshot.models.encoder
    known, foreign = encoder.sentences([KNOWN, FOREIGN])
    domain = OutOfDomainDetector.of([KNOWN], [0], encoder)
    stricter = (replace(domain, familiar=known @ foreign + n / 50) for n in range(-10, 31))
    found = [one.familiarity([FOREIGN], encoder, Meaning())[0] for one in stricter]
    assert found == sorted(found, reverse=True) and any(0.01 < one < 0.9 for one in found)
    assert found[0] == 1 and found[-1] == 0


def test_the_same_words_are_familiar_whatever_the_pretrained_model_says(light_index):
    encoder = rsel.Selector.load(light_index).snapshot.models.encoder
    domain = replace(OutOfDomainDetector.of([KNOWN], [0], encoder), familiar=2.0)
    assert domain.familiarity([FOREIGN, "my order is where?"], encoder, Meaning()) == pytest.approx(
        [0, 1], abs=1e-4
    )
    assert domain.words.shape[1]


def test_only_unusual_words_cost_a_run_of_the_pretrained_model(light_index):
    assert (slow_reads(light_index, KNOWN), slow_reads(light_index, FOREIGN)) == (0, 1)


def test_an_index_that_reads_every_turn_with_the_pretrained_model_keeps_no_words(selector):
    assert selector.snapshot.detector.words.shape == (len(selector.snapshot.detector.vectors), 0)


def test_a_conversations_words_come_and_go_with_it(light_index, tmp_path):
    index = rsel.Index(shutil.copytree(light_index, tmp_path / "index"))
    before, logs = rsel.Selector.load(index.path).snapshot.detector, tmp_path / "logs.jsonl"
    logs.write_text(json.dumps({"id": "new", "messages": [FOREIGN, "Do they?"]}))
    with pytest.MonkeyPatch.context() as patch:  # A tiny model finds all texts much alike.
        patch.setattr("rsel.indexing.reindex.UNLIKE", 1.0)
        index.add(logs)
    assert slow_reads(index.path, FOREIGN) == 0
    index.erase("new")
    assert slow_reads(index.path, FOREIGN) == 1
    np.testing.assert_array_equal(
        rsel.Selector.load(index.path).snapshot.detector.words, before.words
    )


def test_a_domain_without_words_takes_in_one_with_them(light_index):
    more = OutOfDomainDetector.of(
        [KNOWN, FOREIGN], [0, 0], rsel.Selector.load(light_index).snapshot.models.encoder
    )
    joined = OutOfDomainDetector(more.vectors, more.words[:, :0], more.owners, 0.5) + more[[1]]
    assert (len(joined.vectors), joined.words.shape, joined.familiar) == (3, (3, 0), 0.5)


def test_the_question_is_the_customers_last_turn_with_words():
    assert last_question(parse_context(["it broke", "Sorry!", "😢"])) == "it broke"


def test_a_question_nearer_to_an_off_topic_one_is_less_familiar(selector):
    encoder, asked = selector.snapshot.models.encoder, ["cancel my dentist appointment"]
    domain = OutOfDomainDetector.of(["cancel my order"], [0], encoder)
    domain = replace(domain, familiar=(encoder.sentences(asked) @ domain.vectors.T).item() - 0.1)
    wary = replace(domain, background=encoder.sentences(asked))
    assert domain.familiarity(asked, encoder, Meaning()) == [1]
    assert wary.familiarity(asked, encoder, Meaning())[0] < 0.1


def test_an_off_topic_question_that_the_logs_have_does_not_count(selector):
    encoder, asked = selector.snapshot.models.encoder, ["I need a haircut"]
    domain = OutOfDomainDetector.of(asked, [0], encoder).with_background(
        encoder, Meaning(spread=0.3)
    )
    assert len(domain.background) > 0 and (domain.background @ domain.vectors.T).max() < 0.9
