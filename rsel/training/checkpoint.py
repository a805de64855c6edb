"""What an interrupted training leaves behind, so that the same command goes on from there."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from rsel.core.storage import replacing
from rsel.nn.device import portable


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: str
    """Stands for the data and the settings. Another run's checkpoint is not read."""

    def write(
        self,
        modules: Mapping[str, nn.Module],
        optimizers: Mapping[str, torch.optim.Optimizer],
        state: Mapping[str, Any],
    ) -> None:
        tensors = {"random": torch.get_rng_state(), **nn.ModuleDict(modules).state_dict()}
        for kind, optimizer in optimizers.items():
            for number, moments in optimizer.state_dict()["state"].items():
                tensors |= {f"{kind}.{number}.{name}": value for name, value in moments.items()}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        notes = {"run": self.run, "state": json.dumps(state)}
        with replacing(self.path) as staged:
            staged.write_bytes(save(portable(tensors), notes))

    def restore(
        self, modules: Mapping[str, nn.Module], optimizers: Mapping[str, torch.optim.Optimizer]
    ) -> dict[str, Any] | None:
        """Load what `write` was given and return its state; None if there is nothing usable."""
        try:
            with safe_open(self.path, "pt") as file:
                notes = file.metadata() or {}
                if notes.get("run") != self.run:
                    return None
                tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        except (FileNotFoundError, SafetensorError):
            return None
        weights, kinds = nn.ModuleDict(modules), {name.partition(".")[0] for name in tensors}
        if not (optimizers.keys() <= kinds and weights.state_dict().keys() <= tensors.keys()):
            return None
        torch.set_rng_state(tensors.pop("random"))
        for kind, optimizer in optimizers.items():
            moments: dict[int, dict[str, torch.Tensor]] = {}
            for name in [name for name in tensors if name.startswith(f"{kind}.")]:
                _, number, moment = name.split(".")
                moments.setdefault(int(number), {})[moment] = tensors.pop(name).clone()
            optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
        weights.load_state_dict(tensors)
        return json.loads(notes["state"])
