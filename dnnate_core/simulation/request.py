"""A request for replications, and its division into chunks."""

import threading
from collections import Counter, deque
from dataclasses import dataclass, field

from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.replication import Task
from dnnate_core.simulation.stopping import Precision
from dnnate_core.simulation.storage.claims import LEASE_SECONDS

# Short chunks keep charts updating and requests alternating. A longer one is allowed to share a propensity network.
CHUNK_SECONDS, SHARED_SAMPLE_CHUNK_SECONDS = 0.5, 4.0


@dataclass(eq=False)
class Request:
    run_id: str
    owner: str
    counts: dict[Cell, int]  # The number of replications of each cell.
    fresh: bool
    precision: Precision | None = None  # If it is set, `counts` grow until each cell reaches it.
    replication_seconds: dict[Cell, float] = field(default_factory=dict)  # The expected time of one replication.
    queue: deque[Task] = field(default_factory=deque)
    queued_counts: Counter[Cell] = field(default_factory=Counter)  # The queue is too long to count on each poll.
    in_progress: list[Task] = field(default_factory=list)  # In this process or another.
    lost_worker_count: int = 0  # Since the last success.
    blocking_pids: set[int] = field(default_factory=set)  # Set while only other processes' claims remain.
    error: Exception | None = None
    finished: threading.Event = field(default_factory=threading.Event)

    @property
    def cells(self) -> list[Cell]:
        return list(self.counts)

    @property
    def total_count(self) -> int:
        return sum(self.counts.values())

    @property
    def wait_message(self) -> str | None:
        if not (pids := sorted(self.blocking_pids)):
            return None
        return (
            f"Waiting for replications that another dnnate process is computing (pid {', '.join(map(str, pids))}). "
            f"They are taken over {LEASE_SECONDS:g} s after it stops making progress."
        )

    @property
    def remaining_count(self) -> int:
        return len(self.queue) + len(self.in_progress)

    def predict_core_seconds(self) -> float:
        counts = self.queued_counts + Counter(task.cell for task in self.in_progress)
        return sum(self.replication_seconds[cell] * count for cell, count in counts.items())

    def fill_queue(self, indices_by_cell: dict[Cell, list[int]]) -> None:
        """Order the tasks by index, so that all cells advance together, and then by sample and protocol."""
        sample_keys = list(dict.fromkeys(cell.sample_key for cell in indices_by_cell))
        protocols = list(dict.fromkeys(cell.protocol for cell in indices_by_cell))
        cells = sorted(
            indices_by_cell, key=lambda cell: (sample_keys.index(cell.sample_key), protocols.index(cell.protocol))
        )
        tasks = (Task(cell, index) for cell in cells for index in indices_by_cell[cell])
        self.queue = deque(sorted(tasks, key=lambda task: task.replication))
        self.queued_counts = Counter({cell: len(indices) for cell, indices in indices_by_cell.items() if indices})

    def requeue_tasks(self, tasks: list[Task]) -> None:
        self.queue.extendleft(reversed(tasks))
        self.queued_counts.update(task.cell for task in tasks)

    def pop_chunk(self, slot_count: int) -> list[Task]:
        # Near the end, smaller chunks keep every worker busy.
        max_size = max(1, len(self.queue) // slot_count)
        chunk = [self.queue.popleft()]
        seconds = self.replication_seconds[chunk[0].cell]
        while self.queue:
            last, candidate = chunk[-1], self.queue[0]
            same_sample = (candidate.replication, candidate.cell.sample_key) == (last.replication, last.cell.sample_key)
            # Cells that differ only in their estimands share one fit, if they are in one chunk.
            if not (same_sample and candidate.cell.protocol == last.cell.protocol):
                shares_network = same_sample and not last.cell.design.is_randomised
                seconds += self.replication_seconds[candidate.cell]
                max_seconds = SHARED_SAMPLE_CHUNK_SECONDS if shares_network else CHUNK_SECONDS
                if len(chunk) >= max_size or seconds > max_seconds:
                    break
            chunk.append(self.queue.popleft())
        self.queued_counts.subtract(task.cell for task in chunk)
        return chunk

    def remove_cells(self, cells: set[Cell]) -> None:
        self.counts = {cell: count for cell, count in self.counts.items() if cell not in cells}
        self.queue = deque(task for task in self.queue if task.cell not in cells)
        self.queued_counts = Counter(task.cell for task in self.queue)
        self.in_progress = [task for task in self.in_progress if task.cell not in cells]
