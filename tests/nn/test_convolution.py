import pytest
import torch
from torch.nn.functional import conv2d
from torch.testing import assert_close

from rsel.nn.convolution import CliqueBlock, TextCNN


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("window", [1, 3, 4])
def test_a_text_shorter_than_the_window_is_read_whatever_its_padding(window):
    cnn, words = TextCNN(3, 6, window), torch.randn(2, 5, 3)
    vectors = cnn(words, torch.arange(5) < torch.tensor([[2], [0]]))
    assert_close(vectors[:1], cnn(words[:1, :2], torch.ones(1, 2, dtype=bool)))
    assert vectors[0].any() and not vectors[1].any()


def test_a_clique_block_follows_its_two_stages():
    block, image = CliqueBlock(5, 3, 2).eval(), torch.randn(2, 5, 4, 4)

    def feed(source, target, layer):  # An untrained batch norm only divides by √(1 + ε).
        kernel = block.kernels[f"{source}_{target}"]
        return conv2d(layer.relu() / (1 + 1e-5) ** 0.5, kernel, padding=1)

    x, y = {0: image}, {}
    for i in (1, 2, 3):
        x[i] = sum(feed(j, i, x[j]) for j in range(i))
    for i in (1, 2, 3):
        y[i] = sum(feed(j, i, y[j] if j < i else x[j]) for j in (1, 2, 3) if j != i)
    assert len(block.kernels) == 3**2
    assert_close(block(image), torch.cat(list(y.values()), 1))


def test_only_the_second_stage_uses_a_backward_kernel():
    block = CliqueBlock(5, 3, 2)
    first = block.first_stage(torch.randn(2, 5, 4, 4))
    sum(layer.sum() for layer in first).backward(retain_graph=True)
    assert block.kernels["3_1"].grad is None
    block.second_stage(first)[0].sum().backward()
    assert block.kernels["3_1"].grad.any()
