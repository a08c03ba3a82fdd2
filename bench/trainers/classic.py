"""Trains as the WebDataset ImageNet example does: Pillow in workers, float32, and plain DDP."""

import torch
import webdataset

from bench.peers.classic import one_pass
from bench.trainers.setting import Setting


def main() -> None:
    setting = Setting()
    dataset = one_pass(setting.shards, setting.given.side, setting.given.micro)
    torch.set_num_threads(setting.cores)
    model = setting.model().to(setting.device)
    if setting.ranks > 1:
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for images, labels in webdataset.WebLoader(dataset, batch_size=None, num_workers=setting.cores):
        optimizer.zero_grad()
        logits = model(images.to(setting.device))
        loss = torch.nn.functional.cross_entropy(logits, labels.to(setting.device))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
        optimizer.step()
        setting.count_step(loss.cpu())


if __name__ == "__main__":
    main()
