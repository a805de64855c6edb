import pytest
import torch
from torch.testing import assert_close

from rsel.nn.packing import pack, unpack


@pytest.mark.parametrize("limit", [None, 1, 3, 9])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_pack_keeps_the_tail_of_the_real_rows_in_order(limit, share):
    torch.manual_seed(0)
    values, masks = torch.randn(6, 7, 2), torch.rand(6, 3, 7) < share
    packed, real = pack(values, masks, limit)
    for row in range(6):
        for i, mask in enumerate(masks[row]):
            assert_close(packed[row, i][real[row, i]], values[row, mask][-(limit or 7) :])


def test_unpack_restores_the_places():
    torch.manual_seed(0)
    values, mask = torch.randn(9, 4, 2), torch.rand(9, 4) < 0.5
    assert_close(unpack(pack(values, mask)[0], mask), values * mask[..., None])
