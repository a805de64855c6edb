"""The light Siamese encoder.

Each turn is encoded once, alone, so one pass over a conversation trains on all its turns and a
live conversation encodes only its new one. A context and a response meet in two inner products:
a learned one, and a lexical one between weighted sums of frozen word vectors.

Shapes: B texts or contexts, L tokens, T turns, E word-table width, W token state width, H turn
vector width, D learned channel width, P pretrained sentence width (0 where it is not read).
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rsel.core.dialogue import CONTEXT_TURNS
from rsel.nn.masking import masked_max, masked_softmax
from rsel.retrieval.vocabulary import TURN_TOKENS

STATE_WIDTH = 128
HIDDEN = 256
LEARNED_SIZE = 256
HEADS = 4
ATTENTION = 32
SKETCH = 96
SCALES = (12.0, 10.0)
"""Of the learned and the lexical inner product, before training."""


class WordEncoder(nn.Module):
    """A projection of the frozen word vector, plus a free vector for words that the logs use."""

    centre: Tensor
    idf: Tensor
    row: Tensor

    def __init__(self, table: np.ndarray, frequencies: np.ndarray, turns: int, width: int) -> None:
        super().__init__()
        known = torch.from_numpy(frequencies >= 2)
        idf = np.log((turns + 1) / (frequencies + 1)) + 0.1
        self.register_buffer("centre", torch.from_numpy(table.mean(0, dtype=np.float32)))
        self.register_buffer("idf", torch.from_numpy(idf).float())
        self.register_buffer("row", (known.cumsum(0) * known).int())
        self.own = nn.Embedding(int(known.sum()) + 1, width, padding_idx=0)
        self.project = nn.Linear(table.shape[1], width)
        self.rarity = nn.Parameter(torch.zeros(width))
        nn.init.zeros_(self.own.weight)
        nn.init.normal_(self.project.weight, std=table.shape[1] ** -0.5)

    def forward(self, ids: Tensor, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[...], [..., E] -> embeddings [..., W], centred unit vectors [..., E], IDF [...]."""
        unit, idf = functional.normalize(words - self.centre, dim=-1), self.idf[ids]
        embedded = (
            self.project(unit * len(self.centre) ** 0.5)
            + 8 * self.own(self.row[ids])  # Rare words get few updates, so each counts for more.
            + (idf.unsqueeze(-1) / 4 - 1) * self.rarity
        )
        return embedded, unit, idf


class TurnEncoder(nn.Module):
    """Reads one turn with a convolution, or with pretrained Transformer layers if given any."""

    def __init__(
        self, table_width: int, width: int, hidden: int, dropout: float, layers: nn.Module | None
    ) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.1 * torch.randn(TURN_TOKENS, width))
        self.input_norm, self.state_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.layers = layers
        self.mix = nn.Linear(3 * width if layers is None else table_width, width)
        self.weigh = nn.Linear(width, HEADS + 2)  # The pooling heads, then a gate for each side.
        self.pool = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear((HEADS + 1) * width, hidden),
            nn.GELU(),
            nn.LayerNorm(hidden),
        )
        nn.init.zeros_(self.weigh.weight)

    def forward(
        self, embedded: Tensor, unit: Tensor, idf: Tensor, mask: Tensor, words: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """-> states [B, L, W], turn vectors [B, H], lexical sums for the two sides [B, 2, E]."""
        states, summary, lexical = self.read(embedded, unit, idf, mask, words)
        return states, self.pool(summary).float(), lexical

    def read(
        self, embedded: Tensor, unit: Tensor, idf: Tensor, mask: Tensor, words: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """As `forward`, with what `pool` makes the turn vectors from."""
        states = self.input_norm(embedded + self.positions[: mask.size(1)])
        if self.layers is None:
            wide = functional.pad(states * mask.unsqueeze(-1), (0, 0, 1, 1))
            change = functional.gelu(
                self.mix(torch.cat([wide[:, :-2], wide[:, 1:-1], wide[:, 2:]], -1))
            )
        else:
            features = {"inputs_embeds": words, "attention_mask": mask.long()}
            change = self.mix(self.layers(features)["token_embeddings"])
        states = self.state_norm(states + change)

        weights = self.weigh(states).transpose(1, 2).float()  # [B, HEADS + 2, L]
        attended = _sums(masked_softmax(weights[:, :HEADS], mask.unsqueeze(1)), states)
        summary = torch.cat([attended.flatten(1), masked_max(states, mask)], -1)
        gates = 2 * weights[:, HEADS:].sigmoid() * (idf**1.5 * mask).unsqueeze(1)
        return states, summary, functional.normalize(_sums(gates, unit), dim=-1)


class TurnAttention(nn.Module):
    """Looks back at single turns, such as the request, that a GRU's state has blurred."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(hidden, 3 * HEADS * ATTENTION)
        slopes = torch.tensor([0.0, 0.1, 0.3, 1.0])  # The heads start out at different ranges.
        self.by_distance = nn.Parameter(-torch.arange(CONTEXT_TURNS).unsqueeze(1) * slopes)

    def forward(self, turns: Tensor, distance: Tensor) -> Tensor:
        """[B, T, H], [T, T] -> [B, T, HEADS * ATTENTION]."""
        parts = self.project(turns).reshape(*turns.shape[:2], 3 * HEADS, ATTENTION)
        query, key, value = parts.transpose(1, 2).split(HEADS, 1)
        affinity = _sums(query, key.transpose(2, 3)) / ATTENTION**0.5
        bias = functional.embedding(distance.clamp(min=0), self.by_distance).permute(2, 0, 1)
        weights = masked_softmax(affinity + bias, distance >= 0)
        return _sums(weights, value).transpose(1, 2).flatten(2)


class ContextEncoder(nn.Module):
    """A GRU and attention over the turns. The GRU's state also chooses the turns whose words a
    reply should share."""

    def __init__(self, hidden: int, size: int, dropout: float) -> None:
        super().__init__()
        self.speaker = nn.Embedding(2, hidden)
        self.recurrence = nn.GRU(hidden, hidden, batch_first=True)
        self.attention = TurnAttention(hidden)
        self.head = _head(2 * hidden + HEADS * ATTENTION, hidden, size, dropout)
        self.query, self.key = nn.Linear(hidden, ATTENTION + 1), nn.Linear(hidden, ATTENTION)
        self.recency = nn.Parameter(-0.15 * torch.arange(CONTEXT_TURNS).repeat(2).unsqueeze(1))
        self.log_scales = nn.Parameter(torch.tensor(SCALES).log())
        nn.init.normal_(self.speaker.weight, std=0.3)
        nn.init.zeros_(self.query.weight)
        nn.init.zeros_(self.query.bias)

    def forward(
        self, vectors: Tensor, lexical: Tensor, roles: Tensor, ends: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[B, T, H], [B, T, E], [B, T] -> [N, D + E] and the GRU's states [N, H], for the N
        contexts that stop at `ends`.

        `ends` indexes the flattened [B, T] grid. No position sees a later one, or so any padding.
        """
        turns = vectors + self.speaker(roles)
        with torch.autocast("cuda", enabled=False):  # cuDNN's would take float16.
            states = self.recurrence(turns)[0].float()
        step = torch.arange(roles.size(1), device=roles.device)
        distance = step.unsqueeze(1) - step  # [T, T]
        parts = states, turns, self.attention(turns + states, distance)
        read = torch.cat(parts, -1).flatten(0, 1).index_select(0, ends)
        learned = functional.normalize(self.head(read).float(), dim=-1)

        slots = roles.unsqueeze(1) * CONTEXT_TURNS + distance.clamp(min=0)
        query = self.query(states)
        affinity = _sums(query[..., :ATTENTION], self.key(turns).transpose(1, 2)) / ATTENTION**0.5
        affinity = affinity + functional.embedding(slots, self.recency)[..., 0]
        expected = _sums(masked_softmax(affinity, distance >= 0), lexical).flatten(0, 1)
        gain = 2 * query[..., ATTENTION:].flatten(0, 1).index_select(0, ends).sigmoid()
        words = gain * functional.normalize(expected.index_select(0, ends).float(), dim=-1)
        scales = self.log_scales.exp()
        return torch.cat([scales[0] * learned, scales[1] * words], -1), read[:, : states.size(2)]


class ResponseEncoder(nn.Module):
    def __init__(self, hidden: int, size: int, dropout: float) -> None:
        super().__init__()
        self.head = _head(hidden, hidden, size, dropout)
        self.gain = nn.Linear(hidden, 1)  # How much this reply depends on sharing words.
        nn.init.zeros_(self.gain.weight)
        nn.init.zeros_(self.gain.bias)

    def forward(self, vectors: Tensor, lexical: Tensor) -> Tensor:
        """[B, H], [B, E] -> [B, D + E]."""
        learned = functional.normalize(self.head(vectors).float(), dim=-1)
        return torch.cat([learned, 2 * self.gain(vectors).sigmoid() * lexical], -1)


class Siamese(nn.Module):
    """The parts together. Each `encode_` method is one exported graph."""

    def __init__(
        self,
        table: np.ndarray,
        frequencies: np.ndarray,
        turns: int,
        sentence_width: int,
        dropout: float,
        layers: nn.Module | None = None,
    ) -> None:
        """`frequencies` counts, for each row of `table`, how many of the `turns` hold it."""
        super().__init__()
        self.word = WordEncoder(table, frequencies, turns, STATE_WIDTH)
        self.turn = TurnEncoder(table.shape[1], STATE_WIDTH, HIDDEN, dropout, layers)
        self.context = ContextEncoder(HIDDEN, LEARNED_SIZE, dropout)
        self.response = ResponseEncoder(HIDDEN, LEARNED_SIZE, dropout)
        self.later = nn.Linear(HIDDEN, LEARNED_SIZE)
        self.sentence_gain = sentence_width**0.5  # Brings a unit vector to unit variance.
        self.sentence: nn.Module | None = None
        if sentence_width:
            project = nn.Linear(sentence_width, HIDDEN)
            nn.init.orthogonal_(project.weight)
            self.sentence = nn.Sequential(nn.Dropout(dropout), project)

    def inform(self, vectors: Tensor, sentences: Tensor) -> Tensor:
        """Add the pretrained model's reading [..., P], which few logs cannot teach, to [..., H]."""
        if self.sentence is None:
            return vectors
        return vectors + self.sentence(sentences * self.sentence_gain)

    def ahead(self, states: Tensor) -> Tensor:
        """[N, H] -> [N, D], which meets the agent's later replies. Only training asks for it."""
        return SCALES[0] * functional.normalize(self.later(states).float(), dim=-1)

    def encode_turn(self, ids: Tensor, words: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """-> tokens [B, L, W + SKETCH + 1], turn vectors [B, H], lexical sums [B, 2, E].

        A token is its state, a sketch of its frozen word vector and its IDF: all a reranker reads.
        """
        embedded, unit, idf = self.word(ids, words)
        states, vectors, lexical = self.turn(embedded, unit, idf, mask, words)
        sketch = functional.normalize(unit[..., :SKETCH], dim=-1)
        return torch.cat([states, sketch, idf.unsqueeze(-1)], -1), vectors, lexical

    def encode_context(
        self, vectors: Tensor, lexical: Tensor, sentences: Tensor, roles: Tensor, ends: Tensor
    ) -> Tensor:
        return self.context(self.inform(vectors, sentences), lexical, roles, ends)[0]

    def encode_response(self, vectors: Tensor, lexical: Tensor, sentences: Tensor) -> Tensor:
        return self.response(self.inform(vectors, sentences), lexical)


def _sums(weights: Tensor, values: Tensor) -> Tensor:
    """In bfloat16, a CPU takes longer to prepare each new shape than to multiply these."""
    with torch.autocast(values.device.type, enabled=False):
        return weights.float() @ values.float()


def _head(width: int, hidden: int, size: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        nn.Dropout(dropout), nn.Linear(width, 2 * hidden), nn.GELU(), nn.Linear(2 * hidden, size)
    )
