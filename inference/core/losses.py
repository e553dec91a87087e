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


def sentence_loss(task: Task, logits: Tensor, flags: np.ndarray, lengths: np.ndarray) -> Tensor:
    """Predict the flag from the mean word score.

    Training opens with this. The min-max loss teaches only the words that already stand out, so from a
    random start it can miss a whole kind of word for good.
    """
    mean = torch.segment_reduce(_word_scores(task, logits), "mean", lengths=torch.from_numpy(lengths))
    return softplus(torch.where(torch.from_numpy(flags.astype(bool)), -mean, mean)).mean()


def min_max_loss(task: Task, logits: Tensor, flags: np.ndarray, lengths: np.ndarray) -> Tensor:
    """Push a sentence's lowest word score to background, and its highest to the flag (Schmaltz 2021)."""
    scores, sizes = _word_scores(task, logits), torch.from_numpy(lengths)
    highest = torch.segment_reduce(scores, "max", lengths=sizes)
    lowest = torch.segment_reduce(scores, "min", lengths=sizes)
    flagged = torch.from_numpy(flags.astype(bool))
    # The only word of a flagged sentence cannot also be background.
    has_background = ~flagged | (sizes > 1)
    return (softplus(torch.where(flagged, -highest, highest)) + softplus(lowest) * has_background).mean()


def _word_scores(task: Task, logits: Tensor) -> Tensor:
    """Ours: the log-odds of any non-background label, so that flags and labels train the same logits."""
    is_background = torch.arange(task.n_labels) == task.background
    return logits[:, ~is_background].logsumexp(dim=1) - logits[:, is_background].squeeze(1)
