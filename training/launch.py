"""Starting the processes of one machine, and vLLM, with nothing open to the network.

Left alone, torch listens for its workers on every interface, with no authentication.
"""

import os
import socket
from collections.abc import Sequence
from functools import cache
from typing import Any

import click
from accelerate.commands.launch import launch_command, launch_command_parser
from torch.distributed import TCPStore
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.elastic.rendezvous import rendezvous_handler_registry
from torch.distributed.elastic.rendezvous.static_tcp_rendezvous import StaticTCPRendezvous

HOST = "127.0.0.1"
BACKEND = "loopback"
TIMEOUT_SECONDS = 600


def _loopback_socket() -> socket.socket:
    """Reserve a port on loopback, and keep gloo, NCCL and vLLM to that interface too."""
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(variable, loopback)
    os.environ.setdefault("VLLM_HOST_IP", HOST)
    listener = socket.socket()
    listener.bind((HOST, 0))
    return listener


@cache  # It has to stay open until this process ends.
def _open_store(listener: socket.socket) -> Any:
    """Tenants of one port share a server, so the store that torch opens later uses this socket."""
    tenant = {"is_master": True, "wait_for_workers": False, "multi_tenant": True}
    return TCPStore(*listener.getsockname(), **tenant, master_listen_fd=listener.detach())


def keep_vllm_on_loopback() -> None:
    """vLLM starts a process group even in a lone process, at the address in the environment."""
    if "RANK" not in os.environ:
        os.environ.update(MASTER_ADDR=HOST, MASTER_PORT=str(_open_store(_loopback_socket()).port))


class _LoopbackRendezvous(StaticTCPRendezvous):  # type: ignore[misc]
    def __init__(self, listener: socket.socket, run_id: str) -> None:
        # No sooner: accelerate leaves a port that is listening for one on every interface.
        port = _open_store(listener).port
        super().__init__(HOST, port, rank=0, world_size=1, run_id=run_id, timeout=TIMEOUT_SECONDS)

    def get_backend(self) -> str:
        return BACKEND


def launch(module: str, arguments: Sequence[str], processes: int) -> None:
    """Run `python -m module arguments` as that many processes, through `accelerate launch`."""
    listener = _loopback_socket()
    rendezvous_handler_registry.register(
        BACKEND, lambda parameters: _LoopbackRendezvous(listener, parameters.run_id)
    )
    options = [
        # accelerate's name for several processes. A recipe with no GPU keeps them on the CPU.
        "--multi_gpu",
        f"--num_processes={processes}",
        "--num_machines=1",
        f"--main_process_port={listener.getsockname()[1]}",
        f"--rdzv_backend={BACKEND}",
        "--mixed_precision=no",  # TRL's configuration decides.
        "--dynamo_backend=no",
    ]
    try:
        launch_command(launch_command_parser().parse_args([*options, "-m", module, *arguments]))
    except ChildFailedError:
        raise click.ClickException("A training process failed. Its message is above.") from None
