"""Train the head finder on ShanghaiTech and drawn scenes, and export it as ONNX.

A run that is stopped goes on from its checkpoint when it is started again.
"""

import argparse
import math
import os
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from training import passers_by, photographs
from training.crops import Crops
from training.export import export
from training.network import HeadFinder

BATCH = 4
BACKBONE_RATE, PYRAMID_RATE = 2.5e-4, 2e-3
SAVE_EVERY = 1000
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def loss_of(logits, log_sizes, density, true_log_sizes, size_weights):
    """Add up three errors: where the heads are, how many each block holds, and their size."""
    found = functional.softplus(logits) + 1e-7
    placing = (found - density * found.log()).sum(dim=(1, 2, 3))
    counting = sum(
        functional.avg_pool2d(found - density, side, divisor_override=1).abs().sum(dim=(1, 2, 3))
        for side in (8, 32, 128)
    )
    sizing = ((log_sizes - true_log_sizes).abs() * size_weights).sum(dim=(1, 2, 3))
    # Without this weight, the crops with a thousand heads would drown those with three.
    weight = (density.sum(dim=(1, 2, 3)) + 24) ** -0.5
    return (weight * (placing + 0.35 * counting + 0.15 * sizing)).mean()


def as_input(pictures):
    return pictures.to(DEVICE, non_blocking=True).permute(0, 3, 1, 2).float()


@torch.no_grad()
def count_error(network, examples):
    errors = []
    for picture, heads in examples:
        padding = [(0, -side % 32) for side in picture.shape[:2]] + [(0, 0)]
        logits, _ = network(as_input(torch.from_numpy(np.pad(picture, padding))[None]))
        errors.append(abs(functional.softplus(logits).sum().item() - len(heads)))
    return np.mean(errors)


def batches_of(parts, cut_outs, seed):
    part_a, part_b = (photographs.load(part, validation=False) for part in parts)
    crops = Crops(part_a, part_b, passers_by.load(part_b, cut_outs), seed)
    workers = max(len(os.sched_getaffinity(0)) - 1, 1)
    return DataLoader(
        crops,
        BATCH,
        num_workers=workers,
        prefetch_factor=4,
        in_order=False,
        pin_memory=DEVICE == "cuda",
        multiprocessing_context="fork",
    )


def train(parts, steps, minutes, checkpoint, output):
    torch.manual_seed(0)
    network = HeadFinder().to(DEVICE, memory_format=torch.channels_last)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.996), use_buffers=True)
    average.eval()
    trained = [(n.startswith("backbone"), p) for n, p in network.named_parameters()]
    groups = [{"params": [p for old, p in trained if old == kind]} for kind in (True, False)]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.03, fused=True)
    saved, first, spent = {"network": network, "average": average, "optimizer": optimizer}, 0, 0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        first, spent = state["step"], state["minutes"]
        for name, part in saved.items():
            part.load_state_dict(state[name])
    batches = batches_of(parts, checkpoint.with_suffix(".people"), seed=first)
    validation = [photographs.load(part, validation=True) for part in parts]
    started, losses = time.monotonic() - 60 * spent, []
    for step, (pictures, *targets) in enumerate(batches, first + 1):
        spent = (time.monotonic() - started) / 60
        progress = min(max(step / steps, spent / minutes), 1)
        share = min(step / 150, 1, (1 - progress) / 0.75 + 0.005)
        for group, rate in zip(optimizer.param_groups, (BACKBONE_RATE, PYRAMID_RATE), strict=True):
            group["lr"] = rate * share
        # The last fifth trains under fixed statistics, as the network will be used.
        network.train(progress < 0.8)
        outputs = network(as_input(pictures))
        loss = loss_of(*outputs, *(target.to(DEVICE, non_blocking=True) for target in targets))
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 30.0)
        optimizer.step()
        average.update_parameters(network)
        losses.append(loss.detach())
        if step % SAVE_EVERY == 0 or progress == 1:
            state = {name: part.state_dict() for name, part in saved.items()}
            torch.save(state | {"step": step, "minutes": spent}, checkpoint)
            errors = [f"{count_error(average.module, examples):.1f}" for examples in validation]
            mean = torch.stack(losses).mean()
            print(f"step {step}, {spent:.1f} min: loss {mean:.3f}, errors", *errors, flush=True)
            losses.clear()
        if progress == 1:
            samples = np.concatenate([batch[0] for batch in islice(batches, 12)])
            return export(average.module, samples, output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs=2, type=Path, help="the folders of part A and part B")
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="finish within this time")
    parser.add_argument("--checkpoint", type=Path, default=Path("heads.pt"))
    parser.add_argument("--output", type=Path, default=Path("src/covey/vision/heads.onnx"))
    cv2.setNumThreads(0)
    torch.set_flush_denormal(True)
    train(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
