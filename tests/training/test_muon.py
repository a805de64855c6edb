import pytest
import torch

from rsel.training.muon import Muon, orthogonal


@pytest.mark.parametrize("shape", [(16, 64), (64, 16)])
@pytest.mark.parametrize("size", [1e-4, 1e3])
def test_every_direction_gets_about_the_same_step(shape, size):
    gradient = size * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    update = orthogonal(gradient).float()
    assert update.shape == shape and (update * gradient).sum() > 0
    assert all(0.6 < value < 1.3 for value in torch.linalg.svdvals(update))


def test_it_descends_and_a_zero_gradient_moves_nothing():
    target = torch.randn(8, 12, generator=torch.Generator().manual_seed(0))
    moving, still = (torch.zeros(8, 12, requires_grad=True) for _ in range(2))
    optimizer = Muon([{"params": [moving, still], "lr": 0.2}])
    for _ in range(100):
        optimizer.zero_grad()
        ((moving - target).square().mean() + 0 * still.sum()).backward()
        optimizer.step()
    assert (moving - target).square().mean() < 0.02 and not still.any()


def test_a_weight_with_no_gradient_decays():
    weight = torch.ones(8, 12, requires_grad=True)
    weight.grad = torch.zeros_like(weight)
    Muon([{"params": [weight], "lr": 0.2, "weight_decay": 0.5}]).step()
    assert torch.allclose(weight, torch.tensor(0.9))
