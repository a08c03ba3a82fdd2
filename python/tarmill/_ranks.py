"""Who shares a loader's data out."""

import operator

import torch
import torch.distributed


class Ranks:
    """This process's rank among those that get different batches, and their number."""

    def __init__(
        self,
        group: "torch.distributed.ProcessGroup | None",
        rank: int | None,
        world_size: int | None,
    ):
        if group is not None:
            if rank is not None or world_size is not None:
                raise ValueError("give either group, or rank and world_size.")
            rank = torch.distributed.get_rank(group)
            world_size = torch.distributed.get_world_size(group)
            if rank < 0:
                raise ValueError("group: this process is not one of its members.")
        self._given: tuple[int, int] | None = None
        if rank is None and world_size is None:
            return
        if rank is None or world_size is None or not 0 <= rank < world_size:
            raise ValueError(
                f"rank and world_size: expected both, with 0 <= rank < world_size, but found "
                f"{rank} and {world_size}."
            )
        self._given = operator.index(rank), operator.index(world_size)

    def now(self) -> tuple[int, int]:
        """Unless they were given, looks them up: `torch.distributed` may start after a loader."""
        if self._given:
            return self._given
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        return 0, 1
