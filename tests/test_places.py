"""Tracks know their CRS, and every map is brought to it."""

# ruff: noqa: F401, F811  (a fixture is imported)

import json
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import shapely
from helpers import fit
from test_cli import run

import wayfare as wf
from wayfare.space.habitat import holds_classes

UTM, NEXT_ZONE, DEGREES = "EPSG:32633", "EPSG:32634", "EPSG:4326"
EAST, NORTH = 660_000, 6_650_000  # near the border of those zones
ROAD = shapely.LineString([(EAST, NORTH - 9000), (EAST, NORTH + 9000)])


@pytest.fixture(scope="module")
def frame():
    xy = np.random.default_rng(0).uniform(-2000, 2000, (300, 2)) + np.array([EAST, NORTH])
    time = pd.date_range("2022-03-01", periods=len(xy), freq="h")
    return pd.DataFrame({"id": "A", "time": time, "x": xy[:, 0], "y": xy[:, 1]})


def points(frame, crs):
    made = geopandas.GeoDataFrame(frame[["id", "time"]], geometry=shapely.points(frame[["x", "y"]]), crs=UTM)
    return made.to_crs(crs)


def table(frame, crs):
    return frame.assign(
        **dict(zip("xy", shapely.get_coordinates(points(frame, crs).geometry).T, strict=True))
    )


SOURCES = {
    "a GeoDataFrame in UTM": lambda frame, **more: wf.read(points(frame, UTM), **more),
    "a GeoDataFrame in degrees": lambda frame, **more: wf.read(points(frame, DEGREES), **more),
    "a table in UTM": lambda frame, **more: wf.read(frame, crs=UTM, **more),
    "a table in degrees": lambda frame, **more: wf.read(table(frame, DEGREES), crs=4326, **more),
    "a table in Web Mercator": lambda frame, **more: wf.read(table(frame, 3857), crs=3857, **more),
    "a table in feet": lambda frame, feet="+proj=utm +zone=33 +datum=WGS84 +units=ft", **more: wf.read(
        table(frame, feet), crs=feet, **more
    ),
}
sources = pytest.mark.parametrize("read", SOURCES.values(), ids=SOURCES)


def measured(term, tracks):
    steps = wf.Walk().steps(tracks)
    return term.resolve(steps).measure(steps.view)


def write_raster(path, cells, crs=UTM, left=EAST - 3200, top=NORTH + 3200, size=100, **more):
    about = {"width": cells.shape[1], "height": cells.shape[0], "count": 1, "dtype": cells.dtype, "crs": crs}
    transform = rasterio.Affine(size, 0, left, 0, -size, top)
    with rasterio.open(path, "w", **{"driver": "GTiff"} | about | more, transform=transform) as raster:
        raster.write(cells, 1)
    return path


@sources
def test_steps_are_true_metres_and_the_crs_places_them(frame, read):
    tracks = read(frame)
    assert tracks.unit == "m"
    np.testing.assert_allclose(
        tracks.distance[1:], np.hypot(frame["x"].diff(), frame["y"].diff())[1:], rtol=1e-3
    )
    there = pyproj.Transformer.from_crs(tracks.crs, UTM, always_xy=True).transform(*tracks.xy.T)
    np.testing.assert_allclose(np.transpose(there), frame[["x", "y"]], atol=0.01, rtol=0)


@sources
@pytest.mark.parametrize("form", ["geojson", "stated.geojson", "gpkg", "shp", "frame"])
def test_a_road_in_any_crs_is_where_it_is(frame, read, tmp_path, form):
    road, path = (
        geopandas.GeoDataFrame(geometry=[ROAD.segmentize(100), None], crs=UTM),
        tmp_path / f"road.{form}",
    )
    if form == "geojson":
        path.write_text(road.to_crs(DEGREES).to_json())
    elif form != "frame":
        road.to_crs(NEXT_ZONE).to_file(path)
    found = measured(wf.DistanceTo("road", road if form == "frame" else path), read(frame))
    np.testing.assert_allclose(found, np.abs(frame["x"] - EAST), atol=1)


def test_a_long_edge_keeps_to_its_parallel(frame):
    lat = shapely.get_coordinates(points(frame, DEGREES).geometry)[:, 1]
    border = float(np.median(lat))
    zones = {"south": shapely.box(10, 55, 25, border), "north": shapely.box(10, border, 25, 65)}
    for read in SOURCES.values():
        scene = wf.Walk().steps(tracks := read(frame, zones=zones)).scene
        assert scene.zone(tracks.xy).tolist() == (lat > border).tolist()


@sources
def test_an_arena_and_zones_may_be_geodataframes(frame, read):
    halves = [shapely.box(EAST + side, NORTH - 2100, EAST, NORTH + 2100) for side in (-2100, 2100)]
    zones = geopandas.GeoDataFrame({"Name": ["west", "east", "lost"]}, geometry=[*halves, None], crs=UTM)
    tracks = read(
        frame, zones=zones.to_crs(NEXT_ZONE), arena=geopandas.GeoSeries([shapely.union_all(halves)], crs=UTM)
    )
    assert tracks.zones.names == ("west", "east")
    assert tracks.arena.polygon.area == pytest.approx(4200**2, rel=1e-3)
    assert wf.Walk().steps(tracks).scene.zone(tracks.xy).tolist() == (frame["x"] > EAST).tolist()


@sources
def test_a_raster_of_the_next_zone_is_read_in_the_right_cells(frame, read, tmp_path):
    x, y = table(frame, NEXT_ZONE)[["x", "y"]].to_numpy().T
    left, top = x.min() - 50, y.max() + 50
    path = write_raster(tmp_path / "map.tif", np.arange(4096.0).reshape(64, 64), NEXT_ZONE, left, top)
    expected = (top - y) // 100 * 64 + (x - left) // 100
    assert (
        measured(wf.Raster("map", path), read(frame)) == expected
    ).mean() > 0.99  # but for a cell's very edge


def test_a_map_that_cannot_be_placed_is_refused(frame, tmp_path):
    road, unplaced = geopandas.GeoSeries([ROAD], crs=UTM), wf.read(frame)
    np.testing.assert_allclose(measured(wf.DistanceTo("road", road), unplaced), np.abs(frame["x"] - EAST))
    for far in (road.to_crs(NEXT_ZONE), road.to_crs(DEGREES)[0]):
        with pytest.raises(wf.InputError, match=r"another CRS.*--crs"):
            measured(wf.DistanceTo("road", far), unplaced)
    with pytest.raises(wf.InputError, match="states no CRS"):
        measured(wf.DistanceTo("road", ROAD), wf.read(points(frame, DEGREES)))
    path = write_raster(tmp_path / "map.tif", np.ones((64, 64)), NEXT_ZONE, 320_000)
    with pytest.raises(wf.InputError, match=r"misses them all.*--crs"):
        fit(wf.Walk(terms={"sigma": [wf.Raster("map", path)]}), unplaced)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"crs": "EPSG:99999"}, "Unknown --crs"),
        ({"crs": 4978}, "not a map grid"),
        ({"crs": DEGREES}, "out of range"),
        ({"crs": UTM, "unit": "km"}, "Correct --crs or --unit"),
        ({"crs": UTM, "scale": 2}, "--scale"),
    ],
)
def test_a_crs_that_the_fixes_cannot_have_is_refused(frame, options, cause):
    with pytest.raises(wf.InputError, match=cause):
        wf.read(frame, **options)


def test_the_crs_lasts_through_saving_simulating_and_ranges(frame, run):
    frame.to_csv("grid.csv", index=False)
    assert json.loads(run(f"inspect grid.csv --crs {UTM} --json")[1])["crs"] == UTM
    assert run(f"fit grid.csv --crs {UTM} --model random --mode --out fit.nc")[0] == 0
    made = wf.simulate(wf.load("fit.nc"), seed=0)
    assert made.crs == wf.read(made.to_xarray()).crs == UTM
    wf.home_ranges(wf.read(points(frame, UTM)), seed=0, workers=1).to_geojson("ranges.geojson")
    assert geopandas.read_file("ranges.geojson").to_crs(UTM).contains(shapely.Point(EAST, NORTH)).any()


def patches(codes, dtype="uint8"):
    return np.random.default_rng(0).choice(codes, (16, 16)).repeat(4, axis=0).repeat(4, axis=1).astype(dtype)


HILL = 20 - np.hypot(*np.indices((64, 64)) - 30) / 2.5


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (patches([11, 41, 42, 90]), True),
        (patches([1, 2, 3], "float32"), True),
        (patches(np.arange(1, 18)), True),
        (patches([0, 1]), False),
        (HILL, False),
        (HILL.round().astype("int16"), False),
        ((50 * HILL).round().astype("int16"), False),
    ],
)
def test_codes_are_told_from_amounts(tmp_path, cells, expected):
    assert holds_classes(str(write_raster(tmp_path / "map.tif", cells))) == expected


def test_the_real_maps_are_told_apart(data):
    names = ("fisher_landuse", "fisher_elevation", "fisher_popden", "red_deer_forest")
    assert [holds_classes(str(data / "habitat" / f"{name}.tif")) for name in names] == [
        True,
        False,
        False,
        False,
    ]


def test_a_class_has_its_own_effect_whatever_its_code(tmp_path):
    path = write_raster(tmp_path / "cover.tif", patches([10, 10, 50, 90]), None, 0, 128, 2)
    truth = {"sigma": 0.5, "sigma[raster:cover=50]": 0.7}
    known = wf.Walk(terms={"sigma": [wf.Raster("cover", path, classes=(10, 50, 90))]})
    tracks = wf.simulate(known, truth, animals=40, steps=100, box=(30, 30, 100, 100), seed=0)
    fit(wf.Walk(terms={"sigma": [wf.Raster("cover", path)]}), tracks, mode=True).save(tmp_path / "fit.nc")
    found = wf.load(tmp_path / "fit.nc").summary()
    assert list(found.index) == [*truth, "sigma[raster:cover=90]"]
    assert (np.abs(found["mean"] - [*truth.values(), 0]) < 4 * found["sd"]).all()
    slope = wf.Walk(terms={"sigma": [wf.Raster("cover", path, categorical=False)]})
    assert "sigma[raster:cover]" in wf.priors(slope, tracks).index


def test_a_batch_is_done_again_when_a_rasters_world_file_changes(frame, tmp_path):
    frame.to_csv(tmp_path / "fixes.csv", index=False)
    path = write_raster(tmp_path / "map.tif", HILL, None, profile="BASELINE", tfw="YES")
    Path(f"{path}.aux.xml").unlink(missing_ok=True)

    def effect():
        model = wf.Walk(terms={"sigma": [wf.Raster("hill", path)]})
        found = wf.batch(
            model, tmp_path / "fixes.csv", tmp_path / "out", mode=True, seed=0, workers=1, progress=False
        )
        return found["mean"].iloc[-1]

    first = effect()
    assert effect() == first
    assert len(list((tmp_path / "out").glob("*.nc"))) == 1
    path.with_suffix(".tfw").write_text(f"100\n0\n0\n-100\n{EAST - 4000}\n{NORTH + 3150}\n")
    assert effect() != first
