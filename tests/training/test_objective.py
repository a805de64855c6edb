from dataclasses import replace

import numpy as np
import pytest
import torch

from rsel import Progress, Selector
from rsel.core.dialogue import Conversation, Turn
from rsel.index.meaning import Meaning
from rsel.retrieval.models.siamese import Siamese
from rsel.training import objective
from rsel.training.objective import Objective, Task, Tasks, tasks_of
from rsel.training.pieces import TokenizedCorpus

REPLIES = "Could I have your order number?", "Could I have your order number, please?", "Goodbye."


def chat(*texts):
    turns = (Turn(("user", "assistant")[i % 2], text) for i, text in enumerate(texts))
    return Conversation(texts[0], tuple(turns))


@pytest.fixture
def encoder(trained_index):
    return Selector.load(trained_index).snapshot.models.encoder


def untrained(corpus):
    torch.manual_seed(0)
    return Siamese(corpus.vocabulary.table, corpus.frequencies(), corpus.turns, 0, 0.0, None)


def test_a_rewording_of_the_agents_reply_costs_less_than_another_reply(encoder):
    corpus = TokenizedCorpus([chat("hello", reply) for reply in REPLIES], encoder)
    losses = Objective(corpus, encoder, Meaning(), Progress())
    columns = np.array([corpus.texts.index(reply) for reply in REPLIES])
    own, reworded, other = (
        losses._utility_loss(Task(20 * pick.unsqueeze(0), torch.tensor([0]), columns))
        for pick in torch.eye(3)
    )
    assert own <= reworded < other / 2 and other.isfinite()


def test_later_replies_are_the_same_conversations_and_the_nearest_count_most():
    task = Task(torch.zeros(5, 5), torch.arange(5), np.arange(5))
    later = torch.zeros(5, 5, requires_grad=True)
    objective._later_loss(Tasks(task, task, None, later, torch.tensor([0, 0, 0, 1, 1]))).backward()
    assert (later.grad < 0).nonzero().tolist() == [[0, 1], [0, 2], [1, 2], [3, 4]]
    assert later.grad[0, 1] < later.grad[0, 2] and not later.grad[[2, 4]].any()


def test_logs_of_one_exchange_each_have_no_later_reply_and_still_train(encoder):
    corpus = TokenizedCorpus([chat(f"hi {n}", text) for n, text in enumerate(REPLIES)], encoder)
    model = untrained(corpus)
    Objective(corpus, encoder, Meaning(), Progress()).loss(model, corpus.pieces).backward()
    gradients = [own.grad for own in model.parameters() if own.grad is not None]
    assert all(own.isfinite().all() for own in gradients) and model.context.query.weight.grad.any()


def test_no_context_sees_a_later_turn(encoder):
    said = chat("where is it", REPLIES[0], "123456", REPLIES[2], "I want a refund", REPLIES[1])
    corpus = TokenizedCorpus([said], encoder)
    (piece,), model = corpus.pieces, untrained(corpus).eval()
    other = replace(piece, texts=piece.texts[[0, 1, 2, 3, 0, 5]])
    first, second = (tasks_of(model, corpus, [own]).said.scores for own in (piece, other))
    torch.testing.assert_close(first[:2], second[:2])
    assert not torch.allclose(first[2], second[2])
