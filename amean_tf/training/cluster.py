"""Reads TF_CONFIG, which names the workers of a run. This does not start TensorFlow."""

import json
import os

from amean_tf.errors import UserError

_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


def worker_count() -> int:
    """A mistake here would otherwise train alone, or wait for a worker that cannot come."""
    try:
        described = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not described:
            return 1
        cluster, task = described["cluster"], described["task"]
        addresses = [address for role in cluster.values() for address in role]
        is_sound = (
            cluster.keys() <= {"chief", "worker"}
            and task["index"] in range(len(cluster[task["type"]]))
            and all(address.rpartition(":")[2].isdecimal() for address in addresses)
            and len(set(addresses)) == len(addresses)
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        is_sound = False
    if not is_sound:
        raise UserError(f"TF_CONFIG must list each worker once and name this one, as in {_EXAMPLE}")
    return len(addresses)
