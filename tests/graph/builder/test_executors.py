"""Tests the executors against a real Ray cluster of two nodes, on loopback."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

import denograph
from denograph import SAMPLE
from denograph.graph.builder import assembly, levels, shards
from denograph.graph.builder.executors import open_ray_executor
from tests.api.cli.helpers import run_command
from tests.graph.builder.helpers import read_checksums
from tests.neo4j_server import find_free_port


@pytest.fixture(scope="module")
def ray_cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        from ray.cluster_utils import Cluster  # Ray reads the variables above on import

        node_options = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
        cluster = Cluster(
            initialize_head=True, head_node_args=node_options | {"include_dashboard": False}
        )
        cluster.add_node(**node_options)
        yield cluster
        cluster.shutdown()


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_CAPTIONS", 97)
    monkeypatch.setattr(levels, "_CANDIDATES_PER_PARTITION", 4000)
    monkeypatch.setattr(assembly, "_PARTITION_COST", 9000)
    monkeypatch.setattr(assembly, "_RANGE_COST", 20_000)


def kill_busy_worker():
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "ray::_run_task" in "".join(process.cmdline()):
                process.kill()
                return True
    return False


def test_ray_and_local_builds_are_identical_although_a_worker_dies(
    ray_cluster, sample_graph, tmp_path
):
    with ThreadPoolExecutor(1) as thread_pool:
        build_future = thread_pool.submit(
            run_command, "build", SAMPLE, "-o", tmp_path / "ray", "--ray", ray_cluster.address
        )
        while not (any(tmp_path.glob("ray/*/readings/*")) and kill_busy_worker()):
            assert not build_future.done(), build_future.result()
            time.sleep(0.005)
        build_future.result()
    for worker_count in 1, 2:
        assert (
            denograph.build(SAMPLE, tmp_path / "local", worker_count).manifest
            == sample_graph.manifest
        )
        assert read_checksums(tmp_path / "local") == read_checksums(tmp_path / "ray")
    assert denograph.open(tmp_path / "ray").manifest == sample_graph.manifest


def test_only_unfinished_tasks_are_cancelled(ray_cluster, monkeypatch):
    monkeypatch.setattr("ray.cancel", (cancelled := []).append)
    with open_ray_executor(ray_cluster.address) as run_tasks:
        assert list(run_tasks(abs, 3)) == [0, 1, 2]
        assert not cancelled
        with pytest.raises(ZeroDivisionError):
            list(run_tasks(lambda index: time.sleep(60) if index else 1 / 0, 2))
        assert len(cancelled) == 1


def test_unreachable_address_is_rejected(ray_cluster, tmp_path):
    with pytest.raises(denograph.InputError, match="cannot reach Ray at"):
        denograph.build(SAMPLE, tmp_path, ray=f"127.0.0.1:{find_free_port()}")
