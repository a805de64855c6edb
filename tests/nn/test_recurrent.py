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
