"""Trains as PyTorch's tuning guide advises.

Workers decode with torchvision into 8 bits; the device normalises; the model is channels-last,
under autocast on a GPU or with --bf16, with a fused optimizer, and with --compile goes through
torch.compile.
"""

from typing import Any

import torch
import webdataset
from torchvision.io import decode_jpeg
from torchvision.transforms import v2

from bench.trainers.setting import Setting


def batches(setting: Setting) -> Any:
    side = setting.given.side
    crop = v2.RandomCrop(32, padding=4) if side == 32 else v2.RandomResizedCrop(side)
    augment = v2.Compose([crop, v2.RandomHorizontalFlip()])

    def decode(stored: bytes) -> torch.Tensor:
        return augment(decode_jpeg(torch.frombuffer(bytearray(stored), dtype=torch.uint8), "RGB"))

    dataset = (
        webdataset.WebDataset(
            setting.shards, shardshuffle=100, nodesplitter=webdataset.split_by_node
        )
        .shuffle(100)
        .to_tuple("jpg", "cls")
        .map_tuple(decode, int)
        .batched(setting.given.micro)
    )
    on_gpu = setting.device.type == "cuda"
    # On the CPU one worker keeps up with a ResNet, and more would only disturb it.
    workers = setting.cores if on_gpu or setting.given.model == "tiny" else 1
    return webdataset.WebLoader(dataset, batch_size=None, num_workers=workers, pin_memory=on_gpu)


def main() -> None:
    setting = Setting()
    device = setting.device
    torch.backends.cudnn.benchmark = True
    model = setting.model().to(device, memory_format=torch.channels_last)
    if setting.ranks > 1:
        model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, fused=True)
    forward = torch.compile(model) if setting.given.compile else model
    mean = torch.tensor([0.485, 0.456, 0.406], device=device).view(3, 1, 1) * 255
    deviation = torch.tensor([0.229, 0.224, 0.225], device=device).view(3, 1, 1) * 255
    for pixels, labels in batches(setting):
        images = pixels.to(device, non_blocking=True)
        images = images.to(torch.float32, memory_format=torch.channels_last)
        optimizer.zero_grad()
        with torch.autocast(
            device.type, torch.bfloat16, enabled=device.type == "cuda" or setting.given.bf16
        ):
            logits = forward(images.sub_(mean).div_(deviation))
            loss = torch.nn.functional.cross_entropy(logits, labels.to(device, non_blocking=True))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10, foreach=True)
        optimizer.step()
        setting.count_step(loss)


if __name__ == "__main__":
    main()
