"""Arrays on a GPU. These tests need a CUDA build, and each needs its library."""

import importlib

import numpy as np
import pytest
from numpy.testing import assert_allclose

import miniapp

pytestmark = pytest.mark.skipif(miniapp.backend != "CUDA", reason="this is not a CUDA build")


@pytest.fixture(params=["cupy", "torch", "jax"])
def on_gpu(request, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    library = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda array: library.from_numpy(array).cuda()
    return (importlib.import_module("jax.numpy") if request.param == "jax" else library).asarray


def on_host(array):
    return array.get() if hasattr(array, "get") else np.asarray(array.cpu() if hasattr(array, "cpu") else array)


def test_a_covariance_field_stays_on_the_gpu(on_gpu, rng):
    bands = rng.random((3, 60, 90), np.float32)
    given = on_gpu(bands)
    field = miniapp.covariance(given, size=5)
    assert type(field) is type(given)
    assert field.__dlpack_device__() == given.__dlpack_device__()
    assert_allclose(on_host(field)[9, 20], np.cov(bands[:, 7:12, 18:23].reshape(3, -1), ddof=0).ravel(), atol=1e-6)


def test_strides_narrow_dtypes_and_weights_on_the_host(on_gpu, rng):
    u = rng.integers(0, 256, (7, 9), np.uint8)
    assert_allclose(on_host(miniapp.reduce(on_gpu(u).T[::2], axes=1, out="max")), u.T[::2].max(1))
    smooth = miniapp.stencil(on_gpu(u.astype(np.float32)), weights=[1, 0, 0], axes=1, boundary="periodic")
    assert_allclose(on_host(smooth), np.roll(u, 1, 1))


def test_a_view_shares_the_memory_and_work_on_another_stream_is_awaited():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        u = cupy.zeros(50_000_000)
        for _ in range(50):
            u += 1
        assert float(miniapp.reduce(u, out="min")) == 50
    assert miniapp.reshape(u, shape=[-1, 10]).data.ptr == u.data.ptr
    assert miniapp.permute(cupy.ones((0, 3))).shape == (3, 0)
