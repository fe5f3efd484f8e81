"""What class counts say of each term in a sparse block (after Wang and Manning 2012)."""

import torch
from torch import Tensor

from dacombo.core.tensors import SparseTensor

_SMOOTHING = 1.0  # in occurrences of average weight
_SCALE_POWER = 0.75
_CHUNK_ROWS = 1024


class NaiveBayes:
    def __init__(self, block: SparseTensor, targets: Tensor) -> None:
        """`targets` is (documents, classes): each row's soft label times its weight."""
        self.block, self.targets = block, targets
        self.smoothing = _SMOOTHING * float(block.values.mean())
        self.counts = (block.T @ targets).T + self.smoothing  # (classes, terms)
        self.totals = self.counts.sum(1, keepdim=True)
        self.log_ratios = contrast((self.counts / self.totals).log())  # (terms, contrasts)

    def term_scales(self) -> Tensor:
        """(terms, 1), of unit mean square over occurrences: polar terms are cheaper to use."""
        scales = self.log_ratios.square().sum(1, keepdim=True) ** (_SCALE_POWER / 2)
        usage = self.counts.sum(0) - len(self.counts) * self.smoothing
        return scales * (usage.sum() / (usage @ scales.square()).clamp_min(1e-12)).sqrt()

    def leave_one_out_logits(self) -> Tensor:
        """Each row's `block @ log_ratios` as if that row had not been counted.

        A head that saw the ordinary logits would trust them too far, and self-training would
        mostly confirm its own guesses.
        """
        logits = []
        for rows, chunk in self.block.chunks(_CHUNK_ROWS):
            lengths = chunk.row_sums()
            by_class = []
            for counts, total, targets in zip(
                self.counts, self.totals, self.targets[rows].T, strict=True
            ):
                others = chunk.by_column(counts).addcmul_(
                    chunk.by_row(targets), chunk.values, value=-1
                )
                evidence = others.clamp_min_(self.smoothing).log_().mul_(chunk.values)
                rest = (total - targets * lengths).clamp_min(self.smoothing)
                by_class.append(chunk.with_values(evidence).row_sums() - lengths * rest.log())
            logits.append(contrast(torch.stack(by_class)))
        return torch.cat(logits)


def contrast(by_class: Tensor) -> Tensor:
    """(classes, n) -> (n, contrasts): one difference for two classes, else one for each."""
    if len(by_class) == 2:
        return (by_class[1] - by_class[0])[:, None]
    return (by_class - by_class.mean(0)).T
