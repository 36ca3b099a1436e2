"""`rolecall train` with FSDP on a CPU, where accelerate would quietly train without it."""

import os
import sys

from accelerate.state import AcceleratorState
from accelerate.utils import DistributedType
from torch.distributed.tensor import DTensor

from rolecall.cli.train import command
from rolecall.training import fitting, trainers
from rolecall.training.launch import launch

if __name__ == "__main__" and "RANK" not in os.environ:
    launch("tests.sharded_on_cpu", sys.argv[1:], 2)
elif __name__ == "__main__":
    start, saving = AcceleratorState.__init__, fitting.Progress.on_save

    def with_fsdp(state, *args, fsdp_plugin=None, **kwargs):
        start(state, *args, fsdp_plugin=fsdp_plugin, **kwargs)
        if plugin := fsdp_plugin or getattr(state, "fsdp_plugin", None):
            state.distributed_type, state.fsdp_plugin = DistributedType.FSDP, plugin

    def noting_shards(progress, *args, model, **kwargs):
        weight = model.model.layers[0].mlp.up_proj.weight
        if isinstance(weight, DTensor) and 2 * weight.to_local().numel() == weight.numel():
            (progress.folder / "sharded").touch()
        saving(progress, *args, **kwargs)

    AcceleratorState.__init__, fitting.Progress.on_save = with_fsdp, noting_shards
    # The first process would make two passes, and the second one.
    by_length, size = trainers.batches_by_length, 1 + int(os.environ["RANK"])
    trainers.batches_by_length = lambda lengths, *_: by_length(lengths, 0, size)
    command()
