"""What holds for every ranker, with and without hints."""

import pytest
import torch
from torch.nn.functional import cross_entropy, pad
from torch.testing import assert_close

from rsel.rerank.models import Hints


def select(arguments, rows, candidates):
    context, context_mask, response, response_mask, hints = arguments
    return (
        context[rows],
        context_mask[rows],
        response[rows][:, candidates],
        response_mask[rows][:, candidates],
        hints and Hints(*(hint[rows][:, candidates] for hint in hints)),
    )


def scramble(values, keep):
    return torch.where(keep, values, 9 * torch.randn_like(values))


def test_values_under_the_mask_do_not_matter(ranker, draw):
    context, c_mask, response, r_mask, hints = arguments = draw()
    c_real, r_real = c_mask[..., None], r_mask[..., None]
    hints = hints and Hints(
        scramble(hints.similarity, c_real[:, None] & r_mask[:, :, None, None]),
        scramble(hints.context, c_real[:, None]),
        scramble(hints.response, r_real),
    )
    scores = ranker(scramble(context, c_real), c_mask, scramble(response, r_real), r_mask, hints)
    assert_close(scores, ranker(*arguments))


def test_more_padding_does_not_matter(ranker, draw):
    context, c_mask, response, r_mask, hints = arguments = draw()
    slots = 0 if ranker.joined else 1
    scores = ranker(
        pad(context, (0, 0, 0, 1, slots, 0)),
        pad(c_mask, (0, 1, slots, 0)),
        pad(response, (0, 0, 0, 2)),
        pad(r_mask, (0, 2)),
        hints
        and Hints(
            pad(hints.similarity, (0, 2, 0, 1, slots, 0)),
            pad(hints.context, (0, 0, 0, 1, slots, 0)),
            pad(hints.response, (0, 0, 0, 2)),
        ),
    )
    assert_close(scores, ranker(*arguments))


def test_a_score_depends_on_its_own_pair_alone(ranker, draw):
    arguments = draw()
    scores = ranker(*arguments)
    assert scores.shape == (3, 4)
    assert scores.std(0).min() > 1e-3 and scores.std(1).min() > 1e-3
    for rows, candidates in [([1], [2]), ([2, 0], [3, 1, 0])]:
        assert_close(ranker(*select(arguments, rows, candidates)), scores[rows][:, candidates])


def test_states_cached_without_padding_give_the_same_scores(ranker, draw):
    context, c_mask, response, r_mask, hints = arguments = draw(batch=1)

    def cached(words, mask):
        states = ranker.encode_response(words[None, mask], mask[None, mask])[0]
        return pad(states, (0, 0, 0, len(mask) - len(states)))

    responses = torch.stack(list(map(cached, response[0], r_mask[0])))[None]
    scores = ranker.match(ranker.encode_context(context, c_mask), c_mask, responses, r_mask, hints)
    assert_close(scores, ranker(*arguments))


def test_one_turn_and_empty_texts_give_finite_scores_and_gradients(ranker, draw):
    _, c_mask, _, r_mask, _ = arguments = draw(turns=1)
    c_mask[0] = r_mask[:, 0] = False
    scores = ranker(*arguments)
    scores.sum().backward()
    assert scores.isfinite().all()
    assert all(weight.grad.isfinite().all() for weight in ranker.parameters())


def test_every_parameter_gets_a_gradient(ranker, draw):
    ranker(*draw()).sum().backward()
    assert [name for name, weight in ranker.named_parameters() if not weight.grad.any()] == []


def test_a_zeroed_output_layer_scores_zero(ranker, draw):
    for weight in ranker.output.parameters():
        torch.nn.init.zeros_(weight)
    assert not ranker(*draw()).any()


@pytest.mark.parametrize("features", [2])
def test_each_hint_counts_and_missing_hints_are_zeros(ranker, draw):
    *texts, hints = draw()
    zeros = Hints(*map(torch.zeros_like, hints))
    plain = ranker(*texts)
    assert_close(ranker(*texts, zeros), plain)
    for name, hint in hints._asdict().items():
        assert (ranker(*texts, zeros._replace(**{name: hint})) - plain).abs().max() > 1e-3


def test_a_tiny_set_is_overfitted(ranker, draw):
    arguments, answers = draw(), torch.tensor([2, 0, 3])
    optimizer = torch.optim.Adam(ranker.train().parameters(), 0.02)
    for _ in range(40):
        optimizer.zero_grad()
        cross_entropy(ranker(*arguments), answers).backward()
        optimizer.step()
    assert cross_entropy(ranker.eval()(*arguments), answers) < 0.1
