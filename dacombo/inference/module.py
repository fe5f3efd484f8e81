"""A fitted model as one `nn.Module`. Only `ComboClassifier.module` imports this, and torch."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from dacombo.core.errors import DacomboError
from dacombo.core.tensors import Views
from dacombo.inference.model import Model
from dacombo.network.modules import to_layers


class LanguageCalibration(nn.Module):
    """A head's logits -> the target's log-probabilities, with a slope and biases by language."""

    slopes: Tensor  # (languages, classes, classes)
    biases: Tensor  # (languages, classes)

    def __init__(self, model: Model) -> None:
        super().__init__()
        matrices = np.array([of.scaled(np.eye(len(model.classes))) for of in model.calibrations])
        self.register_buffer("slopes", torch.tensor(matrices, dtype=torch.float32))
        self.register_buffer("biases", torch.tensor([of.bias for of in model.calibrations]))

    def forward(self, logits: Tensor, languages: Tensor, coverage: Tensor) -> Tensor:
        """As `Model.calibrate`, but in logarithms, so that a sure mistake keeps its gradient."""
        scaled = (logits[:, None] @ self.slopes[languages])[:, 0]
        calibrated = (scaled + self.biases[languages]).log_softmax(1)
        even = (1 - coverage[:, None]) / logits.shape[1]
        return torch.logaddexp(calibrated + coverage[:, None].log(), even.log())


class ComboModule(nn.Module):
    """`concatenation`, `head` and `calibration`: from `embed`'s views to calibrated logits."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.concatenation, self.head = to_layers(model.network, model.settings, len(model.classes))
        self.calibration = LanguageCalibration(model)
        self._readable = [at for at, domain in enumerate(model.assessment.domains) if domain]

    def forward(self, views: Mapping[str, Tensor]) -> Tensor:
        logits: Tensor = self.head(self.concatenation(views))
        if isinstance(views, Views) and views.languages is not None:
            languages, coverage = views.languages, views.coverage
        elif len(self._readable) == 1:
            languages = torch.tensor(self._readable, device=logits.device)
            coverage = logits.new_ones(1)
        else:
            raise DacomboError(
                "this model has several languages, and a plain dict does not say each row's; "
                "pass what embed() gave, or its .take(rows) or .to(device)"
            )
        calibrated: Tensor = self.calibration(logits, languages, coverage)
        return calibrated
