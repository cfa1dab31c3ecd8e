import itertools

import numpy as np
import pytest
import shapely
from scipy.interpolate import BSpline
from scipy.sparse.csgraph import dijkstra

from wayfare.errors import InputError
from wayfare.space.arena import Arena
from wayfare.space.basis import Splines
from wayfare.space.locator import locate
from wayfare.space.neighbours import count_neighbours
from wayfare.space.outline import crosses
from wayfare.space.paths import path_lengths
from wayfare.space.zones import Zones

# Two thin walls from opposite sides, and a slanted pillar.
MAZE = (
    shapely.box(0, 0, 60, 40)
    - shapely.box(18, 0, 19, 30)
    - shapely.box(36.5, 9, 39.5, 40)
    - shapely.Polygon([(47, 15), (54, 18), (50, 26)])
)


def points_in(polygon, n, seed):
    low, high = np.reshape(polygon.bounds, (2, 2))
    points = np.random.default_rng(seed).uniform(low, high, (5 * n, 2))
    return points[shapely.contains_xy(polygon, *points.T)][:n]


def slow_path_lengths(polygon, points):
    nodes = np.vstack([points, np.unique(shapely.get_coordinates(polygon), axis=0)])
    graph = np.zeros((len(nodes), len(nodes)))
    for i, j in itertools.combinations(range(len(nodes)), 2):
        if polygon.covers(line := shapely.LineString(nodes[[i, j]])):
            graph[i, j] = line.length
    return dijkstra(graph, directed=False)[: len(points), : len(points)]


@pytest.mark.parametrize("seed", range(3))
def test_paths_and_neighbours_match_a_visibility_graph(seed):
    points, obstacles = points_in(MAZE, 70, seed), Arena(MAZE).routes
    expected, n = slow_path_lengths(MAZE, points), len(points)

    found = path_lengths(points.repeat(n, axis=0), np.tile(points, (n, 1)), *obstacles, np.inf)
    np.testing.assert_allclose(found.reshape(n, n), expected, atol=2e-3)  # corners stand a hair off the walls

    kind, moment = np.arange(n) % 2, np.arange(n) >= 20
    for radius in (2.0, 9.0, 30.0, 500.0):
        close = (expected <= radius) & ~np.eye(n, dtype=bool) & (moment[:, None] == moment)
        counts = count_neighbours(points, kind, np.arange(n), np.array([0, 20, n]), 2, radius, *obstacles)
        np.testing.assert_array_equal(counts, [close[:, kind == k].sum(axis=1) for k in (0, 1)])


def cluttered(seed):
    """Eighty thin walls at all angles, some of which join."""
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 60, (80, 2))
    lines = shapely.linestrings(np.stack([starts, starts + rng.normal(0, 4, (80, 2))], axis=1))
    floor = shapely.box(0, 0, 60, 60) - shapely.union_all(shapely.buffer(lines, 0.1, cap_style="flat"))
    return max(shapely.get_parts(floor), key=lambda part: part.area)


@pytest.mark.parametrize("seed", range(2))
def test_look_ups_among_many_walls_match_a_search_of_them_all(seed):
    arena = Arena(floor := cluttered(seed))
    anywhere = np.random.default_rng(seed).uniform(-10, 70, (3000, 2))
    gap = shapely.distance(floor.boundary, shapely.points(anywhere))
    np.testing.assert_allclose(
        arena.overshoot(anywhere), np.where(shapely.contains_xy(floor, anywhere), -gap, gap), atol=1e-12
    )
    for length in (0.3, 3, 30):
        ends = anywhere + np.random.default_rng(1).normal(0, length, anywhere.shape)
        lines = shapely.linestrings(np.stack([anywhere, ends], axis=1))
        np.testing.assert_array_equal(
            crosses(anywhere, ends, arena.walls), shapely.intersects(floor.boundary, lines)
        )

    points, corners = arena.clamp(points_in(floor, 40, seed)), arena.routes.corners.xy
    nodes, n = np.vstack([points, corners]), len(points)
    one, other = np.triu_indices(len(nodes), 1)
    shapely.prepare(walls := floor.boundary)
    lines, graph = (
        shapely.linestrings(np.stack([nodes[one], nodes[other]], axis=1)),
        np.zeros((len(nodes),) * 2),
    )
    graph[one, other] = shapely.length(lines) * ~shapely.intersects(walls, lines)
    expected = dijkstra(graph, directed=False, indices=range(n))[:, :n]
    for limit in (15, np.inf):
        found = path_lengths(points.repeat(n, axis=0), np.tile(points, (n, 1)), *arena.routes, limit)
        np.testing.assert_allclose(
            found.reshape(n, n), np.where(expected > limit, np.inf, expected), atol=1e-9
        )


def test_wall_distance_and_clamping_match_shapely():
    arena, points = Arena(MAZE), np.random.default_rng(0).uniform(-5, 65, (500, 2))
    outside = shapely.distance(MAZE, shapely.points(points))
    np.testing.assert_allclose(np.maximum(arena.overshoot(points), 0), outside, atol=1e-12)

    clamped = arena.clamp(np.vstack([points, shapely.get_coordinates(MAZE)]))
    assert shapely.contains_xy(MAZE, *clamped.T).all()
    np.testing.assert_allclose(np.hypot(*(clamped[:500] - points).T), outside, atol=1e-3)

    gap, away = arena.nearest_wall(clamped)
    np.testing.assert_allclose(gap, shapely.distance(MAZE.boundary, shapely.points(clamped)), atol=1e-12)
    assert shapely.distance(MAZE.boundary, shapely.points(clamped - gap[:, None] * away)).max() < 1e-9


def test_open_splines_are_scipys_tensor_product():
    floor = shapely.box(10, -3, 30, 9)
    basis, points = Splines(floor, 4), points_in(floor, 50, 0)
    across = BSpline.design_matrix(points[:, 0], np.arange(2, 39, 4.0), 2).toarray()
    up = BSpline.design_matrix(points[:, 1], np.arange(-11, 18, 4.0), 2).toarray()
    expected, found = (across[:, :, None] * up[:, None]).reshape(50, -1), basis.matrix(points).toarray()
    assert found.shape == expected.shape
    np.testing.assert_allclose(
        found @ found.T, expected @ expected.T, atol=1e-12
    )  # whatever the columns' order


@pytest.mark.parametrize("spacing", [2.0, 5.0, 7.3])
def test_splines_reproduce_a_quadratic_and_its_slope(spacing):
    basis, points = Splines(MAZE, spacing), points_in(MAZE, 300, 1)
    coefficients, at = basis.approximate(lambda x, y: 1 + x * y - 0.3 * y**2), basis.locate(points)
    x, y = points.T
    np.testing.assert_allclose(basis.matrix(points) @ coefficients, 1 + x * y - 0.3 * y**2, atol=1e-7)
    np.testing.assert_allclose(basis.combine(coefficients, at, basis.slopes(at)), [y, x - 0.6 * y], atol=1e-7)


@pytest.mark.parametrize("spacing", [2.0, 5.0, 7.3])
def test_any_spline_surface_is_continuous_within_the_walls(spacing):
    basis = Splines(MAZE, spacing)
    route = shapely.LineString([(17.5, 1), (17.5, 31), (19.5, 31), (19.5, 5), (41, 5), (41, 39)]).segmentize(
        0.005
    )
    heights = basis.matrix(shapely.get_coordinates(route)) @ np.random.default_rng(0).uniform(size=basis.size)
    assert np.abs(np.diff(heights)).max() <= 0.005 / spacing


@pytest.mark.parametrize("spacing", [3.0, 5.0])
def test_nothing_ties_the_two_sides_of_a_wall(spacing):
    def tied(basis):
        left, right = (
            basis.matrix(points_in(shapely.box(x, 0, x + 3, 9), 300, 0)).sum(axis=0) > 0 for x in (15, 19)
        )
        return (left & right).any(), basis.adjacency()[left][:, right].sum() > 0

    assert tied(Splines(MAZE, spacing)) == (False, False)
    assert tied(Splines(MAZE.envelope, spacing)) == (True, True)


def test_the_first_of_overlapping_zones_counts():
    zones = Zones.read({"a": shapely.box(0, 0, 2, 2), "b": shapely.box(1, 0, 5, 2)})
    points = np.array([[1.9, 1], [3, 1], [7, 1], [0, 0]])
    assert locate(zones.locator(1e-6), points)[0].tolist() == [1, 2, 0, 1]
    assert locate(zones.locator(np.inf), points)[0].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "Polygon", "coordinates": [[[0,0],[1,1],[1,0],[0,1],[0,0]]]}', "Self-intersection"),
        ('{"type": "Polygon", "coordinates": [[[0,0],[1,1]]]}', "not a valid GeoJSON"),
        ('{"type": "LineString", "coordinates": [[0,0],[1,1]]}', "LineString"),
        ('{"type": "FeatureCollection", "features": []}', "no polygon"),
        (
            '{"type": "MultiPolygon", "coordinates": [[[[0,0],[1,0],[0,1]]], [[[5,5],[6,5],[5,6]]]]}',
            "2 separate",
        ),
        ("[1, 2]", "not a valid GeoJSON"),
        ("x,y", "not a valid GeoJSON"),
    ],
)
def test_a_bad_arena_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "arena.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        Arena.read(tmp_path / "arena.json")
