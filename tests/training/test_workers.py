import threading

import pytest
import torch

from rsel.training.workers import each, joined, workers


@pytest.fixture(autouse=True)
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("seed", range(3))
def test_gradients_by_parts_are_those_of_the_whole(seed):
    torch.manual_seed(seed)
    table, layer = torch.randn(9, 4, requires_grad=True), torch.nn.Linear(4, 3)
    unused = torch.zeros(2, requires_grad=True)
    parts = [torch.randint(9, (size,)) for size in torch.randint(1, 6, (5,)).tolist()]

    def gradients(wanted):
        with workers(wanted):
            words = table.tanh()
            shared = [words, unused, *layer.parameters()]
            states, sums = joined(lambda p: (layer(words[p]), words[p].sum(1)), parts, shared)
            loss = (states.softmax(0)[:, 0] * sums).sum() + words.square().sum()
            return torch.autograd.grad(loss, [table, *layer.parameters()])

    torch.testing.assert_close(gradients(True), gradients(False))
    torch.testing.assert_close(gradients(True), gradients(True), rtol=0, atol=0)


def test_a_part_is_worked_on_as_its_caller_would():
    weights = torch.ones(2, 2, requires_grad=True)

    def work(_):
        product = weights @ weights
        return product.dtype, product.requires_grad, threading.current_thread().name[:4]

    with workers(True):
        assert each(work, [0]) == [(torch.float32, True, "rsel")]
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            assert each(work, [0]) == [(torch.bfloat16, False, "rsel")]


def test_a_failure_leaves_no_thread_and_gives_torch_its_own_back():
    running = threading.active_count()
    with pytest.raises(ZeroDivisionError), workers(True):
        each(lambda number: 1 / number, [1, 0, 2])
    assert (threading.active_count(), torch.get_num_threads()) == (running, 3)
