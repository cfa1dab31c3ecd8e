"""GIS files, satellite tags' exports, tables with no header, and arrays."""

# ruff: noqa: F401, F811  (a fixture is imported)

import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from test_formats import CASES, POSES, assert_same, clean
from test_read import read_text
from test_read_faults import FAULTS, crs_of, planar, walk

import wayfare as wf
from wayfare.space.layers import read_layers
from wayfare.tracks.sources import files_in, side_files


@pytest.fixture
def points(clean):
    geopandas = pytest.importorskip("geopandas")
    places = geopandas.points_from_xy(clean["lon"], clean["lat"])
    fields = clean[["id"]].assign(timestamp=clean["timestamp"].astype("str"))
    return geopandas.GeoDataFrame(fields, geometry=places, crs=4326)


@pytest.mark.parametrize("suffix", ["shp", "gpkg", "geojson"])
def test_points_in_gis_files(tmp_path, clean, points, suffix):
    points.loc[3, "geometry"] = None
    folder = tmp_path / "study! 1"
    folder.mkdir()
    points.to_crs(3857).to_file(tmp_path / f"deer.{suffix}")
    for file in tmp_path.glob("deer.*"):
        file.rename(folder / file.name)
    archive = shutil.make_archive(tmp_path / "deer", "zip", folder)
    (folder / "arena.geojson").write_text(shapely.to_geojson(shapely.box(0, 0, 1, 1)))
    for source in (folder / f"deer.{suffix}", folder, archive):
        assert_same(tracks := wf.read(source), wf.read(clean.drop(3)))
        assert tracks.dropped == {"empty coordinates": 1}
    assert files_in(folder) == [folder / f"deer.{suffix}"]


def test_gis_files_state_their_grid_and_different_grids_join_in_degrees(tmp_path, clean, points):
    points[:8].to_crs(32632).to_file(tmp_path / "a.shp")
    points[8:].to_crs(32633).to_file(tmp_path / "b.gpkg")
    points.to_crs(32632).to_parquet(tmp_path / "c.parquet")
    assert (
        crs_of(tmp_path / "a.shp") == crs_of([tmp_path / "c.parquet", points.to_crs(32632)]) == "EPSG:32632"
    )
    for other in (tmp_path / "b.gpkg", clean[8:]):
        assert_same(wf.read([tmp_path / "a.shp", other]), wf.read(clean))
    both = points.to_crs(32632).assign(lon=clean["lon"], lat=clean["lat"])
    assert_same(wf.read(both, x="lon", y="lat"), wf.read(clean))


def test_degrees_on_another_datum_become_wgs84(clean, points):
    np.testing.assert_allclose(wf.read(points.to_crs(4314)).degrees, clean[["lon", "lat"]], atol=1e-6)


def test_layers_without_times_are_passed_over(tmp_path, clean, points):
    points[["geometry"]].to_file(tmp_path / "a.gpkg", layer="traps")
    for name, own in points.groupby("id"):
        own.to_file(tmp_path / "a.gpkg", layer=name)
    assert_same(wf.read(tmp_path / "a.gpkg"), wf.read(clean))
    assert wf.read(tmp_path / "a.gpkg", sheet="sorrel").ids == ("Sorrel",)


def test_side_files_are_listed_and_never_overwritten(tmp_path):
    shutil.copytree(FAULTS, tmp_path, dirs_exist_ok=True)
    shapes, video = tmp_path / "gis_points.shp", tmp_path / "idtracker_120_fps/trajectories_tidy.csv"
    assert [side.suffix for side in side_files(shapes)] == [".shx", ".dbf", ".prj", ".cpg"]
    assert side_files(video) == [video.with_name("attributes_tidy.json")]
    for file in (shapes, video):
        with pytest.raises(wf.InputError, match="also an input"):
            wf.read(file).to_csv(side_files(file)[-1])


def kml(body):
    spaces = 'xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"'
    return f'<?xml version="1.0"?>\n<kml {spaces}><Document>{body}</Document></kml>'


def placemarks(rows, names):
    return "".join(
        f"<Placemark><name>{name}</name><TimeStamp><when>{row.timestamp.isoformat()}</when></TimeStamp>"
        f"<Point><coordinates>{row.lon},{row.lat},0</coordinates></Point></Placemark>"
        for name, row in zip(names, rows.itertuples(), strict=False)
    )


@pytest.mark.parametrize("folders", [True, False])
def test_kml_animals_are_folders_or_names_that_recur(tmp_path, clean, folders):
    drawn = "<Placemark><LineString><coordinates>1,1 2,2</coordinates></LineString></Placemark>"
    drawn += "<Placemark><name>camp</name><Point><coordinates>1,1</coordinates></Point></Placemark>"
    grouped = (
        f"<Folder><name>{name}</name>{placemarks(rows, range(99))}{drawn}</Folder>"
        for name, rows in clean.groupby("id")
    )
    (tmp_path / "a.kml").write_text(
        kml("".join(grouped) if folders else placemarks(clean, clean["id"]) + drawn)
    )
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.write(tmp_path / "a.kml", "doc.kml")
    for name in ("a.kml", "a.kmz"):
        found = wf.read(tmp_path / name)
        assert found.ids == ("Bracken", "Sorrel")
        assert found.time.tolist() == wf.read(clean).time.tolist()
        np.testing.assert_allclose(found.degrees, clean[["lon", "lat"]])


TRACK = "<when>2020-01-01T10:00:00Z</when>" * 3 + "<gx:coord>10 60 0</gx:coord>" * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (kml(f"<Placemark><gx:Track>{TRACK}</gx:Track></Placemark>"), "gx:Track"),
        (shapely.to_geojson(shapely.box(0, 0, 1, 1)), "no points"),
        ('{"type": "FeatureCollection", "features": [', "damaged"),
        ('{"crs": {"type": "link", "properties": {"href": "a.prj"}}}', "not followed"),
        ((FAULTS / "gis_points.shp").read_bytes(), r"\.shx file is missing"),
    ],
    ids=range(5),
)
def test_gis_files_without_fixes_are_refused(read_text, text, cause):
    with pytest.raises(wf.InputError, match=cause):
        read_text(text)


def test_only_the_known_kinds_of_gis_file_are_opened(tmp_path):
    (tmp_path / "a.vrt").write_text("<OGRVRTDataSource></OGRVRTDataSource>")
    with pytest.raises(wf.InputError, match="not a shapefile"):
        read_layers(tmp_path / "a.vrt")


def test_a_wildlife_computers_folder_gives_its_locations_once(tmp_path):
    shutil.copy(FAULTS / "time_before_date.csv", tmp_path / "900417-Locations.csv")
    (tmp_path / "900417-FastGPS.csv").write_text(
        "Name,Day,Time,InitLat,InitLon,InitTime,Latitude,Longitude,Id,Range,Id,Range\n"
        "Seal,19-Jul-2017,20:15:00,28,-80,20:00:00.86 19-Jul-2017,28.5,-80.6,5,26098,2,19978\n"
    )
    assert (wf.read(tmp_path).ids, len(wf.read(tmp_path))) == (("SL2021_07",), 20)
    fast = wf.inspect(wf.read(tmp_path / "900417-FastGPS.csv"))
    assert (fast["animals"], fast["first_time"]) == (["Seal"], "2017-07-19T20:15:00Z")


def test_an_smru_folder_gives_its_diag_table_with_classes(tmp_path):
    shutil.copy(FAULTS / "smru_argos.csv", tmp_path / "ct1_diag.txt")
    (tmp_path / "ct1_dive.txt").write_text("REF,PTT,DE_DATE,LAT,LON\nct1-A-22,1001,05/13/22 00:10:00,60,10\n")
    tracks = wf.read(tmp_path)
    assert (tracks.ids, set(tracks.columns["LQ"])) == (("ct1-A-22", "ct1-B-22"), {"1", "Z"})
    assert wf.inspect(tracks)["suspect"] == {"Argos class Z": 2}


XY = np.stack([planar(30, seed=i)[["x", "y"]].round(2) + 100 * i for i in range(3)], axis=1)


def assert_animals(tracks):
    assert tracks.ids == ("1", "2", "3")
    np.testing.assert_allclose(tracks.xy, XY.swapaxes(0, 1).reshape(-1, 2))


@pytest.mark.parametrize("header", ["", "X1\tY1\tProbId1\tX2\tY2\tProbId2\tX3\tY3\tProbId3\t"])
@pytest.mark.parametrize(
    "form", [{"delimiter": "\t", "newline": "\t\n"}, {"delimiter": ","}, {"fmt": "%16.7e"}]
)
def test_idtrackers_text(tmp_path, header, form):
    scores = np.where(np.arange(90).reshape(30, 3, 1) % 7, 0.9, np.nan)
    header = header.replace("\t", form.get("delimiter", " ")).strip()
    np.savetxt(tmp_path / "a.txt", np.dstack([XY, scores]).reshape(30, 9), header=header, comments="", **form)
    assert_animals(tracks := wf.read(tmp_path / "a.txt"))
    assert (tracks.unit, np.nanmax(tracks.columns["confidence"])) == ("px", 0.9)


@pytest.mark.parametrize("separator", ",;\t")
def test_columns_without_a_header_are_named_by_number(read_text, clean, separator):
    text = clean.to_csv(index=False, header=False, sep=separator, decimal=".,"[separator == ";"])
    with pytest.raises(wf.InputError, match="--x 3 --y 4"):
        read_text(text)
    for variant in (text, "\ufeff" + text, "Roe deer\n\n" + text, separator.join("abcd") + "\n" + text):
        assert_same(read_text(variant, id="1", time="2", x="3", y="4", degrees=True), wf.read(clean))


def test_only_a_pair_of_columns_needs_no_names(read_text):
    frame = planar()
    assert read_text(frame[["x", "y"]].to_csv(index=False, header=False)).xy[0].tolist() == [
        *frame.iloc[0, 1:]
    ]
    text = frame.to_csv(index=False, header=False)
    for options, cure in (({}, "by number"), ({"x": "2", "y": "3"}, "--time")):
        with pytest.raises(wf.InputError, match=cure):
            read_text(text, **options)


def test_plain_arrays(tmp_path):
    def read(array, **options):
        np.save(tmp_path / "a.npy", array)
        return wf.read(tmp_path / "a.npy", **options)

    for array in (XY, XY.swapaxes(0, 1), XY[:, :, None]):
        assert_animals(read(array))
    frame = planar()
    for tracks in (read(frame.to_records(index=False)), read(frame.to_numpy(), time="1", x="2", y="3")):
        assert_same(tracks, wf.read(frame))
    assert read(XY[:, 0].T).xy.tolist() == read(XY[:, 0]).xy.tolist() == XY[:, 0].tolist()
    with pytest.raises(wf.InputError, match="shape"):
        read(np.zeros(5))


@pytest.mark.parametrize(("scale", "unit"), [(0.05, "cm"), (1, "px")])
def test_trexs_named_key_points(tmp_path, scale, unit):
    (x, y), nose = XY[:, 0].T * scale, XY[:, 0] + 5
    cells = {"frame": np.arange(30), "X#wcentroid": x, "Y#wcentroid": y}
    cells |= {"left_eye_X": nose[:, 0], "left_eye_Y": nose[:, 1]}
    np.savez(tmp_path / "a.npz", **cells, cm_per_pixel=[scale])
    pd.DataFrame(cells).to_csv(tmp_path / "a.csv", index=False)
    assert wf.read(tmp_path / "a.npz").unit == wf.read(tmp_path / "a.csv").unit == unit
    for name, factor, own in (("a.npz", scale, unit), ("a.csv", 1, "px")):
        tracks = wf.read(tmp_path / name, part="left_eye")
        np.testing.assert_allclose(tracks.xy, nose * factor)
        assert tracks.unit == own


def test_movements_unit_of_space():
    position = xr.DataArray(POSES, dims=("time", "individuals", "keypoints", "space"))
    assert wf.read(position).unit == "px"
    assert wf.read(position.assign_attrs(space_unit="mm")).unit == "mm"
    assert wf.read(xr.Dataset({"position": position}, attrs={"space_unit": "meters"})).unit == "m"


def test_a_wide_table_keeps_every_column(read_text):
    cells = ",1.5,7,oak" * 1000
    text = "x,y," + ",".join(f"c{i}" for i in range(3000)) + "".join(f"\n{i},{i}{cells}" for i in range(10))
    columns = read_text(text).columns
    assert (len(columns), [columns[f"c{i}"][9] for i in (2997, 2998, 2999)]) == (3000, [1.5, 7, "oak"])


def test_spaces_may_pad_cells_or_stand_for_empty_ones(read_text):
    for text in ("  x  dop    y\n100    1  2.5\n 90    2   30\n", "x dop y\n100  2.5\n90  30\n"):
        assert read_text(text).xy.tolist() == [[100, 2.5], [90, 30]]
