"""DataArrays in and out."""

import pickle

import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal

import miniapp


@pytest.fixture
def t(rng):
    times = np.datetime64("2020-01-30T00:00:00.000000001") + np.arange(5) * np.timedelta64(1, "D")
    coords = {"time": times, "band": ["red", "green", "blue"], "lon": ("lon", 90.0 * np.arange(4)), "height": 2.0}
    array = xarray.DataArray(rng.normal(size=(5, 3, 4)), coords, ["time", "band", "lon"], "t", {"units": "K"})
    array.lon.attrs["units"] = "degrees_east"
    return array


def test_dates_labels_and_scalars_come_back_as_they_were(t):
    xarray.testing.assert_identical(miniapp.permute(t).rename("t"), t.T)
    xarray.testing.assert_equal(miniapp.take(t, indices=[2, 0], axis="band"), t.isel(band=[2, 0]))
    xarray.testing.assert_equal(miniapp.select(t, at={"time": "2020-02"}).squeeze(), t.sel(time="2020-02"))
    assert miniapp.select(t, at={"time": [np.datetime64("2020-02-02"), None]}).sizes["time"] == 2


def test_labels_in_another_order_do_not_match(t):
    with pytest.raises((miniapp.DeckError, miniapp.DataError), match="band"):
        miniapp.run([{"compute": {"d": "a - b"}}], {"a": t, "b": t.isel(band=[1, 0, 2])}, "d")


def test_new_times_are_dates(t):
    assert miniapp.group(t, axis="time", by="month", out="mean").month.to_numpy().tolist() == [1, 2]
    blocks = miniapp.window(t, size=2, stride=2, axes="time", boundary="valid", out="mean")
    assert_array_equal(blocks.time, np.array(["2020-01-30T12", "2020-02-01T12"], "M8[ns]"))
    assert miniapp.reduce(t.time, out="min") == np.datetime64("2020-01-30")


def test_other_calendars(t):
    t["time"] = xarray.date_range("2001-02-28", periods=5, calendar="360_day", use_cftime=True)
    assert miniapp.group(t, axis="time", by="month", out="count")[:, 0, 0].to_numpy().tolist() == [3, 2]
    xarray.testing.assert_equal(miniapp.label(t), t)


def test_longitudes_round_the_globe_are_periodic_until_they_are_cut(t):
    smooth = miniapp.stencil(t, kernel="box", size=3, axes="lon")
    assert_allclose(smooth[..., 0], t[..., [-1, 0, 1]].mean("lon"))
    assert_allclose(
        miniapp.stencil(smooth[..., :3], kernel="box", size=3, axes="lon")[..., 0], smooth[..., [0, 0, 1]].mean("lon")
    )


def test_a_result_keeps_what_a_deck_would_know_of_its_axes(rng):
    x = xarray.DataArray(rng.random(200), dims="point", name="x")
    grid = miniapp.bin([{"of": x, "bins": 8, "range": [0, 1], "periodic": True}], value=[x, x], out="sum")
    stages = [
        {
            "bin": {
                "axes": [{"of": "x", "bins": 8, "range": [0, 1], "periodic": True}],
                "value": ["x", "x"],
                "out": {"sum": "g"},
            }
        },
        {"stencil": {"in": "g", "kernel": "gaussian", "sigma": 1, "out": "s"}},
        {"sample": {"in": "s", "at": ["x"], "out": "v"}},
    ]
    assert grid.dims == ("x", "component")
    smooth = miniapp.stencil(pickle.loads(pickle.dumps(2 * grid)), kernel="gaussian", sigma=1)  # noqa: S301
    assert_allclose(miniapp.sample(smooth, at=[x]), 2 * miniapp.run(stages, {"x": x}, "v")["v"])
    smooth.to_netcdf("smooth.nc")


def test_the_inverse_transform_restores_the_coordinates(rng):
    u = xarray.DataArray(rng.random(6), {"x": ("x", 10 + 0.5 * np.arange(6), {"units": "m"})}, "x")
    spectrum = miniapp.fft(u)
    assert spectrum.freq_x.attrs["units"] == "1/m"
    xarray.testing.assert_allclose(miniapp.fft(spectrum, inverse=True).real, u)


def test_a_dataset_is_a_dict_of_inputs_and_a_result_file_keeps_its_components(t):
    stages = [
        {"stack": {"in": ["t", "2 * t"], "axis": -1, "name": "pair", "out": "s"}},
        {"write": {"file": "s.h5", "arrays": ["s"]}},
    ]
    miniapp.run(stages, t.isel(band=0, drop=True).to_dataset())
    with xarray.open_dataset("s.h5") as saved:
        smooth = miniapp.stencil(saved.s, kernel="box", size=3)
    assert_allclose(smooth[..., 1], 2 * smooth[..., 0])
