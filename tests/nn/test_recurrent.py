import torch
from torch import nn
from torch.testing import assert_close

from rsel.nn.recurrent import BiLSTM


def test_each_sequence_reads_as_torchs_own_bilstm_reads_it_unpadded():
    torch.manual_seed(0)
    ours = BiLSTM(3, 4)
    reference = nn.LSTM(3, 4, bidirectional=True)
    leftward = {f"{name}_reverse": value for name, value in ours.leftward.state_dict().items()}
    reference.load_state_dict(ours.rightward.state_dict() | leftward)
    words, lengths = torch.randn(4, 5, 3), torch.tensor([5, 1, 0, 3])
    mask = torch.arange(5) < lengths[:, None]

    states = ours(words, mask)

    for row in (0, 1, 3):
        assert_close(states[row, mask[row]], reference(words[row, mask[row]])[0])
    assert not states[~mask].any()


def test_a_state_crosses_empty_slots_and_last_joins_both_ends():
    torch.manual_seed(0)
    encoder, turns = BiLSTM(3, 4), torch.randn(2, 5, 3)
    mask = torch.tensor([[False, True, False, True, True], [False] * 5])
    plain = encoder(turns[:1, mask[0]], torch.ones(1, 3, dtype=bool))[0]

    states = encoder.over_slots(turns, mask)

    assert_close(states[mask], plain)
    ends = torch.cat([plain[-1, :4], plain[0, 4:]])
    assert_close(encoder.last(states, mask), torch.stack([ends, torch.zeros(8)]))
