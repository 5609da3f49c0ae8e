"""miniapp.run, and what a call does to its process."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import miniapp


def python(code):
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", "import miniapp, numpy as np\n" + textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=100,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_inputs_and_outputs_outlast_loops_and_lengths_that_depend_on_data():
    u = np.arange(6.0)[::-1]
    stages = [
        {"compute": {"early": "u + 1", "unused": "u"}},
        {"repeat": {"times": "${n}", "stages": [{"compute": {"v": "2 * v + u"}}], "collect": {"v": "history"}}},
        {"filter": {"in": "v", "where": "u > 3", "out": "some"}},
        {"for": {"each": "k", "in": [1, 2], "stages": [{"compute": {"w${k}": "${k} * u"}}]}},
    ]
    got = miniapp.run(stages, {"u": u, "v": u}, ["early", "history", "some", "w2", "u"], {"n": 3}, verify=True)
    assert_array_equal(u, [5, 4, 3, 2, 1, 0])
    assert_array_equal(got["early"], u + 1)
    assert_array_equal(got["history"], [3 * u, 7 * u, 15 * u])
    assert_array_equal(got["some"], [75, 60])
    assert_array_equal(got["w2"], 2 * u)
    assert np.shares_memory(got["u"], u)
    assert miniapp.run([], {"u": u}, "u")["u"].strides == u.strides
    assert miniapp.run([]) == {}


def test_inputs_do_not_count_as_memory_and_a_part_of_an_array_needs_only_its_own(rng):
    u = rng.random((1500, 2000)).T
    stages = [
        {"stencil": {"in": "2 * u", "kernel": "box", "size": [1, 3], "boundary": "periodic", "out": "smooth"}},
        {"label": {"in": "smooth[7]", "out": "row"}},
        {"reduce": {"in": "smooth * u[0]", "out": {"sum": "total"}}},
    ]
    got = miniapp.run(stages, {"u": u}, ["row", "total"], memory="4MB")
    smooth = 2 * (u + np.roll(u, 1, 1) + np.roll(u, -1, 1)) / 3
    assert_allclose(got["row"], smooth[7])
    assert_allclose(got["total"], (smooth * u[0]).sum())
    with pytest.raises(miniapp.DataError, match="memory"):
        miniapp.run(stages, {"u": u}, ["smooth"], memory=4_000_000)


def test_files_and_print(capsys):
    miniapp.run([{"write": {"file": Path("é.h5"), "arrays": ["u"]}}], {"u": np.arange(4)[::2]})
    got = miniapp.run([{"read": {"file": "é.h5", "arrays": ["u"]}}, {"print": {"arrays": ["u"]}}], outputs=["u"])
    assert got["u"].tolist() == [0, 2]
    assert "[0 2]" in capsys.readouterr().out


def test_errors_say_where_they_are():
    with pytest.raises(miniapp.DeckError, match=r'^stages\[1\]: compute: b "c": there is no array "c"'):
        miniapp.run([{"compute": {"a": 1}}, {"compute": {"b": "c"}}])
    with pytest.raises(miniapp.DeckError, match=r'^params: the deck has no param "kk"; did you mean "k"'):
        miniapp.run({"params": {"k": 1}, "stages": []}, params={"kk": 2})
    Path("deck.yaml").write_text("stages:\n  - expect: {in: u, equals: 1}\n")
    with pytest.raises(miniapp.DataError, match=r"^deck.yaml:2:5: expect"):
        miniapp.run("deck.yaml", {"u": [1, 2]})


def test_a_checkpoint_restarts_but_not_with_inputs(monkeypatch):
    deck = {
        "checkpoint": {"file": "state.h5", "every": 0},
        "stages": [
            {"generate": {"shape": [4], "arrays": {"u": 1}}},
            {"repeat": {"times": 3, "stages": [{"compute": {"u": "2 * u"}}]}},
            {"print": {"arrays": ["u"]}},
        ],
    }
    with monkeypatch.context() as patch, Path("closed").open("w") as closed:
        closed.close()
        patch.setattr(sys, "stdout", closed)
        with pytest.raises(ValueError, match="closed file"):
            miniapp.run(deck, outputs=["u"])
    with pytest.raises(miniapp.DataError, match="holds an earlier run"):
        miniapp.run(deck, outputs=["u"])
    assert miniapp.run(deck, outputs=["u"], restart=True)["u"].tolist() == [8] * 4
    with pytest.warns(RuntimeWarning, match="checkpoint is not used"):
        miniapp.run(deck, {"v": 1})
    with pytest.raises(miniapp.DeckError, match="restart"):
        miniapp.run(deck, {"v": 1}, restart=True)


def test_ctrl_c_stops_a_loop_and_leaves_no_file():
    printed = python("""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for stages in [
            [{"repeat": {"times": 10**9, "stages": [{"compute": {"u": "u + 1"}}]}}],
            [{"for": {"each": "k", "in": {"stop": 10**5}, "stages": [{"compute": {"u": "u + 1"}}]}}],
            [{"generate": {"shape": [10**11], "arrays": {"v": 1}}},
             {"write": {"file": "v.h5", "arrays": ["v"], "compress": True}}],
        ]:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                miniapp.run(stages, {"u": np.ones(9)}, ["u"])
            except KeyboardInterrupt:
                print(os.listdir(), miniapp.reduce(np.ones(5), out="sum"))
    """)
    assert printed == "[] 5.0\n" * 3


def test_the_interpreter_ends_while_a_daemon_thread_is_in_a_call():
    printed = python("""
        import atexit, threading, time
        def endless():
            try:
                miniapp.stencil(np.ones((99, 99)), kernel="box", size=3, steps=10**9)
            except RuntimeError:
                pass
        atexit.register(lambda: print("end"))
        kept = miniapp.permute(np.ones((2, 3)))
        threading.Thread(target=endless, daemon=True).start()
        time.sleep(0.2)
    """)
    assert printed == "end\n"


@pytest.mark.skipif(miniapp.backend not in {"OpenMP", "Serial"}, reason="a GPU's driver has its own rules for fork")
def test_a_fork_works_before_the_first_call_and_is_refused_after_it():
    printed = python("""
        import os, sys
        for _ in range(2):
            if os.fork() == 0:
                try:
                    print(miniapp.reduce(np.ones(5), out="sum"))
                except RuntimeError as error:
                    print("spawn" in str(error))
                sys.exit()
            assert os.wait()[1] == 0
            miniapp.permute(np.ones(3))
    """)
    assert printed == "5.0\nTrue\n"


@pytest.mark.skipif(miniapp.backend not in {"OpenMP", "Serial"}, reason="the results are in the memory of the GPU")
def test_the_memory_of_a_freed_result_goes_back_to_the_system(monkeypatch):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    monkeypatch.setattr(miniapp._worker, "IDLE_SECONDS", 0.01)  # noqa: SLF001
    result = miniapp.permute(np.broadcast_to(1.0, (4000, 4000)))
    limit = resident() - 0.9 * result.nbytes
    del result
    for _ in range(1000):
        if resident() < limit:
            break
        time.sleep(0.01)
    assert resident() < limit
