"""Runs whose rows are written to the store without being computed. The estimate of replication i is i / 3."""

from dnnate_core.simulation.replication import ReplicationRow, Task
from dnnate_core.simulation.storage.schema import LOCAL_OWNER, compute_run_id


def record_run(store, counts, owner=LOCAL_OWNER, fresh=False):
    run_id = compute_run_id(owner, [cell.key for cell in counts], fresh)
    store.record_run(run_id, owner, counts, fresh=fresh)
    return run_id


def save_rows(store, cell, indices, owner=LOCAL_OWNER, fresh=False):
    rows = [ReplicationRow({"estimate": index / 3, "se": 1.0}, None, 0.1) for index in indices]
    store.save_results([Task(cell, index) for index in indices], rows)
    return record_run(store, {cell: max(indices) + 1}, owner, fresh)
