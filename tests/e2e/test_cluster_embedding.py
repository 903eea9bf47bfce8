"""A program that embeds Faro, on separate hosts."""

from test_cluster_base import MPIRUN, SlurmTest
from test_embedding import EXCHANGES, link_scenes, numbers, pairs


class UnderSlurm(SlurmTest):
    def test_each_launcher_and_each_exchange(self):
        program = link_scenes(self.dir / "program")
        srun, mpirun = ("srun", "-N4", "--mpi=pmix"), ("salloc", "-N4", MPIRUN, "--allow-run-as-root", "-np", 4)
        for launcher, shuffle in zip((srun, mpirun, srun), EXCHANGES):
            with self.subTest(launcher=launcher, shuffle=shuffle):
                variables = "env", "RECORDS=300000", "KEYS=200003"
                self.finish(self.start_command([*launcher, *variables, program, "sort", "--shuffle", shuffle]))
                outputs = [self.dir / f"out.{rank}" for rank in range(4)]
                seen = pairs(*(path.read_text().splitlines() for path in outputs))
                self.assertTrue(seen == sorted(numbers(300000, 200003)))
                for path in outputs:
                    path.unlink()
