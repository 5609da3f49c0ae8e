"""The functions that are made from the stages' declarations."""

import ast
import inspect
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
from numpy.testing import assert_allclose, assert_array_equal

import miniapp

ROOT = Path(__file__).resolve().parents[2]
STAGES = [name for name in miniapp.__all__ if name.islower() and name not in {"run", "backend", "__version__"}]


def first_axis(u):
    return u.reshape(len(u), -1)[:, 0]


# Each stage is called on an array of the shape (6, 5, 4), beside NumPy or SciPy.
CASES = {
    "label": (lambda u: miniapp.label(u, dims=["z", "y", "x"]), lambda u: u),
    "select": (
        lambda u: miniapp.run(
            [
                {"label": {"in": "u", "dims": ["z", "y", "x"], "coords": {"y": {"step": 10}}, "out": "v"}},
                {"select": {"in": "v", "at": {"y": [10, None]}, "out": "w"}},
            ],
            {"u": u},
            "w",
        )["w"],
        lambda u: u[:, 1:],
    ),
    "filter": (lambda u: miniapp.filter(u, where=first_axis(u) > 0), lambda u: u[first_axis(u) > 0]),
    "sort": (lambda u: miniapp.sort(u, by=u[:, 0, 0]), lambda u: u[np.argsort(u[:, 0, 0], kind="stable")]),
    "take": (lambda u: miniapp.take(u, indices=[3, -1, 0], axis=1), lambda u: u[:, [3, -1, 0]]),
    "concat": (lambda u: miniapp.concat([u, u[:2]]), lambda u: np.concatenate([u, u[:2]])),
    "bin": (
        lambda u: miniapp.bin([{"of": u, "edges": np.array([-9, 0, 0.5, 9])}], weight=u, out="weight"),
        lambda u: np.histogram(u, [-9, 0, 0.5, 9], weights=u)[0],
    ),
    "sample": (
        lambda u: miniapp.sample(u, at=[[0.5, 4], [1.25, 0], [3.0, 2.5]]),
        lambda u: scipy.ndimage.map_coordinates(u, [[0.5, 4], [1.25, 0], [3.0, 2.5]], order=1),
    ),
    "stencil": (
        lambda u: miniapp.stencil(u, weights=u[:3, :3, :1], boundary="wrap", steps=1),
        lambda u: scipy.ndimage.correlate(u, u[:3, :3, :1], mode="wrap"),
    ),
    "window": (
        lambda u: miniapp.window(u, size=np.array([3, 1, 3]), out="median"),
        lambda u: scipy.ndimage.median_filter(u, (3, 1, 3)),
    ),
    "covariance": (
        lambda u: miniapp.covariance(u, size=(5, 4), boundary="valid"),
        lambda u: np.cov(u.reshape(6, -1), ddof=0).reshape(1, 1, 36),
    ),
    "matrix": (lambda u: miniapp.matrix(u[:, :4], size=4, out="determinant"), lambda u: np.linalg.det(u[:, :4])),
    "permute": (lambda u: miniapp.permute(u, axes=(1, 2, 0)), lambda u: u.transpose(1, 2, 0)),
    "reshape": (lambda u: miniapp.reshape(u, shape=[-1, 8], order="F"), lambda u: u.reshape(-1, 8, order="F")),
    "stack": (lambda u: miniapp.stack([u, u[::-1]], axis=np.int8(1)), lambda u: np.stack([u, u[::-1]], 1)),
    "reduce": (
        lambda u: miniapp.reduce(u, axes=[0, 2], q=np.float32(0.25), out="quantile"),
        lambda u: np.quantile(u, 0.25, (0, 2)),
    ),
    "group": (
        lambda u: miniapp.group(u, axis=0, by=[7, 2, 7, 2, 2, 7], out="sum"),
        lambda u: np.stack([u[[1, 3, 4]].sum(0), u[[0, 2, 5]].sum(0)]),
    ),
    "scan": (
        lambda u: miniapp.scan(u, axis=1, reverse=True, out="sum"),
        lambda u: u[:, ::-1].cumsum(1)[:, ::-1],
    ),
    "contract": (lambda u: miniapp.contract([u, u], spec="ijk,ljk->li"), lambda u: np.einsum("ijk,ljk->li", u, u)),
    "unravel": (
        lambda u: miniapp.unravel((u > 0) * 7, shape=(4, 3), out=["i", "j"])["i"],
        lambda u: (u > 0) * 2,
    ),
    "ravel": (lambda u: miniapp.ravel([(u > 0) * 2, 1], shape=(4, 3)), lambda u: (u > 0) * 6 + 1),
    "fft": (lambda u: miniapp.fft(u, axes=range(1, 3)), np.fft.fft2),
    "spectrum": (lambda u: miniapp.spectrum(u, out="power"), lambda u: miniapp.spectrum(u.copy(), out="power")),
    "solve": (
        lambda u: scipy.ndimage.laplace(miniapp.solve(u, equation="poisson", boundary="dirichlet"), mode="constant"),
        lambda u: u,
    ),
}


@pytest.mark.parametrize("stage", STAGES)
def test_every_stage_takes_any_strides(stage, rng):
    ours, reference = CASES[stage]
    whole = rng.normal(size=(13, 12, 11))
    whole.flags.writeable = False
    windows = np.lib.stride_tricks.sliding_window_view(whole[:6, 0, :8], 4, axis=1)
    broadcast = np.broadcast_to(whole[:6, :1, :4], (6, 5, 4))
    for u in [whole[:6, :5, :4].copy(), whole[:4, :5, :6].copy().T, whole[11::-2, 2:7, :8:2], windows, broadcast]:
        assert_allclose(ours(u), reference(u), atol=1e-9)


def test_a_list_of_inputs_gives_a_list_and_names_give_a_dict():
    key, other = np.array([3.0, 1, 2]), np.array([30, 10, 20])
    assert [a.tolist() for a in miniapp.sort([key, other], by=key)] == [[1, 2, 3], [10, 20, 30]]
    assert miniapp.sort([key, other], by=key, out=["key", "in"])["in"].tolist() == [10, 20, 30]
    assert miniapp.sort([3, 1, 2], by=key).tolist() == [1, 2, 3]
    assert list(miniapp.reduce(key, out=("max", "count"), weight=None)) == ["max", "count"]


def test_the_signature_the_docstring_and_the_stub_agree():
    stubs = ast.parse(Path(miniapp.__file__).with_suffix(".pyi").read_text())
    functions = {node.name: node.args for node in stubs.body if isinstance(node, ast.FunctionDef)}
    assert list(functions) == STAGES
    for name, stub in functions.items():
        parameters = list(inspect.signature(getattr(miniapp, name)).parameters)
        assert parameters == [argument.arg for argument in stub.posonlyargs + stub.args + stub.kwonlyargs]
        assert parameters == re.findall(r"^(\w+) : ", getattr(miniapp, name).__doc__, re.MULTILINE)
    defaults = inspect.signature(miniapp.solve).parameters
    assert (defaults["tolerance"].default, defaults["max_iterations"].default) == (1e-10, 500)


def test_functions_and_errors_can_be_pickled():
    assert pickle.loads(pickle.dumps(miniapp.stencil)) is miniapp.stencil  # noqa: S301
    assert type(pickle.loads(pickle.dumps(miniapp.DeckError("text")))) is miniapp.DeckError  # noqa: S301


def test_the_version_is_that_of_the_project():
    assert f'\nversion = "{miniapp.__version__}"' in (ROOT / "pyproject.toml").read_text()


def test_messages_are_those_of_a_deck():
    u = np.ones(5)
    with pytest.raises(miniapp.DeckError, match=r'^stencil: key "sise" is unknown; did you mean "size"\?$'):
        miniapp.stencil(u, kernel="box", sise=3)
    with pytest.raises(miniapp.DeckError, match=r'^window: "out" is missing'):
        miniapp.window(u, size=3)
    with pytest.raises(miniapp.DataError, match=r"^scan: a running sum overflows"):
        miniapp.scan(np.full(3, 2**62), out="sum")
    with pytest.warns(RuntimeWarning, match=r"^sample: 1 of 1 points are outside") as caught:
        miniapp.sample(u, at=[[9.0]])
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore:sample")
def test_no_wrong_argument_ends_the_interpreter(rng):
    cycle = []
    cycle.append(cycle)
    values = [
        None,
        object(),
        cycle,
        {1: 2},
        [],
        [[]],
        "",
        "${",
        "\udcff\0",
        b"x",
        -1,
        0,
        2**70,
        1e300,
        np.nan,
        1j,
        True,
    ]
    values += [np.ones(0), np.ones((1,) * 9), np.array(["a"]), np.array(3), [None], np.ones(3, "M8[s]"), [2**62] * 3]
    refused = 0
    for stage in STAGES:
        function = getattr(miniapp, stage)
        names = list(inspect.signature(function).parameters)[1:]
        usual = {"size": 3, "out": "mean", "shape": [3], "axis": 0, "kernel": "box", "spec": "i", "equation": "fill"}
        for name in [None, *names]:
            for value in values:
                options = {key: usual[key] for key in names if key in usual and rng.random() < 0.9}
                try:
                    function(np.ones(3) if name else value, **(options | {name: value} if name else options))
                except (miniapp.DeckError, miniapp.DataError, TypeError, ValueError):
                    refused += 1
    assert refused > 2000


def test_a_masked_value_is_nan():
    masked = np.ma.masked_equal(np.array([1, -999, 2**30 + 1], np.int32), -999)
    assert miniapp.reduce(masked, skip_nan=True, out="sum") == 2**30 + 2


def test_arrays_that_the_kernels_cannot_read_in_place_are_copied():
    records = np.array([(1, 2.5), (2, 3.5)], [("flag", "i1"), ("x", "f8")])
    assert miniapp.reduce(records["x"], out="sum") == 6
    shifted = np.arange(9.0)[1:].view(complex)
    assert_array_equal(miniapp.permute(shifted), [1 + 2j, 3 + 4j, 5 + 6j, 7 + 8j])
    assert miniapp.permute(np.array([1, 2], ">u2")).tolist() == [1, 2]


def test_empty_and_scalar_arrays():
    assert miniapp.permute(np.ones((0, 3))).shape == (3, 0)
    assert miniapp.label(np.ones((0, 3))).shape == (0, 3)
    assert miniapp.reduce(np.float32(2), out="sum").dtype == np.float32


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_of_the_manual(page, rng):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    names = dict(zip("rgb", rng.random((3, 8, 9)), strict=True))
    for block in blocks:
        exec(block, names)  # noqa: S102
    assert names["field"].shape[-1] == 9
