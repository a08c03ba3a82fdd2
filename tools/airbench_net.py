"""The model `airbench` in Python, with the native one's tensors but PyTorch's initial values."""

from torch import Tensor, nn
from torch.nn import functional


class Block(nn.Module):
    def __init__(self, channels: int, width: int):
        super().__init__()
        self.conv1 = nn.Conv2d(channels, width, 3, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(width, momentum=0.4)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(width, momentum=0.4)

    def forward(self, x: Tensor) -> Tensor:
        x = functional.gelu(self.bn1(functional.max_pool2d(self.conv1(x), 2)))
        return functional.gelu(self.bn2(self.conv2(x)))


class AirbenchNet(nn.Module):
    def __init__(self, classes: int):
        super().__init__()
        self.whiten = nn.Conv2d(3, 24, 2, bias=False).requires_grad_(False)
        self.blocks = nn.Sequential(Block(24, 64), Block(64, 128), Block(128, 128))
        self.fc = nn.Linear(128, classes, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc(self.blocks(functional.gelu(self.whiten(x))).amax((2, 3)))
