"""A model of the exchanges, for uniform keys and one partition a rank.

It counts the messages and bytes that each exchange sends, as its code does. Time is that of a
rack's uplink plus that of the processors. It leaves out latency, congestion, naps and skew.
"""

import math
from dataclasses import dataclass

KIB, MIB = 1 << 10, 1 << 20
EXCHANGES = ("pull", "alltoall", "hierarchical", "mpi")

# The engine's constants, and what its messages hold besides records.
RECORD, STORED_RECORD, MAP_SIZE, CHUNK = 100, 102, 32 * MIB, 512 * KIB
CHUNKS_PER_ROUND, MIN_QUOTA, LISTED_AT_ONCE = 4, KIB, 48 * MIB
SIZES, LISTING_PER_MAP, QUESTION = 40, 27, 16

# Ethernet, IP and TCP headers; a packet's payload; Open MPI's headers on a message.
PACKET_HEADERS, PACKET, MPI_HEADERS = 66, 1448, 22
PACKETS_PER_ACK = 2


@dataclass(frozen=True)
class Cluster:
    ranks: int
    ranks_per_node: int
    ranks_per_rack: int
    cores: int
    uplink: float  # bytes a second, each way, for each rack
    message_seconds: float = 0  # of a core, to send and receive one between nodes
    copy_seconds: float = 0  # of a core, for each copy of a byte


@dataclass(frozen=True)
class Flow:
    """What one rank sends for each other rank."""

    messages: float
    size: float


def pair_flows(exchange: str, cluster: Cluster, size: int, chunk: int) -> list[Flow]:
    records = math.ceil(size / RECORD) / cluster.ranks
    data, maps = records * STORED_RECORD, math.ceil(size / MAP_SIZE)
    listing = maps * LISTING_PER_MAP
    has_data = 1 - math.exp(-records)
    if exchange == "mpi":
        return [Flow(has_data, data)]
    if exchange == "pull":
        listings, chunks = math.ceil(data / LISTED_AT_ONCE), has_data * math.ceil(data / chunk)
        questions = Flow(listings + chunks, (listings + chunks) * QUESTION)
        return [questions, Flow(listings, listing), Flow(chunks, data)]
    quota = max(CHUNKS_PER_ROUND * chunk // (cluster.ranks - 1), MIN_QUOTA)
    sharers = cluster.ranks_per_node if exchange == "hierarchical" else 1
    has_data = 1 - math.exp(-records * sharers)
    return [
        Flow(1 / sharers, SIZES),
        Flow(math.ceil(listing / quota) / sharers, listing),
        Flow(has_data * math.ceil(data / quota) / sharers, data),
    ]


def bytes_on_wire(flow: Flow) -> float:
    """With the acknowledgements of the equal flow in the other direction."""
    packets = math.ceil((flow.size / flow.messages + MPI_HEADERS) / PACKET)
    frames = packets + math.ceil(packets / PACKETS_PER_ACK)
    return flow.size + flow.messages * (MPI_HEADERS + frames * PACKET_HEADERS)


@dataclass(frozen=True)
class Work:
    """Of all ranks together."""

    messages_between_nodes: float
    copied_bytes: float
    bytes_on_an_uplink: float


def work(exchange: str, cluster: Cluster, size: int, chunk: int = CHUNK) -> Work:
    flows = pair_flows(exchange, cluster, size, chunk)
    ranks, in_rack = cluster.ranks, cluster.ranks_per_rack
    # A transport copies a byte twice. A gateway's round also packs, gathers, sorts and unpacks it.
    copies = {"alltoall": 3, "hierarchical": 6}.get(exchange, 2)
    return Work(
        ranks * (ranks - cluster.ranks_per_node) * sum(flow.messages for flow in flows),
        ranks * (ranks - 1) * sum(flow.size for flow in flows) * copies,
        in_rack * (ranks - in_rack) * sum(map(bytes_on_wire, flows)),
    )


def seconds(exchange: str, cluster: Cluster, size: int, chunk: int = CHUNK) -> float:
    needed = work(exchange, cluster, size, chunk)
    computing = (
        needed.messages_between_nodes * cluster.message_seconds
        + needed.copied_bytes * cluster.copy_seconds
    )
    return needed.bytes_on_an_uplink / cluster.uplink + computing / cluster.cores


def fit_costs(cluster: Cluster, runs: list[tuple[Work, float]]) -> tuple[float, float]:
    """The cost of a message and of a byte's copy, from two runs that no link held back."""
    (a, a_seconds), (b, b_seconds) = runs
    determinant = a.messages_between_nodes * b.copied_bytes - b.messages_between_nodes * a.copied_bytes
    message = (a_seconds * b.copied_bytes - b_seconds * a.copied_bytes) / determinant
    copy = (b_seconds * a.messages_between_nodes - a_seconds * b.messages_between_nodes) / determinant
    return max(message, 0) * cluster.cores, max(copy, 0) * cluster.cores
