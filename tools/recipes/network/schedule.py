"""The training loop of every shipped network. It keeps a checkpoint, and resumes from it."""

import io
from collections.abc import Callable
from pathlib import Path

import click
import torch
from torch import Tensor, nn

from edgeface.files import write_atomically

_WARM_UP, _ROUNDING_FROM, _DECAY_FROM = 0.02, 0.5, 0.3  # shares of the run
_CHECKPOINT_EVERY = 1000


def _orthogonalized(matrix: Tensor) -> Tensor:
    """Nearly the closest with all singular values 1, by Muon's iteration (Jordan and others 2024)."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix).bfloat16()
    x = x / (x.norm() + 1e-12)
    for _ in range(4):
        square = x @ x.T
        x = torch.addmm(x, torch.addmm(square, square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.T if tall else x).float()


def fit(
    model: nn.Module,
    loss_of: Callable[[bool], Tensor],
    steps: int,
    checkpoint: Path,
    report: Callable[[], str] = str,
    rate: float = 0.004,
    decay: float = 0.03,
) -> None:
    """`loss_of` draws a batch with torch's generator, and is told whether to round as a device does.

    Matrices take orthogonalized steps, which converge in fewer batches; the other parameters take Adam's.
    """
    matrices = [p for p in model.parameters() if p.ndim > 1 and p.shape[1] > 1]
    others = [p for p in model.parameters() if not any(p is matrix for matrix in matrices)]
    groups = [
        {"params": [p for p in others if (p.ndim > 1) == decays], "weight_decay": decay * decays}
        for decays in (True, False)
    ]
    adam, momenta = torch.optim.AdamW(groups, fused=True), [torch.zeros_like(p) for p in matrices]
    start, total = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        model.load_state_dict(saved["model"])
        adam.load_state_dict(saved["adam"])
        torch.set_rng_state(saved["random"])
        start, momenta = saved["step"], saved["momenta"]
    for step in range(start + 1, steps + 1):
        done = step / steps
        now = rate * min(done / _WARM_UP, 1, (1 - done) / (1 - _DECAY_FROM))
        for group in adam.param_groups:
            group["lr"] = now
        model.train().zero_grad()
        loss = loss_of(done > _ROUNDING_FROM)
        loss.backward()
        adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(matrices, momenta, strict=True):
                assert matrix.grad is not None
                direction = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95).flatten(1)
                size = 0.2 * max(direction.shape) ** 0.5  # that of a typical step of Adam's
                matrix.mul_(1 - now * decay).sub_(
                    _orthogonalized(direction).view(matrix.shape), alpha=now * size
                )
        total += loss.item()
        if step % _CHECKPOINT_EVERY == 0 or step == steps:
            state = {"model": model.state_dict(), "adam": adam.state_dict(), "momenta": momenta}
            torch.save(state | {"step": step, "random": torch.get_rng_state()}, data := io.BytesIO())
            write_atomically(checkpoint, data.getvalue())
            model.eval()
            click.echo(f"{step} of {steps}: loss {total / (step - start):.4f} {report()}")
            start, total = step, 0.0
    model.eval()
