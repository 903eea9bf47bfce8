"""faro sql on separate hosts, and under Slurm."""

from duck import library_path, needs_duckdb
from harness import FARO, wait_until
from sql_command_harness import Gate
from test_cluster_base import HostsTest, SlurmTest


class WithDuckDB:
    def setUp(self):
        super().setUp()
        self.hosts.profile["FARO_DUCKDB"] = library_path()


@needs_duckdb
class OnHosts(WithDuckDB, HostsTest):
    def test_piped_statements_reach_a_first_rank_on_another_host(self):
        script = "CREATE TEMP TABLE t AS FROM range(5);\nSELECT sum(range) AS \"s u m\" FROM t"
        run = self.start_command(["sh", "-c", 'echo "$1" | "$0" -np 2 --hosts n1,n2 sql', FARO, script])
        self.assertEqual(self.finish(run).stdout, "s u m\n10\n")
        self.assertEqual(list(self.dir.glob(".faro-sql-*")), [])

    def test_a_client_that_is_lost_with_its_host_repeats_no_insertion(self):
        gate = Gate(self.dir / "fifo")
        script = f"CREATE TABLE t AS SELECT 2 AS n; INSERT INTO t FROM t; INSERT INTO t FROM {gate.table}"
        run = self.start("-np", 2, "--hosts", "n1,n2", "sql", "--rank-timeout=3s", f"{script}; SELECT sum(n) AS s FROM t")
        gate.await_task()
        self.hosts.kill("n1")
        gate.open()
        self.assertEqual(self.finish(run).stdout, "s\n5\n")


@needs_duckdb
class UnderSlurm(WithDuckDB, SlurmTest):
    def test_the_time_limit_requeues_a_script_without_its_finished_statements(self):
        gate = Gate(self.dir / "fifo")
        self.write(
            "load.sql",
            "CREATE TABLE t AS SELECT 2 AS n; CREATE TEMP TABLE first AS FROM t; INSERT INTO t FROM first;"
            f"INSERT INTO t FROM {gate.table}; INSERT INTO t FROM first; SELECT sum(n) AS s FROM t",
        )
        job = self.submit(FARO, "sbatch", "-N2", "--", "sql", "-f", "load.sql")
        gate.await_task()
        self.slurm.ask("scancel", "--batch", "--signal=USR1", job)
        wait_until(lambda: self.slurm.field(job, "State") == "PENDING", "the job to be requeued")
        gate.open()
        self.slurm.release(job)
        self.await_end(job)
        self.assertIn("3 of 6 statements are done", self.job_output(job))
        self.assertIn("s\n7\n", self.job_output(job))
        self.assertEqual(list(self.dir.glob(".faro-sql-*")), [])

    def test_under_srun(self):
        run = self.start_command(["srun", "--mpi=pmix", "-N2", FARO, "sql", "SELECT 6 * 7 AS n"])
        self.assertEqual(self.finish(run).stdout, "n\n42\n")
