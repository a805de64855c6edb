import math

import pytest
import torch
from torch.nn.functional import layer_norm, scaled_dot_product_attention
from torch.testing import assert_close

from rsel.nn.attention import AttentiveModule, Comparison, align, sinusoids


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_alignment_is_unscaled_attention_in_both_directions():
    a, b, bias = torch.randn(3, 4), torch.randn(5, 4), torch.randn(3, 5)
    for_a, for_b = align(a, torch.ones(3, dtype=bool), b, torch.ones(5, dtype=bool), bias)
    assert_close(for_a, scaled_dot_product_attention(a, b, b, bias, scale=1))
    assert_close(for_b, scaled_dot_product_attention(b, a, a, bias.T, scale=1))


def test_every_word_aligns_with_a_one_word_response():
    a, b = torch.randn(3, 4), torch.randn(5, 4)
    for_a, _ = align(a, torch.ones(3, dtype=bool), b, torch.arange(5) < 1)
    assert_close(for_a, b[0].expand(3, 4))


@pytest.mark.parametrize("features", [0, 2])
def test_comparison_equals_a_layer_on_the_concatenation(features):
    compare = Comparison(4, 6, features)
    own, aligned, extra = torch.randn(1, 3, 4), torch.randn(2, 3, 4), torch.randn(2, 3, features)
    joined = torch.cat([own.expand(2, 3, 4), aligned, own - aligned, own * aligned, extra], -1)
    assert_close(compare(own, aligned, extra if features else None), compare.linear(joined).relu())


def test_attentive_module_follows_its_formula():
    module = AttentiveModule(4)
    queries, keys = torch.randn(3, 4), torch.randn(5, 4)
    x = layer_norm(queries + scaled_dot_product_attention(queries, keys[:2], keys[:2]), [4])
    expected = layer_norm(x + module.feed_forward(x), [4])
    assert_close(module(queries, keys, torch.arange(5) < 2), expected)


def test_sinusoids_alternate_sine_and_cosine():
    expected = [[0, 1, 0, 1], [math.sin(1), math.cos(1), math.sin(0.01), math.cos(0.01)]]
    assert_close(sinusoids(2, 4), torch.tensor(expected))
