"""What the kernels assume of numba."""

import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

from basketwatch.mining.compiled import bound_to_types, in_place_kernel, step
from tests.conftest import ROOT

START = """
import logging
logging.basicConfig(level=logging.INFO)
from basketwatch.mining.probe import answer
from basketwatch.mining.part import Argument
print(answer(Argument(0)))
"""

INTERRUPTED = """
import signal, sys
from llvmlite.binding import ExecutionEngine
from basketwatch.mining.compiled import kernel

number, handler = (getattr(signal, name) for name in sys.argv[1:])
signal.signal(number, handler)

@kernel
def answer():
    return 42

def interrupt(engine, module, find=ExecutionEngine._find_module_ptr):
    "LLVM's callbacks call this as they store or fetch a kernel's machine code."
    if "answer" in (found := find(engine, module)).name:
        signal.raise_signal(number)
    return found

original, ExecutionEngine._find_module_ptr = ExecutionEngine._find_module_ptr, interrupt
try:
    answer()
except KeyboardInterrupt:
    ExecutionEngine._find_module_ptr = original
    print(answer(), signal.getsignal(number).__name__)
"""


def test_a_second_start_compiles_nothing_until_a_step_in_another_file_changes(tmp_path):
    mining = tmp_path / "basketwatch" / "mining"
    mining.mkdir(parents=True)
    (mining.parent / "__init__.py").touch()
    shutil.copy(ROOT / "src" / "basketwatch" / "mining" / "compiled.py", mining)
    header = "from basketwatch.mining.compiled import kernel, step\n"
    (mining / "probe.py").write_text(
        f"{header}from basketwatch.mining.part import part\n@kernel\ndef answer(_): return part()"
    )

    def start(value):
        """The class of the kernel's argument changes its name, too."""
        named = f"import typing\nclass Named{value}(typing.NamedTuple): field: int\n"
        part = f"Argument = Named{value}\n@step\ndef part(): return {value}"
        (mining / "part.py").write_text(header + named + part)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", START]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        return int(done.stdout), b"Compiling" in done.stderr

    assert [start(1), start(1), start(2)] == [(1, True), (1, False), (2, True)]


@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("cached", [False, True], ids=["compiled", "loaded"])
def test_an_interrupt_inside_llvm_is_raised_and_the_kernel_still_works(tmp_path, cached, number):
    (tmp_path / "interrupted.py").write_text(INTERRUPTED)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def start(handler):
        command = [sys.executable, "interrupted.py", number, handler]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        return done.returncode, done.stdout

    if cached:
        assert start("SIG_IGN") == (0, b"")
    assert start("default_int_handler") == (0, b"42 default_int_handler\n")


def test_an_in_place_kernel_has_no_runtime_to_count_references():
    @step
    def allocate():
        return np.zeros(3).size

    with pytest.raises(numba.TypingError, match="function empty"):
        in_place_kernel(lambda: allocate())()


def test_a_kernel_that_is_bound_to_types_is_called_with_no_dispatch():
    @in_place_kernel
    def double(number):
        return 2 * number

    assert bound_to_types(double, 1)(21.5) == 42
    assert len(double.signatures) == 1
