import math

import torch
from torch.testing import assert_close

from rsel.nn.masking import masked_max, masked_mean, masked_softmax

MASK = torch.tensor([[True, True, False], [False, False, False]])
STATES = torch.tensor([[[-1.0, -8], [-3, -2], [9, 9]], [[5, 5], [6, 6], [7, 7]]])


def test_softmax_gives_padding_and_empty_rows_no_weight():
    scores = torch.tensor([[0, math.log(3), 50], [1, 2, 3]], requires_grad=True)
    weights = masked_softmax(scores, MASK)
    assert_close(weights, torch.tensor([[0.25, 0.75, 0], [0, 0, 0]]))

    weights[:, 0].sum().backward()
    assert_close(scores.grad, torch.tensor([[3 / 16, -3 / 16, 0], [0, 0, 0]]))


def test_softmax_broadcasts_its_mask():
    weights = masked_softmax(torch.zeros(4, 3), MASK[:1])
    assert_close(weights, torch.tensor([[0.5, 0.5, 0]] * 4))


def test_padding_does_not_beat_negative_states():
    assert masked_max(STATES, MASK).tolist() == [[-1, -2], [0, 0]]


def test_mean_divides_by_the_true_length():
    assert masked_mean(STATES, MASK).tolist() == [[-2, -5], [0, 0]]
