"""A job says which transport it used, and --recovery chooses between that and going on in place."""

import functools
import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import FARO, FaroTest, events

MPIRUN = os.environ.get("MPIRUN", "mpirun")
# Open MPI takes UCX only for RDMA devices, unless it is told otherwise.
ANY_UCX = {"OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any", "UCX_TLS": "tcp,self"}
UCX = {**ANY_UCX, "OMPI_MCA_pml": "ucx", "UCX_NET_DEVICES": "lo", "OMPI_MCA_btl_tcp_if_include": "lo"}
TCP = {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_btl_tcp_if_include": "lo"}
IN_PLACE, RESTART = "if a rank is lost, the others go on", "if a rank is lost, all start again and resume"


@functools.cache
def has_ucx():
    info = Path(shutil.which(MPIRUN)).with_name("ompi_info")
    return info.exists() and "MCA pml: ucx" in subprocess.run([info], capture_output=True, text=True).stdout


needs_ucx = unittest.skipUnless(has_ucx(), "this Open MPI has no UCX")


class Naming(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in", "a b a\n")

    def count(self, *launcher, options=("--json",), env=None, status=0):
        return self.faro(*launcher, "run", "wordcount", *options, "in", "out", env=env, status=status)

    def assert_used(self, run, name, components, recovery):
        transport = run.json["transport"]
        self.assertRegex(transport.pop("components"), f"^{components}$")
        self.assertEqual(transport, {"name": name, "recovery": recovery})
        self.assertEqual(events(self.dir / "out")[0]["transport"], run.json["transport"])

    def test_one_rank_has_none(self):
        self.assert_used(self.count(), "none", "none", "by-hand")
        self.assertNotIn("Network", self.faro("report", "out").stdout)

    def test_one_host_has_shared_memory(self):
        self.assert_used(self.count("-np", 2), "shared memory", "pml=ob1 btl=self,(sm|vader)", "in-place")

    def test_tcp_is_not_named_where_shared_memory_reaches_all(self):
        run = self.count("-np", 2, env={"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl_tcp_if_include": "lo"})
        self.assert_used(run, "shared memory", "pml=ob1 btl=self,.*tcp,(sm|vader)", "in-place")

    def test_tcp(self):
        self.assert_used(self.count("-np", 2, env=TCP), "TCP", "pml=ob1 btl=self,tcp", "in-place")

    @needs_ucx
    def test_ucx_is_kept_and_recovers_by_a_restart(self):
        self.assert_used(self.count("-np", 2, env=UCX), "UCX", "pml=ucx", "restart")

    @needs_ucx
    def test_in_place_overrides_a_module_that_names_ucx(self):
        module = {**UCX, "OMPI_MCA_btl": "^vader,tcp,openib,uct"}
        options = "--json", "--inject", "kill,rank=0"
        run = self.count("-np", 2, "--recovery", "in-place", options=options, env=module)
        self.assert_used(run, "shared memory", "pml=ob1 .*", "in-place")
        self.assertEqual([e["master"] for e in events(self.dir / "out") if e["event"] == "epoch"], [0, 1])

    def test_a_plain_mpirun_promises_nothing(self):
        allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        job = FARO, "run", "wordcount", "in", "out"
        run = self.finish(self.start_command([MPIRUN, "--oversubscribe", "-np", 2, *job], env=allowed))
        self.assertIn("  network shared memory; if a rank is lost, the job may need --resume\n", run.stderr)

    @needs_ucx
    def test_the_report_has_each_transport_of_a_resumed_job(self):
        crash = "--max-attempts", 1, "--inject", "crash,task=reduce:0"
        self.count("-np", 2, options=crash, env=TCP, status=1)
        run = self.count("-np", 2, options=["--resume"], env=UCX)
        self.assertIn(f"  network UCX; {RESTART}\n", run.stderr)
        said = self.faro("report", "out").stdout
        self.assertIn(f"  Network: TCP; {IN_PLACE}\n  Then: UCX; {RESTART}\n", said)
        (shown,) = re.findall(r'"transports":(\[.*?\])', (self.dir / "out.html").read_text())
        self.assertEqual(json.loads(shown), [f"TCP; {IN_PLACE}", f"UCX; {RESTART}"])


class Option(FaroTest):
    JOB = "run", "wordcount", "in", "out"

    def test_mistakes_are_named(self):
        for words, complaint in [
            (("--recovery", "restart", *self.JOB), "--recovery needs -np too"),
            (("-np", 2, "--recovery", "never", *self.JOB), "in-place"),
            (("-np", 2, *self.JOB, "--recovery", "restart"), "goes before the command"),
        ]:
            self.assertIn(complaint, self.faro(*words, status=2).stderr)

    def test_a_batch_script_has_it(self):
        script = self.faro("--recovery", "in-place", "sbatch", "--dry-run", "--", *self.JOB).stdout
        self.assertIn(' -np "$ranks" --recovery in-place run ', script)
