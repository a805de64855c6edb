import random

import pytest
import torch

from rsel.data.formats.stories import MAX_SENTENCES, MAX_WORDS, QAExample
from rsel.evaluation.answering import SENTENCES, by_length
from rsel.qa.hops import carry
from rsel.qa.network import CAN, sentence_weights
from rsel.qa.vocabulary import Batcher, QAVocabulary
from rsel.training.answering.can import Teacher

STORY = ("John went to the kitchen.", "Bill moved to the garden.", "Mary left.")
EDITED = ("Mary left.", *STORY[1:])
EXAMPLE = QAExample(STORY, "Where is he?", "garden", "Who is he?", "Bill")
VOCABULARY = QAVocabulary.of([EXAMPLE])
BATCHER = Batcher(VOCABULARY, torch.device("cpu"))
PAPER = {"hops": 1, "word_attention": "context"}


@pytest.fixture(params=[1, 3])
def hops(request):
    return request.param


def network(**switches):
    torch.manual_seed(0)
    return CAN(len(VOCABULARY), VOCABULARY.writing, 16, **switches).eval()


def read(model, *stories):
    return model.read(*BATCHER.inputs(stories, ["Where is he?"] * len(stories)))


@pytest.mark.parametrize("feedback", ["attention", "gates"])
def test_feedback_moves_the_attention_and_none_is_zero(feedback, hops):
    model = network(feedback=feedback, hops=hops)
    reading = read(model, STORY)
    plain, empty, told = (
        model.attend(reading, None if text is None else BATCHER.texts([text]))
        for text in (None, "", "Bill")
    )
    assert all(torch.allclose(a, b, atol=1e-6) for a, b in zip(plain, empty, strict=True))
    assert not torch.allclose(plain[1], told[1]) and told[1].sum().item() == pytest.approx(1)


def test_the_papers_model_shows_its_attention_as_it_is():
    model = network(feedback="attention", **PAPER)
    _, beta, gates = model.attend(read(model, STORY, STORY[:2]), BATCHER.texts(["Bill", "John"]))
    assert torch.allclose(sentence_weights(beta, gates), beta)


def test_a_sentences_weight_is_the_share_of_its_update_in_the_attended_states():
    torch.manual_seed(0)
    beta, gates = torch.rand(6).softmax(0), torch.rand(6)
    state, attended = torch.zeros(6), torch.zeros(6)
    for weight, gate, update in zip(beta, gates, torch.eye(6), strict=True):
        state = state + gate * (update - state)
        attended += weight * state
    assert torch.allclose(sentence_weights(beta[None], gates[None])[0], attended / attended.sum())


def test_in_the_papers_model_feedback_acts_only_through_attention():
    for feedback, alike in ("attention", True), ("gates", False):
        model = network(feedback=feedback, **PAPER)
        reading = read(model, STORY[:1])  # With one sentence, attention cannot move.
        summaries = [model.attend(reading, BATCHER.texts([text]))[0] for text in ("Bill", "John")]
        assert torch.allclose(*summaries) == alike


@pytest.mark.parametrize(("switch", "moves"), [("context", True), ("question", False)])
def test_an_earlier_sentence_changes_the_word_attention_of_a_later_one(switch, moves):
    first, second = read(network(word_attention=switch), STORY, EDITED).alpha
    assert torch.allclose(first[1], second[1], atol=1e-7) != moves


def test_a_later_sentence_never_changes_an_earlier_one():
    first, second = read(network(**PAPER), STORY, (STORY[0], *EDITED[:2])).alpha
    assert torch.allclose(first[0], second[0], atol=1e-7)


def test_uniform_attention_covers_the_real_words():
    alpha = read(network(word_attention="uniform"), STORY).alpha[0, 2]
    assert alpha.tolist() == [0.5, 0.5, 0, 0, 0]


@pytest.mark.parametrize("word_attention", ["position", "context"])
def test_padding_changes_nothing(hops, word_attention):
    model = network(hops=hops, word_attention=word_attention)
    alone, padded = (model.attend(read(model, STORY[2:], *more))[0] for more in ([], [STORY]))
    assert torch.allclose(alone[0], padded[0], atol=1e-5)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("sentences", [1, 2, 5])
def test_carrying_is_the_plain_recurrence_and_has_its_gradient(backward, sentences):
    torch.manual_seed(sentences)
    keep, new = (torch.rand(2, sentences, 3).double().requires_grad_() for _ in range(2))
    state, states = 0, carry(keep, new, backward)
    for place in range(sentences)[:: -1 if backward else 1]:
        state = keep[:, place] * state + new[:, place]
        assert torch.allclose(states[:, place], state)
    assert torch.autograd.gradcheck(lambda *both: carry(*both, backward), (keep, new))


@pytest.mark.parametrize("word_attention", ["position", "context", "question", "uniform"])
@pytest.mark.parametrize("feedback", ["gates", "attention"])
def test_every_weight_learns(hops, word_attention, feedback):
    model = network(hops=hops, word_attention=word_attention, feedback=feedback)
    Teacher(VOCABULARY, torch.device("cpu")).losses(model, [EXAMPLE]).sum().backward()
    for name, weight in model.named_parameters():
        assert weight.grad.isfinite().all() and weight.grad.any(), name


def test_the_longest_story_and_sentence_get_weights_that_add_up():
    model, longest = network(), " ".join(["John"] * MAX_WORDS)
    summary, beta, _ = model.attend(read(model, (longest, *STORY[:1] * (MAX_SENTENCES - 1))))
    assert summary.isfinite().all() and beta.sum().item() == pytest.approx(1)


def test_batches_to_answer_hold_each_question_once_within_their_size():
    rng = random.Random(0)
    lengths = [rng.choice([1, 7, 90, MAX_SENTENCES]) for _ in range(300)]
    examples = [QAExample(STORY[:1] * n, str(place), "") for place, n in enumerate(lengths)]
    batches = by_length(examples)
    assert sorted(int(e.question) for batch in batches for e in batch) == [*range(300)]
    assert all(len(batch) * max(len(e.story) for e in batch) <= SENTENCES for batch in batches)


def test_who_did_what_shows_from_the_first_step():
    model = network()
    reading = read(model, ("John left Mary.",), ("Mary left John.",))
    one, other = reading.y[:, 0]
    assert torch.cosine_similarity(one, other, dim=0) < 0.9
