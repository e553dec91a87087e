"""What the memory layer minimises, from word labels and from sentence flags."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from inference.core import bio
from inference.core.data import Task


def label_loss(
    task: Task, logits: Tensor, labels: np.ndarray, starts: np.ndarray, smoothing: float
) -> Tensor:
    """A loss whose gradient is that of −log P(labels | they are valid), averaged over rows.

    That gradient is marginals − one-hot labels (Lafferty et al. 2001), so torch need not trace the
    forward-backward pass. Without BIO it is the gradient of cross-entropy. `smoothing` weighs a pull
    towards all labels alike, which stops the layer from growing ever surer of a few examples.
    """
    gradient = bio.marginals(task, logits.detach().numpy(), starts)
    gradient[np.arange(len(labels)), bio.repaired(task, labels, starts)] -= 1
    gradient[np.abs(gradient) < 1e-12] = 0  # denormal numbers make matrix products crawl
    fit = (logits * torch.from_numpy(gradient).float()).sum() / len(labels)
    return fit - smoothing * logits.log_softmax(dim=1).mean()


def min_max_loss(task: Task, logits: Tensor, flags: np.ndarray, lengths: np.ndarray) -> Tensor:
    """Push a sentence's lowest word score to background, and its highest to the flag (Schmaltz 2021).

    Ours: a word's score is its log-odds of any non-background label, so that flags and word labels train
    the same logits.
    """
    is_background = torch.arange(task.n_labels) == task.background
    scores = logits[:, ~is_background].logsumexp(dim=1) - logits[:, is_background].squeeze(1)
    sizes = torch.from_numpy(lengths)
    highest = torch.segment_reduce(scores, "max", lengths=sizes)
    lowest = torch.segment_reduce(scores, "min", lengths=sizes)
    flagged = torch.from_numpy(flags.astype(bool))
    # The only word of a flagged sentence cannot also be background.
    has_background = ~flagged | (sizes > 1)
    return (softplus(torch.where(flagged, -highest, highest)) + softplus(lowest) * has_background).mean()
