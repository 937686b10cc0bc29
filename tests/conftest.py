import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from cohorts import cohort_with_signals

# The dense references are many small products, which threads only slow down.
threadpool_limits(1, user_api="blas")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def data():
    if not (folder := os.environ.get("RARESIEVE_TEST_DATA")):
        pytest.skip("RARESIEVE_TEST_DATA is not set")
    return Path(folder)


def program(name, folder, *always):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")

    def run(*arguments):
        line = [name, *map(str, arguments), *always]
        subprocess.run(line, check=True, capture_output=True, cwd=folder)

    return run


@pytest.fixture
def plink2(tmp_path):
    return program("plink2", tmp_path, "--memory", "1000")


@pytest.fixture
def bcftools(tmp_path):
    return program("bcftools", tmp_path)


@pytest.fixture
def gemma(tmp_path):
    return program("gemma", tmp_path)


@pytest.fixture
def command(tmp_path):
    def run(*arguments, status=0, **options):
        flags = [text for name, value in options.items() for text in (f"--{name}", value)]
        line = [sys.executable, "-m", "raresieve", *map(str, [*arguments, *flags])]
        done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, check=False)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def cohort():
    return cohort_with_signals(1, samples=800, genes=24, missing=0.005)


@pytest.fixture
def files(cohort, tmp_path):
    return cohort.write(tmp_path)
